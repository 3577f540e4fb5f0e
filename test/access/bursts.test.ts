// Many requests of one user at once.
import cookie from '@fastify/cookie';
import Fastify from 'fastify';
import { expect, onTestFinished, test } from 'vitest';
import { Credentials } from '../../server/auth/credentials.ts';
import { installGate } from '../../server/routes/gate.ts';
import { openDatabase } from '../../server/store/sqlite/open.ts';
import { newServer } from '../support/server.ts';
import { storeOn } from '../support/store.ts';

test('the gate lets users take turns, however many tokens one of them uses', async () => {
  const app = await Fastify().register(cookie);
  onTestFinished(() => app.close());
  installGate(app, {
    site: { allowsHost: () => true },
    users: { find: () => ({ removedAt: null }) },
    credentials: { authenticate: async (token) => ({ userId: token.split('-')[0], role: 'user' }) },
    requestRate: { count() {} },
  });
  const served = [];
  app.get('/', { config: { access: 'user' } }, ({ principal }) => served.push(principal.userId));
  const tokens = [...Array.from({ length: 20 }, (_, n) => `ann-${n}`), 'bob'];
  await Promise.all(tokens.map((token) => app.inject({ url: '/', headers: { authorization: `Bearer ${token}` } })));
  expect([served.length, served.indexOf('bob')]).toEqual([21, 1]);
});

test("a credential's last use is written once for all of them", async () => {
  const jobs = [];
  const store = storeOn(openDatabase(newServer().dataDir), ({ type }) => jobs.push(type));
  onTestFinished(() => store.close());
  const credentials = new Credentials(store);
  const { secret } = await credentials.issue({ userId: 'owner', kind: 'token', label: 'script' });
  jobs.length = 0;
  await Promise.all(Array.from({ length: 20 }, () => credentials.authenticate(secret)));
  expect(await credentials.list('owner')).toMatchObject([{ lastUsedAt: expect.any(Number) }]);
  expect(jobs.filter((type) => type === 'write')).toHaveLength(1);
});

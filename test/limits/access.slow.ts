// The limits of credentials, of signing in, and of what the server reads and keeps.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Provider from 'oidc-provider';
import { describe, expect, onTestFinished, test } from 'vitest';
import { freePort } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { capped, DAY, MIB, MINUTE, plainServer, restartAhead, shared, started, times } from './support.ts';

const cookieOf = ({ headers }) => headers.getSetCookie().at(-1).split(';')[0];
const statusWith = async (server, cookie) =>
  (await server.api('GET /api/me', { token: null, headers: { cookie } })).status;

describe('counts and sizes', () => {
  const server = shared(plainServer());
  const statusOf = async (route, body?, token?) => (await server.api(route, { body, token })).status;
  const sharing = async () => `POST /api/terminals/${await new V1Client(server).id()}/shares`;

  test('share links: 200', async () => {
    const route = await sharing();
    const statuses = await Promise.all(times(201, () => statusOf(route, {})));
    expect(statuses.filter((status) => status !== 200)).toEqual([429]);
    await server.api(route.replace('POST', 'DELETE').replace('/shares', ''));
  });

  test.each([
    ['user', 'name', async () => 'POST /api/admin/users'],
    ['token', 'label', async () => 'POST /api/tokens'],
    ['link', 'label', sharing],
  ])('the name of a %s: 254', async (_, field, routeOf) => {
    const route = await routeOf();
    const attempt = (chars) => statusOf(route, { [field]: 'x'.repeat(chars) });
    expect([await attempt(254), await attempt(255)]).toEqual([200, 400]);
  });

  test('devices: 200, and then the longest unused is signed out', async () => {
    const cookies = [];
    const signIn = async () => cookies.push(cookieOf(await server.api('POST /api/session')));
    while (cookies.length < 200) await signIn();
    expect(await statusWith(server, cookies[0])).toBe(200);
    await signIn();
    expect(await Promise.all([0, 1, 2].map((index) => statusWith(server, cookies[index])))).toEqual([200, 401, 200]);
  });

  test('the config file: 1 MiB', async () => {
    const file = join(server.root, 'sandterm.yaml');
    const attempt = (bytes) => {
      writeFileSync(file, `${readFileSync(file, 'utf8')}#`.padEnd(bytes, '#'));
      return server.cli('user', 'list');
    };
    expect((await attempt(MIB)).code).toBe(0);
    expect(await attempt(MIB + 1)).toMatchObject({ code: 1, stderr: expect.stringContaining('1 MiB') });
  });
});

test('wrong credentials: 20', async () => {
  const server = await started(plainServer());
  const statuses = [];
  for (const token of [...times(21, () => 'wrong'), server.key])
    statuses.push((await server.api('GET /api/me', { token })).status);
  expect(statuses).toEqual([...times(20, () => 401), 429, 200]);
});

test('an exited terminal lasts 24 hours, a device 30 days, and an audit entry 90', async () => {
  const server = await started(plainServer());
  await new V1Client(server, { profile: 'brief' }).frame('exit');
  const cookie = cookieOf(await server.api('POST /api/session'));
  const terminals = async () => (await server.api('GET /api/terminals')).body.terminals.length;
  const isAudited = async () => JSON.stringify((await server.api('GET /api/admin/audit')).body).includes('sign-in');

  await restartAhead(server, DAY - 2 * MINUTE);
  // Longer than the time between two sweeps.
  await sleep(6000);
  expect(await terminals()).toBe(1);
  await restartAhead(server, DAY);
  await expect.poll(terminals).toBe(0);
  await restartAhead(server, 30 * DAY - 2 * MINUTE);
  expect(await statusWith(server, cookie)).toBe(200);
  await restartAhead(server, 30 * DAY);
  expect(await statusWith(server, cookie)).toBe(401);
  await restartAhead(server, 90 * DAY - 2 * MINUTE);
  expect(await isAudited()).toBe(true);
  await restartAhead(server, 90 * DAY);
  expect(await isAudited()).toBe(false);
});

describe('OpenID Connect', () => {
  async function withProvider() {
    const [port, providerPort] = [await freePort(), await freePort()];
    const issuer = `http://127.0.0.1:${providerPort}`;
    const redirect_uris = [`http://127.0.0.1:${port}/auth/oidc/callback`];
    const provider = new Provider(issuer, {
      clients: [{ client_id: 'sandterm', client_secret: 'made-up', redirect_uris }],
      claims: { profile: ['groups'] },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, groups: ['staff'] }) }),
    });
    const delays = [];
    provider.use((_, next) => sleep(delays.shift() ?? 0).then(next));
    const listener = provider.listen(providerPort, '127.0.0.1');
    await once(listener, 'listening');
    const oidc = { issuer, clientId: 'sandterm', clientSecret: 'made-up', groups: ['staff'] };
    const server = capped(plainServer({ auth: { oidc } }));
    onTestFinished(() => {
      listener.close().closeAllConnections();
      return server.dispose();
    });
    await server.start(['--port', `${port}`]);
    return { server, delays, ask: (leg) => server.api(`GET /auth/oidc/${leg}`, { token: null }) };
  }

  test('requests to each route: 120', async () => {
    const { ask } = await withProvider();
    for (const leg of ['start', 'callback']) {
      const replies = await Promise.all(times(121, () => ask(leg)));
      expect(replies.map(({ status }) => status).filter((status) => status !== 302)).toEqual([429]);
    }
  });

  test("the provider's time to answer: 10 s", async () => {
    const { ask, delays } = await withProvider();
    delays.push(8500, 11_000);
    const replies = await Promise.all(times(2, () => ask('start')));
    const [failed, sent] = [/#error=FAILED/, /client_id/].map((where) =>
      replies.filter(({ headers }) => where.test(headers.get('location'))),
    );
    expect([failed.length, sent.length]).toEqual([1, 1]);
    expect(sent[0].headers.get('set-cookie')).toContain('Max-Age=600');
  });

  test('the life of a sign-in: 7 days', async () => {
    const { server } = await withProvider();
    const jar = new Map();
    const cookie = () => [...jar.values()].join('; ');
    const forms = [{ prompt: 'login', login: 'ann', password: 'any' }, { prompt: 'consent' }];
    for (let url = `${server.url}/auth/oidc/start`; new URL(url).pathname !== '/'; ) {
      const form = url.includes('/interaction/') && { method: 'POST', body: new URLSearchParams(forms.shift()) };
      const { headers } = await fetch(url, { redirect: 'manual', headers: { cookie: cookie() }, ...form });
      for (const set of headers.getSetCookie()) jar.set(set.split('=')[0], set.split(';')[0]);
      url = new URL(headers.get('location'), url).href;
    }
    await restartAhead(server, 7 * DAY - 2 * MINUTE);
    expect(await statusWith(server, cookie())).toBe(200);
    await restartAhead(server, 7 * DAY);
    expect(await statusWith(server, cookie())).toBe(401);
  });
});

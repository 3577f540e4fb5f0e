// Sign-in by a proxy's header. 127.0.0.2 plays the proxy.
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { sharedServer } from '../support/server.ts';

const server = sharedServer({
  trustedProxies: ['127.0.0.2'],
  auth: { header: { name: 'X-Forwarded-User', admins: ['root@example.com'] } },
});

const ask = (route, name, { from = '127.0.0.2', ...headers } = {}) =>
  new Promise((done) => {
    const [method, path] = route.split(' ');
    const options = { method, localAddress: from, headers: { 'x-forwarded-user': name, ...headers } };
    request(server.url + path, options, (reply) => done(json(reply))).end();
  });

test('the header signs in from a listed address, and from no other', async () => {
  expect(await ask('GET /api/me', 'ann@example.com')).toMatchObject({ name: 'ann@example.com', role: 'user' });
  expect(await ask('GET /api/me', 'root@example.com')).toMatchObject({ role: 'admin' });
  const elsewhere = { from: '127.0.0.1', 'x-forwarded-for': '127.0.0.2' };
  expect(await ask('GET /api/me', 'root@example.com', elsewhere)).toMatchObject({ code: 'UNAUTHORIZED' });
});

test('it cannot name the owner, be sent twice, or be used by another site', async () => {
  expect(await ask('GET /api/me', 'owner')).toMatchObject({ role: 'user' });
  expect(await ask('GET /api/me', ['root@example.com', 'ann'])).toMatchObject({ code: 'FORBIDDEN' });
  expect(await ask('POST /api/tickets', 'ann')).toMatchObject({ code: 'UNAUTHORIZED' });
  expect(await ask('POST /api/tickets', 'ann', { origin: server.url })).toHaveProperty('ticket');
});

test('a name in UTF-8 is shown as written, and a removed user stays out', async () => {
  const sent = Buffer.from('Zoë').toString('latin1');
  expect(await ask('GET /api/me', sent)).toMatchObject({ name: 'Zoë' });
  await server.cli('user', 'remove', 'Zoë');
  expect(await ask('GET /api/me', sent)).toMatchObject({ message: 'Your account was removed.' });
});

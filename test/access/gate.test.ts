// Who gets through: Host, Origin, credentials and tickets.
import { readFileSync, statSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedServer } from '../support/server.ts';
import { PlainClient, upgradeStatus, V1Client } from '../support/terminal-clients.ts';

const APP = 'https://app.example.com';
const server = sharedServer({
  origin: APP,
  publicUrl: 'https://term.example.com',
  logLevel: 'debug',
  profiles: { shell: { command: ['sh'] } },
});
const upgrade = (path, headers = {}) => upgradeStatus(`ws://127.0.0.1:${server.port}${path}`, headers);
const statusUnder = (host, path) =>
  new Promise((done) => get(server.url + path, { headers: { host } }, (reply) => done(reply.resume().statusCode)));
const ticket = async () => (await server.api('POST /api/tickets')).body.ticket;
const signIn = async (token = server.key) =>
  (await server.api('POST /api/session', { token })).headers.get('set-cookie');

test.each(['/ws', '/chat'])('%s checks the token, the Origin and the Host before the upgrade', async (path) => {
  const url = `${path}?token=${server.key}`;
  expect([await upgrade(path), await upgrade(`${path}?token=`), await upgrade(`${url}0`)]).toEqual([401, 401, 401]);
  for (const origin of ['https://evil.example', 'null', `${APP}.evil.example`, 'http://127.0.0.1:1']) {
    expect(await upgrade(url, { origin }), origin).toBe(403);
  }
  expect(await upgrade(url, { host: `rebound.example:${server.port}` })).toBe(403);
  for (const origin of [APP, server.url, 'https://term.example.com']) expect(await upgrade(url, { origin })).toBe(101);
  expect(await upgrade(url)).toBe(101);
});

test('a forwarded host may end in :443, and a real mismatch is logged with both values', async () => {
  expect(await statusUnder('Term.Example.com:443', '/api/sign-in')).toBe(200);
  expect(await statusUnder('other.example.com', '/api/sign-in')).toBe(403);
  await expect.poll(() => server.log).toMatch(/"got":"other.example.com".*term.example.com/);
  expect(await statusUnder('10.0.0.7', '/healthz')).toBe(200);
});

test('only the allowed origin may read answers, and never by wildcard or with cookies', async () => {
  const { headers } = await server.api('GET /api/me', { headers: { origin: APP } });
  expect([headers.get('access-control-allow-origin'), headers.get('access-control-allow-credentials')]).toEqual([
    APP,
    null,
  ]);
  const refused = await server.api('GET /api/me', { headers: { origin: 'https://evil.example' } });
  expect([refused.status, refused.headers.get('access-control-allow-origin')]).toEqual([403, null]);
});

test.each(['/', '/api/me', '/no-such-page'])('%s forbids framing, sniffing and foreign scripts', async (path) => {
  const { headers } = await fetch(server.url + path);
  expect(headers.get('content-security-policy')).toMatch(
    /default-src 'none';script-src 'self'.*frame-ancestors 'none'/,
  );
  expect([headers.get('x-content-type-options'), headers.get('strict-transport-security')]).toEqual(['nosniff', null]);
});

test('a ticket opens one socket, and nothing else', async () => {
  const once = `/ws?token=${await ticket()}`;
  expect([await upgrade(once), await upgrade(once)]).toEqual([101, 401]);
  expect((await server.api('GET /api/me', { token: await ticket() })).status).toBe(401);
});

test('a cookie is hidden from scripts, and counts only on requests from our own page', async () => {
  const setCookie = await signIn();
  expect(setCookie).toMatch(/HttpOnly.*SameSite=Strict/);
  const cookie = setCookie.split(';')[0];
  const status = async (route, headers) =>
    (await server.api(route, { token: null, headers: { cookie, ...headers } })).status;
  expect(await status('POST /api/tickets', { origin: server.url })).toBe(200);
  const begunFor = (id) => status('POST /api/tickets', { origin: server.url, 'sandterm-user': id });
  expect([await begunFor('owner'), await begunFor('another')]).toEqual([200, 401]);
  expect(await status('POST /api/tickets', { origin: APP })).toBe(401);
  expect(await status('POST /api/tickets', {})).toBe(401);
  expect(await status('GET /api/me', { 'sec-fetch-site': 'same-site' })).toBe(401);
  expect(await upgrade('/ws', { cookie, origin: server.url })).toBe(401);
  expect(await status('DELETE /api/session', { origin: server.url })).toBe(204);
  expect(await status('GET /api/me', {})).toBe(401);
});

test('a cookie that is traded for another lasts no longer for it', async () => {
  const headers = { cookie: (await signIn()).split(';')[0], origin: server.url, 'user-agent': 'traded' };
  await server.api('POST /api/session', { token: null, headers });
  const { credentials } = (await server.api('GET /api/credentials', { token: null, headers })).body;
  const [first, second] = [
    credentials.find(({ current }) => current),
    credentials.find(({ label }) => label === 'traded'),
  ];
  expect(second.expiresAt).toBe(first.expiresAt);
});

test('a user sees and revokes their own tokens, which closes the sockets', async () => {
  const { id, token } = (await server.api('POST /api/tokens', { body: { label: 'laptop' } })).body;
  const client = new V1Client({ port: server.port, key: token });
  await client.id();
  const { credentials } = (await server.api('GET /api/credentials')).body;
  expect(credentials).toContainEqual(expect.objectContaining({ id, label: 'laptop', current: false }));
  expect(JSON.stringify(credentials)).not.toMatch(/hash|[0-9a-f]{64}/);
  await server.api(`DELETE /api/credentials/${id}`);
  expect((await client.closed).code).toBe(4001);
  expect((await server.api('GET /api/me', { token })).status).toBe(401);
});

test('with no isolation, a second user gets no terminal', async () => {
  const client = new PlainClient({ port: server.port, key: await server.addUser('ann') });
  expect((await client.closed).reason).toMatch(/serves its owner alone/);
});

test('wrong credentials are rate-limited, and a right one still gets in', async () => {
  const statuses = [];
  for (let tries = 0; tries < 21; tries++) statuses.push(await upgrade('/ws?token=guess'));
  expect(statuses.at(-1)).toBe(429);
  expect(await upgrade(`/ws?token=${server.key}`)).toBe(101);
});

test('reset-key closes the sockets of the old key, and revokes all that was made with it', async () => {
  const client = new PlainClient(server);
  await client.run(':');
  const cookie = (await signIn()).split(';')[0];
  const { token } = (await server.api('POST /api/tokens', { body: { label: 'made with the key' } })).body;
  const oldKey = server.key;
  [, server.key] = /key=(\w+)/.exec((await server.cli('reset-key')).stdout);
  expect((await client.closed).code).toBe(4001);
  for (const how of [{ token: oldKey }, { token }, { token: null, headers: { cookie } }]) {
    expect((await server.api('GET /api/me', how)).status).not.toBe(200);
  }
  expect((await server.api('GET /api/me')).body.role).toBe('admin');
});

test('no credential is in the log or the database, and the key file is private', async () => {
  await server.api(`GET /%zz?token=${server.key}`);
  await upgrade(`/ws?token=${server.key}`, { origin: 'x'.repeat(5000) });
  const token = await server.addUser('bob');
  await server.stop();
  expect(server.log).not.toMatch(/[0-9a-f]{64}|x{201}/);
  const database = readFileSync(join(server.dataDir, 'sandterm.db'));
  expect([database.includes(token), database.includes(server.key)]).toEqual([false, false]);
  for (const file of ['pairing-key', 'sandterm.db'])
    expect(statSync(join(server.dataDir, file)).mode & 0o777).toBe(0o600);
});

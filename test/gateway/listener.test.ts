// The gateway as an HTTP client sees it, with the token that a terminal is given.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import Sqlite from 'better-sqlite3';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { MAX_OPEN_REQUESTS, MAX_REQUESTS_PER_MINUTE } from '../../server/gateway/allowance.ts';
import { MAX_CONNECTIONS_PER_SANDBOX } from '../../server/gateway/listener.ts';
import { MAX_REQUEST_BYTES } from '../../server/gateway/upstream.ts';
import { missingRoot, mountSmallDisk } from '../faults/disk.ts';
import { metric } from '../remote/support.ts';
import { useUpMemory } from '../support/memory.ts';
import { missingProgram, needing } from '../support/needs.ts';
import { freePort, newServer, startServer, TestServer } from '../support/server.ts';
import { PlainClient } from '../support/terminal-clients.ts';
import { API_KEY, message, startUpstream } from './support.ts';

const profiles = { shell: { command: ['sh'] } };
const FOREVER = 'mock:slow 2000 50';
let upstream;

async function clientOf(server: TestServer) {
  const [url, token] = (await new PlainClient(server).run('echo $ANTHROPIC_BASE_URL $ANTHROPIC_AUTH_TOKEN')).split(' ');
  const auth = { authorization: `Bearer ${token}` };
  const post = (body, { headers = auth, path = '/v1/messages?beta=true', ...init } = {}) =>
    fetch(url + path, { method: 'POST', body, headers, ...init });
  return { url, token, auth, post };
}

const configWith = (gateway) => ({
  profiles,
  gateway: { apiKey: API_KEY, upstream: upstream.url, port: 0, ...gateway },
});
const startWith = (gateway) => startServer(configWith(gateway));
const problemOf = async (response: Response) => `${response.status} ${(await response.json()).error.message}`;
const spentOn = async (server: TestServer) => (await server.api('GET /api/usage')).body.usage[0];

beforeAll(async () => {
  upstream = await startUpstream();
  return upstream.close;
});

describe('one gateway', () => {
  const server = new TestServer();
  let client;

  beforeAll(async () => {
    writeFileSync(join(server.root, 'key'), `${API_KEY}\n`);
    const gateway = { apiKeyFile: 'key', upstream: upstream.url, port: await freePort() };
    server.configure({ profiles, logLevel: 'debug', gateway });
    await server.start();
  });
  afterAll(() => server.dispose());

  test("swaps the token for the key, and passes on the API's headers alone", async () => {
    client = await clientOf(server);
    const headers = { ...client.auth, 'x-api-key': 'mine', cookie: 'a=b', 'anthropic-beta': 'one,two' };
    const response = await client.post(message('mock:say hello'), { headers });
    expect(await response.text()).toMatch(/"text":"hello".*message_stop/s);
    await expect.poll(() => upstream.requests.length).toBe(1);
    expect(upstream.requests[0]).toMatchObject({
      url: '/v1/messages?beta=true',
      headers: { 'x-api-key': API_KEY, 'anthropic-beta': 'one,two' },
    });
    expect(JSON.stringify(upstream.requests[0])).not.toMatch(new RegExp(`${client.token}|cookie|mine`));
  });

  test('records streamed and whole replies, and charges nothing for counting or for an error', async () => {
    await (await client.post(message('mock:say hi', false), { headers: { 'x-api-key': client.token } })).text();
    const counted = await client.post(message('hi'), { path: '/v1/messages/count_tokens' });
    expect((await counted.json()).input_tokens).toBeGreaterThan(0);
    expect(await problemOf(await client.post(message('mock:status 529')))).toBe('529 mock 529');
    const spent = { name: 'owner', requests: 2, inputTokens: 2000, outputTokens: 200, countedTokens: 2200 };
    expect(await spentOn(server)).toMatchObject(spent);
  });

  test('streams as the reply is written, and a client that hangs up ends the request and still pays', async () => {
    const reader = (await client.post(message(FOREVER))).body.pipeThrough(new TextDecoderStream()).getReader();
    for (let seen = ''; !seen.includes('w9 '); ) seen += (await reader.read()).value;
    await reader.cancel();
    await expect.poll(() => upstream.requests.at(-1).aborted).toBe(true);
    await expect.poll(() => spentOn(server)).toMatchObject({ requests: 3, inputTokens: 3000 });
    expect((await spentOn(server)).outputTokens).toBeGreaterThan(207);
  });

  test('forwards no other path, method or host', async () => {
    const before = upstream.requests.length;
    const paths = [
      '/v1/models',
      '/v1/messages/batches',
      '/v1/messages/../files',
      '/v1/messages%2f..',
      '/v1/messages?a',
    ];
    const targets = [...paths, `${upstream.url}/v1/messages`, '//v1/messages'].map((path) => ['POST', path]);
    for (const [method, path] of [...targets, ['GET', '/v1/messages']]) {
      const [response] = await once(request(client.url, { method, path, headers: client.auth }).end(), 'response');
      expect(`${response.statusCode} ${await text(response)}`, path).toMatch(/^404 .*forwards only/);
    }
    expect(upstream.requests.length).toBe(before);
  });

  test('takes no other credential, and its token opens nothing else', async () => {
    const before = upstream.requests.length;
    const forged = client.token.replace(/.$/, (last) => (last === '0' ? '1' : '0'));
    for (const token of ['', forged, server.key, API_KEY, 'sk-ant-oat01-made-up']) {
      const response = await client.post(message('hi'), { headers: { authorization: `Bearer ${token}` } });
      expect(response.headers.get('x-should-retry')).toBe('false');
      expect(await problemOf(response)).toMatch(/^401 The gateway token is wrong/);
    }
    expect(upstream.requests.length).toBe(before);
    expect((await server.api('GET /api/usage', { token: client.token })).status).toBe(401);
  });

  test('takes a request of the largest size, and refuses a larger one whether announced or not', async () => {
    const largest = message('mock:say big').padEnd(MAX_REQUEST_BYTES);
    expect(await (await client.post(largest)).text()).toContain('"text":"big"');
    for (const body of [`${largest} `, Readable.from([Buffer.from(largest), Buffer.alloc(2 ** 20)])]) {
      expect(await problemOf(await client.post(body, { duplex: 'half' }))).toMatch(/^413 .*32 MiB/);
    }
  });

  test('refuses a request past the limit of open ones, until one ends', async () => {
    const open = await Promise.all(Array.from({ length: MAX_OPEN_REQUESTS }, () => client.post(message(FOREVER))));
    expect(await problemOf(await client.post(message('hi')))).toMatch(/^429 You have 64 requests open/);
    await Promise.all(open.map((response) => response.body.cancel()));
    await expect.poll(async () => (await client.post(message('hi'))).text()).toContain('message_stop');
  });

  // Only Linux has the whole of 127/8 on its loopback.
  test.runIf(process.platform === 'linux')('drops a connection past the limit for one address', async () => {
    const options = { host: '127.0.0.1', port: Number(new URL(client.url).port), localAddress: '127.0.0.2' };
    const sockets = Array.from({ length: MAX_CONNECTIONS_PER_SANDBOX + 1 }, () => connect(options).resume());
    onTestFinished(() => void sockets.map((socket) => socket.destroy()));
    await expect.poll(() => sockets.filter((socket) => socket.destroyed).length).toBe(1);
    expect(await (await client.post(message('hi'))).text()).toContain('message_stop');
  });

  test('a restart keeps the token, and the usage of the reply that it cut off', async () => {
    const { requests } = await spentOn(server);
    const cut = (await client.post(message(FOREVER))).text().catch(() => 'cut off');
    expect(await server.stop()).toBe(0);
    expect(await cut).toBe('cut off');
    await server.start();
    expect((await spentOn(server)).requests).toBe(requests + 1);
    expect(await (await client.post(message('hi'))).text()).toContain('message_stop');
  });

  test('revoking the token cuts off its open reply, and the next terminal gets a new one', async () => {
    const open = await client.post(message(FOREVER));
    expect((await server.api('DELETE /api/gateway-token')).status).toBe(204);
    await expect(open.text()).rejects.toThrow();
    const next = await clientOf(server);
    expect((await next.post(message('hi'))).status).toBe(200);
    expect((await client.post(message('hi'))).status).toBe(401);
    client = next;
  });

  test('neither the key nor the token is in the log or the database', async () => {
    await server.stop();
    const kept = server.log + readFileSync(join(server.dataDir, 'sandterm.db'), 'latin1');
    expect(kept).toContain('gateway.revoke');
    expect([API_KEY, client.token].filter((secret) => kept.includes(secret))).toEqual([]);
  });
});

test('the budget refuses once it is spent, and starts again the next day', async () => {
  const server = await startWith({ dailyTokens: 2000 });
  const { post } = await clientOf(server);
  for (const _ of [1, 2]) expect(await (await post(message('hi'))).text()).toContain('message_stop');
  expect(await problemOf(await post(message('hi')))).toMatch(/^429 You have used your daily budget of 2,000 tokens/);

  const db = new Sqlite(join(server.dataDir, 'sandterm.db'));
  db.exec("UPDATE gatewayUsage SET day = date(day, '-1 day')").close();
  expect(await (await post(message('hi'))).text()).toContain('message_stop');
  const report = async (query) => (await server.api(`GET /api/admin/usage${query}`)).body;
  const usage = [{ countedTokens: 1100 }, { countedTokens: 2200 }];
  expect(await report('')).toMatchObject({ enabled: true, dailyTokens: 2000, usage });
  expect((await report('?days=1')).usage).toHaveLength(1);
  expect((await report('?days=0')).code).toBe('INVALID_REQUEST');
});

needing(missingRoot)('a full data disk', () => {
  test('the budget still holds, and the usage is saved once there is room', async () => {
    const server = newServer(configWith({ dailyTokens: 2000 }));
    const disk = mountSmallDisk(server.dataDir, '8m');
    onTestFinished(disk.unmount);
    const { post } = await clientOf(await server.start());
    server.child.kill('SIGSTOP');
    disk.fill();
    server.child.kill('SIGCONT');
    for (const _ of [1, 2]) expect(await (await post(message('hi'))).text()).toContain('message_stop');
    expect(await problemOf(await post(message('hi')))).toMatch(/^429 You have used your daily budget/);
    const usage = async () => (await server.api('GET /api/admin/usage')).body.usage;
    expect(await usage()).toEqual([]);
    disk.free();
    await expect.poll(usage).toMatchObject([{ requests: 2, countedTokens: 2200 }]);
  });
});

test('refuses requests past the rate, and says when to come back', async () => {
  const { post } = await clientOf(await startWith({}));
  const count = () => post('{}', { path: '/v1/messages/count_tokens' });
  for (let made = 0; made < MAX_REQUESTS_PER_MINUTE; made += 50) {
    const replies = await Promise.all(Array.from({ length: 50 }, async () => (await count()).json()));
    expect(replies).toEqual(Array(50).fill({ input_tokens: 1 }));
  }
  const refused = await count();
  expect(Number(refused.headers.get('retry-after'))).toBeGreaterThan(0);
  expect(await problemOf(refused)).toMatch(/^429 You have made 1200 requests in a minute/);
});

test('an open reply counts in the memory budget, and a user who has no room is told to retry', async () => {
  const server = await startWith({});
  const { post } = await clientOf(server);
  const used = () => metric(server, 'memory_budget_used_bytes');
  const open = await post(message(FOREVER));
  expect(await used()).toBeGreaterThanOrEqual(256 * 1024);

  const giveBack = await useUpMemory(server);
  const refused = await post(message('hi').padEnd(2 ** 22));
  expect(refused.headers.get('retry-after')).toBe('5');
  expect(await problemOf(refused)).toMatch(/^429 The server is short of memory/);
  giveBack();
  await open.body.cancel();
  await expect.poll(used).toBe(0);
  expect(await (await post(message('hi'))).text()).toContain('message_stop');
});

test("an upstream's failure is named, and never shows the key", async () => {
  const quoting = createServer(async (request, response) => {
    const [status, key] = [Number(await text(request)), request.headers['x-api-key']];
    const body = JSON.stringify({ error: { message: `${request.url} ${key}` } });
    response.writeHead(status, { location: upstream.url, 'x-echo': key }).end(body);
  });
  await once(quoting.listen(0, '127.0.0.1'), 'listening');
  const server = await startWith({ upstream: `http://127.0.0.1:${quoting.address().port}/prefix/` });
  const { post } = await clientOf(server);

  expect(await problemOf(await post('401'))).toMatch(/^502 The upstream refused the organisation's API key/);
  const redirect = await post('307', { redirect: 'manual' });
  expect([redirect.headers.get('location'), redirect.headers.get('x-echo')]).toEqual([null, null]);
  expect(await problemOf(redirect)).toBe('307 /prefix/v1/messages?beta=true [key]');
  await once(quoting.close(), 'close');
  expect(await problemOf(await post('200'))).toMatch(/^502 The gateway's upstream failed: (ECONN|other side closed)/);
  await expect.poll(() => server.log).toContain('upstream failed');
  expect(server.log).not.toContain(API_KEY);
});

needing(missingProgram('openssl'))('an upstream over TLS', () => {
  test('gets the key only if its certificate is trusted, and a reply that nobody waited for is counted', async () => {
    const server = newServer();
    const pem = join(server.root, 'upstream.pem');
    const selfSigned = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost'.split(' ');
    execFileSync('openssl', [...selfSigned, '-keyout', `${pem}.key`, '-out', pem], { stdio: 'pipe' });
    const secure = https.createServer({ key: readFileSync(`${pem}.key`), cert: readFileSync(pem) });
    await once(secure.listen(0, 'localhost'), 'listening');
    onTestFinished(() => secure.close().closeAllConnections());
    const gateway = { apiKey: API_KEY, upstream: `https://localhost:${secure.address().port}`, port: 0 };
    server.configure({ profiles, gateway });
    const distrusting = await clientOf(await server.start());
    expect(await problemOf(await distrusting.post('{}'))).toMatch(/^502 .*SELF_SIGNED/);

    await server.stop();
    server.env.NODE_EXTRA_CA_CERTS = pem;
    const { url, auth } = await clientOf(await server.start());
    const impatient = request(`${url}/v1/messages`, { method: 'POST', headers: auth }).end('{}');
    const [{ headers }, response] = await once(secure, 'request');
    expect(headers['x-api-key']).toBe(API_KEY);
    await once(impatient.destroy(), 'error');
    expect(await spentOn(server)).toBeUndefined();
    const usage = {
      input_tokens: 1,
      output_tokens: 20,
      cache_creation_input_tokens: 300,
      cache_read_input_tokens: 40_000,
    };
    response.end(JSON.stringify({ usage }));
    await expect.poll(() => spentOn(server)).toMatchObject({ cacheReadTokens: 40_000, countedTokens: 4321 });
  });
});

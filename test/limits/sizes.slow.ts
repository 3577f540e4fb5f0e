// Limits just under and just over, on a server with a small heap. docs/limits.md lists them all.
import { once } from 'node:events';
import { connect } from 'node:net';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { MAX_TICKETS_PER_CREDENTIAL, Tickets } from '../../server/auth/tickets.ts';
import { Audit, MAX_AUDIT_ENTRIES, MAX_UNSAVED_AUDIT_ENTRIES } from '../../server/store/audit.ts';
import { openDatabase } from '../../server/store/sqlite/open.ts';
import { ChatClient } from '../support/chat-client.ts';
import { withDocker } from '../support/needs.ts';
import { newServer, sharedServer } from '../support/server.ts';
import { storeOn } from '../support/store.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

const MIB = 1024 * 1024;
const SMALL_HEAP = '--max-old-space-size=192';
const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));
const profiles = {
  shell: { command: ['sh'] },
  sink: { command: ['sh', '-c', 'stty raw -echo; echo ready; cat >/dev/null'] },
};

function cappedServer(config) {
  const server = sharedServer({ profiles, ...config });
  server.env.NODE_OPTIONS = SMALL_HEAP;
  return server;
}

/** What the server makes of a frame: the code of its error, or `ok`. */
async function verdictOn(client: V1Client, frame) {
  const count = client.frames.length;
  client.send(frame);
  client.send({ type: 'ping' });
  await expect.poll(() => client.frames.slice(count).map(({ type }) => type)).toContain('pong');
  return client.frames.slice(count).find(({ type }) => type === 'error')?.code ?? 'ok';
}

describe('fixed limits', () => {
  const server = cappedServer({ limits: { requestsPerMinute: 1_000_000 } });
  const statusOf = async (route, body?, headers?) => (await server.api(route, { body, headers })).status;
  const share = async (terminal) => ({
    port: server.port,
    key: (await server.api(`POST /api/terminals/${terminal}/shares`, { body: {} })).body.token,
  });
  let terminal: string;
  const attach = () => new V1Client(server, { terminal });
  beforeEach(async () => {
    terminal ??= await new V1Client(server, { profile: 'sink' }).id();
  });

  const padded = (bytes) => ({ label: 'x', pad: 'x'.repeat(bytes - '{"label":"x","pad":""}'.length) });
  test.each([
    ['a JSON body', 64 * 1024, 413, (bytes) => statusOf('POST /api/tokens', padded(bytes))],
    ['a name', 254, 400, (chars) => statusOf(`PATCH /api/terminals/${terminal}`, { name: 'x'.repeat(chars) })],
    [
      'the life of a share link',
      7 * 86_400,
      400,
      (expiresInSeconds) => statusOf(`POST /api/terminals/${terminal}/shares`, { expiresInSeconds }),
    ],
    ['a page of the audit log', 1000, 400, (limit) => statusOf(`GET /api/admin/audit?limit=${limit}`)],
    ['the days of a usage report', 366, 400, (days) => statusOf(`GET /api/usage?days=${days}`)],
    ['headers, in KiB', 15, 431, (kib) => statusOf('GET /api/me', undefined, { pad: 'x'.repeat(kib * 1024) })],
  ])('%s: %i', async (_, limit, refusal, attempt) => {
    expect([await attempt(limit), await attempt(limit + 1)]).toEqual([200, refusal]);
  });

  test.each([
    ['columns', 1000, 'INVALID_FRAME', (cols) => ({ type: 'resize', cols, rows: 24 })],
    ['rows', 500, 'INVALID_FRAME', (rows) => ({ type: 'resize', cols: 80, rows })],
    ['values', 10_000, 'INVALID_FRAME', (count) => ({ type: 'ack', bytes: 0, pad: times(count - 3, () => 0) })],
    ['bytes', 8 * MIB, 'TOO_LARGE', (bytes) => '{"type":"ack","bytes":0}'.padEnd(bytes)],
  ])("a terminal frame's %s: %i", async (_, limit, refusal, frameOf) => {
    const client = attach();
    expect([await verdictOn(client, frameOf(limit)), await verdictOn(client, frameOf(limit + 1))]).toEqual([
      'ok',
      refusal,
    ]);
  });

  test('millions of tiny values are refused unparsed, in both protocols', async () => {
    const frame = `[${'{},'.repeat(2.5 * MIB)}0]`;
    const plain = new PlainClient(server);
    plain.send(frame);
    expect((await plain.closed).reason).toMatch(/more than 10000 values/);
    expect(await verdictOn(attach(), frame)).toBe('INVALID_FRAME');
  });

  // No chat has this id, so a message within the limits gets as far as CHAT_NOT_FOUND and starts no Claude Code.
  const message = (fields) => ({ type: 'message.send', chatId: 'none', text: 'hi', ...fields });
  const image = (bytes) => ({ mediaType: 'image/png', data: Buffer.alloc(bytes).toString('base64') });
  test.each([
    ['the text of a message', 1_000_000, (chars) => message({ text: 'x'.repeat(chars) })],
    ['its images', 20, (count) => message({ images: times(count, () => image(3)) })],
    ['an image, in KiB', 5 * 1024, (kib) => message({ images: [image(kib * 1024)] })],
    ['a title', 500, (chars) => ({ type: 'chat.rename', chatId: 'none', title: 'x'.repeat(chars) })],
  ])('in a chat, %s: %i', async (_, limit, frameOf) => {
    const client = new ChatClient(server);
    onTestFinished(() => client.close());
    const codeAt = async (size) => (await client.request(frameOf(size).type, frameOf(size))).code;
    expect([await codeAt(limit), await codeAt(limit + 1)]).toEqual(['CHAT_NOT_FOUND', 'INVALID_FRAME']);
  });

  test('any message: 32 MiB', async () => {
    const client = new ChatClient(server);
    await client.send('{"type":"ping"}'.padEnd(32 * MIB));
    await client.next('ping.ok');
    await client.send('{"type":"ping"}'.padEnd(32 * MIB + 1));
    expect((await client.closed).code).toBe(1009);
  });

  test('tokens: 200', async () => {
    const { credentials } = (await server.api('GET /api/credentials')).body;
    const room = 200 - credentials.filter(({ kind }) => kind === 'token').length;
    const statuses = await Promise.all(times(room + 1, () => statusOf('POST /api/tokens', { label: 'x' })));
    expect(statuses.filter((status) => status !== 200)).toEqual([429]);
  });

  test("viewers: 50 for a link and 100 for a terminal, and guests never take the owner's place", async () => {
    const id = await new V1Client(server).id();
    const links = await Promise.all(times(3, () => share(id)));
    const view = (link) => new V1Client(link, { terminal: id });
    await Promise.all(links.slice(0, 2).flatMap((link) => times(50, () => view(link).id())));
    expect(await view(links[0]).closed).toMatchObject({ code: 1013, reason: expect.stringMatching(/50 connections/) });
    expect((await view(links[2]).frame('error')).message).toMatch(/100 viewers/);
    expect(await view(server).run('echo in')).toBe('in');
  });

  test('idle connections: 1,000, and then the oldest goes, but never a socket that is in use', async () => {
    const [working, idle] = [attach(), []];
    await working.id();
    onTestFinished(() => idle.forEach((socket) => void socket.destroy()));
    const open = () => once(idle[idle.push(connect(server.port, '127.0.0.1').resume()) - 1], 'connect');
    const ask = (socket) => once(socket.end('GET /healthz HTTP/1.0\r\n\r\n'), 'data');
    for (let count = 0; count < 1000; count++) await open();
    await ask(idle[999]);
    expect(idle[0].closed).toBe(false);
    for (let count = 0; count < 2; count++) await open();
    await expect.poll(() => idle[0].closed).toBe(true);
    expect(`${await ask(idle[2])}`).toMatch(/^HTTP\/1.1 200/);
    expect(await verdictOn(working, { type: 'ping' })).toBe('ok');
  });

  test('a flood of the largest resizes does not hold up its terminal', async () => {
    const client = new V1Client(server);
    await client.run(':');
    client.type("yes $(printf %0900d 1) | head -n 3000; echo 'fu'll\r");
    await client.sees('full');
    client.socket.removeAllListeners('message');
    for (let count = 0; count < 3000; count++) client.resize(...(count % 2 ? [2, 1] : [1000, 500]));
    client.resize(80, 24);
    client.type("echo 'do'ne\r");
    await new V1Client(server, { terminal: await client.id() }).sees('done');
  });

  test('a client that asks for answers and reads none is closed', async () => {
    const client = attach();
    await client.id();
    client.socket.pause();
    const viewers = async () => (await server.api(`GET /api/terminals/${terminal}`)).body.viewers.length;
    // Each gets an error that is far longer than itself.
    while ((await viewers()) > 0) times(5000, () => client.socket.send('{}'));
    client.socket.removeAllListeners('message').resume();
    expect((await client.closed).code).toBe(4008);
  });
});

withDocker('limits from the config', () => {
  const limits = { sandboxes: 1, terminalsPerUser: 2, socketsPerUser: 4, requestsPerMinute: 60 };
  const server = cappedServer({ sandbox: { driver: 'docker', network: 'none' }, files: { maxUpload: '1k' }, limits });
  const addUser = async (name) => (await server.api('POST /api/admin/users', { body: { name } })).body.token;

  test('an upload', async () => {
    const upload = async (bytes) =>
      (await server.api('PUT /api/files/content?path=f', { body: 'x'.repeat(bytes - 2) })).status;
    expect([await upload(1025), await upload(1024)]).toEqual([413, 201]);
  });

  test('terminals, sockets, the sockets of all guests together, and sandboxes', async () => {
    const [terminal] = await Promise.all(times(2, () => new V1Client(server).id()));
    expect((await new V1Client(server).closed).reason).toMatch(/2 terminals running/);
    expect((await new PlainClient(server).closed).reason).toMatch(/2 terminals running/);
    await Promise.all(times(2, () => new V1Client(server, { terminal }).id()));
    expect((await new V1Client(server, { terminal }).closed).reason).toMatch(/4 connections open/);
    const share = async () => (await server.api(`POST /api/terminals/${terminal}/shares`, { body: {} })).body.token;
    const guest = async () => new V1Client({ port: server.port, key: await share() }, { terminal });
    for (let links = 0; links < 4; links++) await (await guest()).id();
    expect((await (await guest()).closed).reason).toMatch(/4 connections open/);
    const other = new V1Client({ port: server.port, key: await addUser('ann') });
    expect((await other.frame('error')).message).toMatch(/limit of 1 running sandboxes/);
  });
});

test('requests in a minute count over HTTP and sockets, for one user alone, and typing goes on', async () => {
  const server = await newServer({ profiles, limits: { requestsPerMinute: 10 } }).start();
  const [client, chat] = [new V1Client(server), new ChatClient(server)];
  await Promise.all([client.id(), chat.opened]);
  const { token } = (await server.api('POST /api/admin/users', { body: { name: 'ann' } })).body;
  for (let made = 3; made < 10; made++)
    expect(await verdictOn(client, { type: 'resize', cols: 80, rows: 24 })).toBe('ok');

  expect(await verdictOn(client, { type: 'resize', cols: 80, rows: 24 })).toBe('LIMIT_REACHED');
  expect((await server.api('GET /api/me')).body.message).toMatch(/10 requests in a minute.*Wait \d+ s/);
  expect([(await chat.request('chats.list')).code, (await chat.request('ping')).type]).toEqual([
    'LIMIT_REACHED',
    'ping.ok',
  ]);
  expect(await client.run('echo typed')).toBe('typed');
  expect((await server.api('GET /api/me', { token })).status).toBe(200);
});

test("screens that would fill the emulators' heap are ended, largest first, and a small one is not", async () => {
  // Every cell gets 31 combining marks, which makes gigabytes of each screen.
  const swell = `printf 'e${'\u0301'.repeat(31)}\\033[1000b%.0s' $(seq 2500); read -r _`;
  const limits = { screenBytesPerUser: '40m' };
  const server = newServer({ profiles: { ...profiles, swell: { command: ['sh', '-c', swell] } }, limits });
  server.env.NODE_OPTIONS = SMALL_HEAP;
  await server.start();
  const small = new V1Client(server);
  await small.run('seq 3000 >&2');
  const large = times(3, () => new V1Client(server, { profile: 'swell', cols: 1000, rows: 50 }));
  for (const { socket } of large) socket.removeAllListeners('message');
  for (const { closed } of large) expect((await closed).reason).toMatch(/hold 40 MiB, which is the limit/);
  expect(await small.run('echo on')).toBe('on');
});

test('unused tickets: 1,000, for 30 seconds', () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const tickets = new Tickets();
  const [first, second, third] = times(MAX_TICKETS_PER_CREDENTIAL, () => tickets.issue('one'));
  expect(() => tickets.issue('one')).toThrow(/1000 unused tickets/);
  expect(tickets.issue('another')).toBeTruthy();
  tickets.redeem(first);
  expect(tickets.issue('one')).toBeTruthy();
  vi.setSystemTime(Date.now() + 29_999);
  expect(tickets.redeem(second)).toBe('one');
  vi.setSystemTime(Date.now() + 1);
  expect(tickets.redeem(third)).toBeUndefined();
});

test("audit entries: 100,000, and a flood leaves other users' and other actions' alone", async () => {
  const db = openDatabase(newServer().dataDir);
  const audit = new Audit(storeOn(db), console);
  audit.record({ userId: 'quiet', name: 'quiet' }, 'test');
  audit.record({ userId: 'loud', name: 'loud' }, 'worth.hiding');
  await audit.written;
  const numbers = 'WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < ?)';
  const flood = db.prepare(`${numbers} INSERT INTO audit SELECT NULL, ?, 'loud', 'loud', 'test', '{}' FROM n`);
  flood.run(MAX_AUDIT_ENTRIES, Date.now());
  await audit.prune(60_000);
  expect(db.prepare('SELECT count(*) FROM audit GROUP BY userId ORDER BY userId').pluck().all()).toEqual([100_001, 1]);
  db.close();
});

test('audit entries that the database does not take: 10,000 wait, in order', async () => {
  const db = openDatabase(newServer().dataDir);
  const error = vi.fn();
  const store = Object.assign(storeOn(db), { log: { error, info() {} } });
  const audit = new Audit(store, { error });
  db.pragma('query_only = ON');
  for (let n = 0; n <= MAX_UNSAVED_AUDIT_ENTRIES; n++) audit.record({ userId: null, name: 'test' }, 'test', { n });
  await audit.written;
  expect(error.mock.calls.map(([, said]) => said)).toEqual([
    'lost an entry of the audit log',
    'could not save; trying again until the disk takes it',
  ]);
  db.pragma('query_only = OFF');
  await expect.poll(() => audit.page({ limit: 1 })).toMatchObject([{ id: 10_000, detail: { n: 9999 } }]);
  db.close();
});

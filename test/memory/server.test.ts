// One user meets the memory budget of a real server. Each test ends by seeing all the bytes given back.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { afterEach, expect, onTestFinished, test } from 'vitest';
import WebSocket from 'ws';
import { metric } from '../remote/support.ts';
import { sharedServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

const MIB = 2 ** 20;
const SHORT = /short of memory, and holds \d+ MiB for you/;
const profiles = {
  shell: { command: ['sh'] },
  // It reads nothing until it is told to, and then counts.
  deaf: {
    command: ['sh', '-c', 'stty raw -echo; echo ready; until [ -e ~/go ]; do sleep 0.1; done; rm ~/go; cat >~/got'],
  },
};
const server = sharedServer({ profiles, limits: { memory: '64M' } });
const used = () => metric(server, 'memory_budget_used_bytes');

afterEach(async () => {
  const { terminals } = (await server.api('GET /api/terminals')).body;
  for (const { id } of terminals) await server.api(`DELETE /api/terminals/${id}`);
  for (const socket of sockets.splice(0)) socket.terminate();
  await expect.poll(used).toBe(0);
});

const sockets: WebSocket[] = [];

async function open(path: string, token = server.key) {
  const socket = new WebSocket(`ws://127.0.0.1:${server.port}${path}${path.includes('?') ? '&' : '?'}token=${token}`);
  sockets.push(socket);
  const closed = once(socket, 'close').then(([code, reason]) => ({ code, reason: `${reason}` }));
  await once(socket, 'open');
  return { socket, closed };
}

/** The start of a frame that never ends. */
async function stall(bytes: number) {
  const opened = await open('/chat');
  opened.socket.send(Buffer.alloc(bytes), { fin: false });
  opened.socket.ping();
  await once(opened.socket, 'pong');
  return opened;
}

async function deafTerminal(query = {}) {
  const client = new V1Client(server, { profile: 'deaf', ...query });
  await client.sees('ready');
  return client;
}

test('half-sent frames count, and the heaviest user is refused while they and another still type and send', async () => {
  expect(await metric(server, 'memory_budget_bytes')).toBe(64 * MIB);
  const { token } = (await server.api('POST /api/admin/users', { body: { name: 'ann' } })).body;
  const typist = new V1Client(server);
  await typist.id();
  await stall(20 * MIB);
  await stall(20 * MIB);
  expect(Math.round((await used()) / MIB)).toBe(40);
  const third = await open('/chat');
  third.socket.send(Buffer.alloc(20 * MIB));
  expect(await third.closed).toEqual({ code: 1013, reason: expect.stringMatching(SHORT) });

  expect(await typist.run('echo typed')).toBe('typed');
  const { socket } = await open('/chat', token);
  socket.send('{"type":"ping"}'.padEnd(4 * MIB));
  expect(JSON.parse(`${await once(socket, 'message').then(([data]) => data)}`).type).toBe('ping.ok');
  expect(await metric(server, 'memory_budget_refusals_total')).toBeGreaterThan(0);
});

test('one new socket after another adds nothing to the input of a program that does not read, and loses none', async () => {
  const first = await deafTerminal();
  const [terminal, before] = [await first.id(), await used()];
  for (let frames = 0; frames < 3; frames++) first.socket.send(Buffer.alloc(8 * MIB, 'a'));
  // The supervisor takes 1 MiB, and the third frame is the one that passes 17 MiB.
  await expect.poll(async () => Math.round(((await used()) - before) / MIB)).toBe(23);
  for (let sockets = 0; sockets < 3; sockets++) {
    const next = new V1Client(server, { terminal });
    await next.id();
    next.socket.send(Buffer.alloc(8 * MIB, 'b'));
    expect(await next.closed).toEqual({ code: 1013, reason: expect.stringMatching(/not reading its input/) });
  }
  expect((await used()) - before).toBeLessThan(24 * MIB);

  writeFileSync(join(server.home, 'go'), '');
  const shell = new V1Client(server);
  await expect.poll(() => shell.run('wc -c <~/got')).toBe(`${24 * MIB}`);
  expect(await shell.run('tr -d a <~/got | wc -c')).toBe('0');
});

test('near the budget a paste is slowed, and arrives whole', async () => {
  const [client, shell] = [await deafTerminal({ client: 'a-page-of-ours' }), new V1Client(server)];
  await shell.id();
  await stall(22 * MIB);
  await stall(22 * MIB);
  for (let frames = 0; frames < 160; frames++) client.socket.send(Buffer.alloc(MIB / 16, 'a'));
  await expect.poll(used).toBeGreaterThan(47 * MIB);
  expect(await shell.run('echo typed')).toBe('typed');
  expect(await used()).toBeLessThan(49 * MIB);
  writeFileSync(join(server.home, 'go'), '');
  await expect.poll(() => shell.run('wc -c <~/got')).toBe(`${10 * MIB}`);
});

test("an editor's saves count from their headers on", async () => {
  const save = () => {
    const headers = { authorization: `Bearer ${server.key}`, 'content-type': 'application/json' };
    const sending = request(`${server.url}/api/files/text`, {
      method: 'PUT',
      headers: { ...headers, 'content-length': 7 * MIB },
    });
    onTestFinished(() => void sending.destroy());
    sending.on('error', () => {}).write('{');
    return sending;
  };
  const saves = Array.from({ length: 6 }, save);
  await expect.poll(used).toBe(42 * MIB);
  const [refusal] = await once(save(), 'response');
  expect([refusal.statusCode, `${await refusal.toArray()}`]).toEqual([429, expect.stringMatching(SHORT)]);
  for (const sending of saves) sending.destroy();
});

test('what a tunnel holds for a program that does not read counts', async () => {
  const shell = new V1Client(server);
  const listen = 'const s = net.createServer({ pauseOnConnect: true }, (c) => (kept = c))';
  shell.type(`${process.execPath} -e '${listen}; s.listen(0, "127.0.0.1", () => console.log(s.address()))'\r`);
  await shell.sees(/port: \d+ }/);
  const before = await used();
  const { socket } = await open(`/tunnel?port=${/port: (\d+)/.exec(shell.text)[1]}`);
  socket.send(Buffer.alloc(30 * MIB));
  socket.send(Buffer.alloc(8 * MIB));
  await expect.poll(async () => Math.round(((await used()) - before) / MIB)).toBe(38);
});

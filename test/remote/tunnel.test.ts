// /tunnel and `sandterm forward`, to servers that run in a terminal.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import WebSocket from 'ws';
import { freePort, sharedServer } from '../support/server.ts';
import { upgradeStatus, V1Client } from '../support/terminal-clients.ts';
import { Machine, metric, sandterm } from './support.ts';

const SERVERS = `
const servers = {
  // Answers only after the end of its input.
  digest: async (socket) => {
    const hash = require('crypto').createHash('sha1');
    socket.on('data', (bytes) => hash.update(bytes)).on('end', () => socket.end(hash.digest('hex')));
  },
  // Ends its output first, and goes on listening.
  greet: (socket) => socket.end('hello').on('data', (bytes) => console.log('heard ' + bytes)),
  flood: (socket) => {
    const more = () => socket.write(Buffer.alloc(65536), (error) => (error ? console.log('flood ended') : more()));
    more();
  },
  echo: (socket) => socket.pipe(socket),
};
for (const [name, serve] of Object.entries(servers)) {
  const server = require('net').createServer({ allowHalfOpen: true }, (socket) => serve(socket.on('error', () => {})));
  server.listen(0, '127.0.0.1', () => console.log(name + '=' + server.address().port + ';'));
}`;

const settings = { profiles: { shell: { command: ['sh'] } } };
const server = sharedServer(settings);
const machine = new Machine();

async function startServers() {
  writeFileSync(join(server.home, 'servers.cjs'), SERVERS);
  const terminal = new V1Client(server);
  terminal.type(`${process.execPath} ~/servers.cjs\r`);
  await terminal.sees(/echo=\d+;/);
  onTestFinished(async () => void (await server.api(`DELETE /api/terminals/${await terminal.id()}`)));
  const ports = Object.fromEntries([...terminal.text.matchAll(/(\w+)=(\d+);/g)].map(([, name, port]) => [name, port]));
  return { terminal, ports };
}

function tunnel(port, token = server.key) {
  const socket = new WebSocket(`ws://127.0.0.1:${server.port}/tunnel?token=${token}&port=${port}`);
  const frames = [];
  socket.on('message', (data, isBinary) => frames.push(isBinary ? `${data}` : { text: `${data}` }));
  onTestFinished(() => socket.terminate());
  const closed = once(socket, 'close').then(([code, reason]) => [code, `${reason}`]);
  const echoes = async () => {
    if (socket.readyState !== socket.OPEN) await once(socket, 'open');
    socket.send(Buffer.from('x'));
    await once(socket, 'message');
  };
  return { socket, frames, closed, echoes };
}

test('forward carries bytes exactly, each half-close, and backpressure, and says what is wrong', async () => {
  const { terminal, ports } = await startServers();
  const { id, token } = (await server.api('POST /api/tokens', { body: { label: 'laptop' } })).body;
  const targets = [ports.digest, ports.greet, ports.flood, await freePort()];
  const argv = sandterm('forward', '--server', server.url, ...targets.map((port) => `0:${port}`));
  const forward = machine.start(argv, { SANDTERM_TOKEN: token });
  const [, digest, greet, flood, nobody] = await forward.says('stdout', new RegExp(':(\\d+) .*\\n.*?'.repeat(4)));
  const dial = (port) => connect({ host: '127.0.0.1', port, allowHalfOpen: true });

  const bytes = randomBytes(8 << 20);
  expect(await text(dial(digest).end(bytes))).toBe(createHash('sha1').update(bytes).digest('hex'));

  const greeted = dial(greet);
  await once(greeted.resume(), 'end');
  greeted.end('goodbye');
  await terminal.sees('heard goodbye');

  const unread = dial(flood);
  const carried = () => metric(server, 'tunnel_bytes_total{direction="out"}');
  let last = 0;
  const hasStalled = async () => {
    const before = last;
    last = await carried();
    return last === before && last > 1 << 20;
  };
  await expect.poll(hasStalled, { interval: 300 }).toBe(true);
  expect(last).toBeLessThan(100 << 20);
  // A stalled connection holds up no other.
  expect(await text(dial(digest).end())).toHaveLength(40);
  unread.destroy();
  await terminal.sees('flood ended');

  await expect(text(dial(nobody))).rejects.toThrow('ECONNRESET');
  await forward.says('stderr', /Nothing is listening on port/);
  await expect.poll(() => metric(server, 'tunnels')).toBe(0);

  const { entries } = (await server.api('GET /api/admin/audit')).body;
  const opened = entries.filter(({ action }) => action === 'tunnel.open').map(({ detail }) => `${detail.port}`);
  expect(opened.sort()).toEqual(targets.slice(0, 3).sort());

  await server.api(`DELETE /api/credentials/${id}`);
  dial(digest).on('error', () => {});
  expect(await forward.done).toMatchObject({ code: 1, stderr: expect.stringContaining('Run sandterm login') });
});

test('a client that knows only binary frames gets the bytes and then a close', async () => {
  const { ports } = await startServers();
  const plain = tunnel(ports.greet);
  expect([(await plain.closed)[0], plain.frames]).toEqual([1000, ['hello']]);

  const chatty = tunnel(ports.echo);
  await chatty.echoes();
  chatty.socket.send('text');
  expect((await chatty.closed)[0]).toBe(1008);
  for (const port of ['0', '65536', 'db:80', '']) {
    expect(await upgradeStatus(`${server.url}/tunnel?token=${server.key}&port=${port}`)).toBe(400);
  }
});

test('traffic puts off the stop for idleness, and an open connection does not', async () => {
  const open = tunnel((await startServers()).ports.echo);
  await open.echoes();
  const stopsInMs = async () => (await server.api('GET /api/sandbox')).body.stopsInMs;
  const idleMs = 30 * 60_000;
  await expect.poll(stopsInMs, { interval: 100 }).toBeLessThan(idleMs - 500);
  const before = Date.now();
  await open.echoes();
  expect(await stopsInMs()).toBeGreaterThanOrEqual(idleMs - (Date.now() - before));
});

test('on the local driver, Sandterm itself is out of reach', async () => {
  expect(await tunnel(server.port).closed).toEqual([4002, `Nothing is listening on port ${server.port}.`]);
});

test('a user has 200, and they close when the credential or the right is taken away', async () => {
  const { ports } = await startServers();
  const { id, token } = (await server.api('POST /api/tokens', { body: { label: 'laptop' } })).body;
  const revoked = Array.from({ length: 199 }, () => tunnel(ports.echo, token));
  const kept = tunnel(ports.echo);
  await Promise.all([...revoked, kept].map((each) => each.echoes()));
  expect(await tunnel(ports.echo).closed).toEqual([4002, expect.stringContaining('200 tunnel connections')]);

  await server.api(`DELETE /api/credentials/${id}`);
  for (const { closed } of revoked) expect((await closed)[0]).toBe(4001);
  await kept.echoes();
  expect(await metric(server, 'tunnels')).toBe(1);

  server.configure({ ...settings, ports: { users: 'none' } });
  await server.cli('reload');
  expect(await kept.closed).toEqual([4002, expect.stringContaining('ports.users')]);
  const refused = await server.cli('forward', '3000');
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('turned off') });
});

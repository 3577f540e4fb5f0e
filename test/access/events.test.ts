// The event stream: what it says, to whom, and what a client that misbehaves costs.
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import WebSocket from 'ws';
import { EventsServerFrameSchema } from '../../server/protocol/events.ts';
import { EventStream } from '../../server/routes/event-stream.ts';
import { sharedServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

const server = sharedServer({
  profiles: { shell: { command: ['bash', '--norc'] } },
  limits: { requestsPerMinute: 5000 },
});

async function listen(token = server.key) {
  const { ticket } = (await server.api('POST /api/tickets', { token })).body;
  const socket = new WebSocket(`ws://127.0.0.1:${server.port}/events?token=${ticket}`);
  onTestFinished(() => socket.terminate());
  const frames = [];
  socket.on('message', (data) => frames.push(JSON.parse(`${data}`)));
  const closed = once(socket, 'close').then(([code]) => code);
  await once(socket, 'open');
  const all = (type) => frames.filter((frame) => frame.type === type);
  return { socket, frames, closed, all, newest: (type) => expect.poll(() => all(type).at(-1)) };
}

const addUser = async (name) => (await server.api('POST /api/admin/users', { body: { name } })).body;

test("it follows a user's terminals, sandbox and activity, and tells another user nothing of them", async () => {
  const [own, other] = [await listen(), await listen((await addUser('ann')).token)];
  await own.newest('me').toMatchObject({ me: { id: 'owner', role: 'admin' } });
  await own.newest('terminals').toEqual({ type: 'terminals', terminals: [] });

  const terminal = new V1Client(server);
  const id = await terminal.id();
  const sandbox = { state: 'running', stopsSoon: false, maxAwakeSeconds: 86_400 };
  await own.newest('sandbox').toEqual({ type: 'sandbox', sandbox });
  await own.newest('totals').toMatchObject({ sandboxes: 1, terminals: 1 });
  terminal.type('cd /usr; cat /etc/hosts -\r');
  const foreground = process.platform === 'linux' ? { foreground: { program: 'cat', folder: '/usr' } } : {};
  await own.newest('terminals').toMatchObject({ terminals: [{ id, state: 'running', ...foreground }] });
  const typedAt = Date.now();
  terminal.type('more\r');
  await own.newest('activity').toSatisfy(({ at }) => at > typedAt);
  await server.api(`DELETE /api/terminals/${id}`);
  await own.newest('terminals').toMatchObject({ terminals: [] });

  expect(own.frames.map((frame) => EventsServerFrameSchema.parse(frame))).toEqual(own.frames);
  other.socket.send('{"type":"ping"}');
  await other.newest('pong').toBeDefined();
  expect(other.frames.map(({ type }) => type)).toEqual([
    'me',
    'sandbox',
    'chats',
    'terminals',
    'activity',
    'settings',
    'setup',
    'pong',
  ]);
});

test('a flood of changes goes out as a few frames, and ends on the last', async () => {
  const terminal = new V1Client(server);
  const id = await terminal.id();
  const startedAt = Date.now();
  const stream = await listen();
  for (let cols = 101; cols <= 300; cols++) terminal.resize(cols, 24);
  await stream.newest('terminals').toSatisfy(({ terminals }) => terminals.find((each) => each.id === id).cols === 300);
  expect(stream.all('terminals').length).toBeLessThanOrEqual(2 + (Date.now() - startedAt) / 100);
});

test('nothing queues for a client that does not read, and it gets the newest value when it does', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const unread = [];
  const peer = { onMessage() {}, onClose() {}, send: (text, read) => unread.push({ ...JSON.parse(text), read }) };
  let at = 0;
  const stream = new EventStream(peer, { activity: () => ({ at }) }, async () => ({}));
  await vi.runAllTimersAsync();
  while (at < 50) {
    at++;
    stream.noteChange('activity');
    await vi.runAllTimersAsync();
  }
  unread[0].read();
  await vi.runAllTimersAsync();
  expect(unread.map((frame) => frame.at)).toEqual([0, 50]);
});

test('it closes on a frame that is wrong or too large, and on revocation', async () => {
  const { id, token } = await addUser('bob');
  const streams = [await listen(token), await listen(token), await listen(token)];
  streams[0].socket.send('{"type":"input"}');
  streams[1].socket.send(JSON.stringify({ type: 'ping', padding: 'x'.repeat(1024) }));
  expect([await streams[0].closed, await streams[1].closed]).toEqual([1008, 1009]);
  await server.api(`DELETE /api/admin/users/${id}`);
  expect(await streams[2].closed).toBe(4001);
});

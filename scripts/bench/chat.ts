// The chat's three measures, on a real server, container and Claude Code. Alone: npx tsx scripts/bench/chat.ts
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import Sqlite from 'better-sqlite3';
import Docker from 'dockerode';
import WebSocket from 'ws';
import { STREAM_JSON_FLAGS } from '../../server/chat/claude/backend.ts';
import { finishRun, insertRun, newMessage } from '../../server/chat/writes.ts';
import { spawnThroughApi } from '../../server/sandbox/drivers/docker/exec.ts';
import { ClaudeServer } from '../../test/support/claude.ts';
import { execute } from '../../test/support/store.ts';

const WARM_UPS = 5;
const TURNS = 40;
const OPENS = 15;
const MESSAGES = 10_000;
const MESSAGE_CHARS = 400;
const EVENTS_PER_RUN = 1000;
const [FEW_CLIENTS, MANY_CLIENTS] = [50, 400];
const PROMPT = 'mock:say hello';

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] as number;

async function connect({ port, key }: ClaudeServer): Promise<WebSocket> {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/chat?token=${key}`);
  await once(socket, 'open');
  return socket;
}

/** When the next line or frame with `mark` in it comes. */
function arrival(source: NodeJS.EventEmitter, event: string, mark: string): Promise<number> {
  return new Promise((resolve) => {
    const listener = (data: string | Buffer) => {
      if (!data.includes(mark)) return;
      source.off(event, listener);
      resolve(performance.now());
    };
    source.on(event, listener);
  });
}

/** From the message to its first text: through the server, and to a bare Claude Code in the same container, in turns. */
async function firstToken(server: ClaudeServer, chatId: string) {
  const argv = ['claude', ...STREAM_JSON_FLAGS, '--permission-mode=default'];
  const bare = await spawnThroughApi(new Docker().getContainer(server.containerOf()), { argv, env: server.mock.env });
  const lines = createInterface(bare.output);
  bare.errors.resume();
  const socket = await connect(server);

  async function turn(send: () => void, source: NodeJS.EventEmitter, event: string, marks: string[]) {
    const arrivals = Promise.all(marks.map((mark) => arrival(source, event, mark)));
    const sentAt = performance.now();
    send();
    return ((await arrivals)[0] as number) - sentAt;
  }
  const toBare = () =>
    bare.input.write(`${JSON.stringify({ type: 'user', message: { role: 'user', content: PROMPT } })}\n`);
  const toServer = () => socket.send(JSON.stringify({ type: 'message.send', chatId, text: PROMPT }));
  const [direct, served]: [number[], number[]] = [[], []];
  for (let count = 0; count < WARM_UPS + TURNS; count++) {
    direct.push(await turn(toBare, lines, 'line', ['"text_delta"', '"type":"result"']));
    served.push(await turn(toServer, socket, 'message', ['"stream.text"', '"run.finished"']));
  }
  bare.input.end();
  socket.close();
  const [bareMs, sandtermMs] = [median(direct.slice(WARM_UPS)), median(served.slice(WARM_UPS))];
  return { bareMs, sandtermMs, overheadMs: sandtermMs - bareMs };
}

/** From the request until the client has parsed the whole reply. */
async function openLongChat(server: ClaudeServer, chatId: string) {
  const db = new Sqlite(join(server.dataDir, 'sandterm.db'));
  const text = 'word '.repeat(MESSAGE_CHARS / 5);
  db.transaction(() => {
    for (let count = 0; count < MESSAGES / 2; count++) {
      const runId = `run-${count}`;
      execute(db, [
        insertRun(chatId, runId, false),
        ...newMessage(chatId, { role: 'user', text, runId }).queries,
        ...newMessage(chatId, { role: 'assistant', text, runId }).queries,
        finishRun({ runId, status: 'success', costUsd: 0.01, durationMs: 1000 }),
      ]);
    }
  })();
  db.close();

  const socket = await connect(server);
  const times: number[] = [];
  let messages = 0;
  for (let count = 0; count < OPENS; count++) {
    const sentAt = performance.now();
    socket.send(JSON.stringify({ type: 'chat.open', chatId }));
    messages = JSON.parse(`${(await once(socket, 'message'))[0]}`).messages.length;
    times.push(performance.now() - sentAt);
  }
  socket.close();
  return { messages, medianMs: median(times), slowestMs: Math.max(...times) };
}

/** The server's processor time for each event delivered. Linear fan-out keeps it level as clients are added. */
async function fanOut(server: ClaudeServer, chatId: string) {
  const cpuSeconds = async () =>
    Number(/^process_cpu_seconds_total (\S+)/m.exec((await server.api('GET /metrics')).body)?.[1]);
  async function measure(clients: number) {
    const sockets = await Promise.all(Array.from({ length: clients }, () => connect(server)));
    const finished = Promise.all(sockets.map((socket) => arrival(socket, 'message', '"run.finished"')));
    const before = await cpuSeconds();
    sockets[0]?.send(JSON.stringify({ type: 'message.send', chatId, text: `mock:slow ${EVENTS_PER_RUN} 1` }));
    await finished;
    const spent = (await cpuSeconds()) - before;
    await Promise.all(sockets.map((socket) => Promise.all([once(socket, 'close'), socket.close()])));
    return { clients, microsecondsPerDelivery: (spent * 1e6) / (clients * EVENTS_PER_RUN) };
  }
  await measure(FEW_CLIENTS);
  const [few, many] = [await measure(FEW_CLIENTS), await measure(MANY_CLIENTS)];
  return { few, many, growth: many.microsecondsPerDelivery / few.microsecondsPerDelivery };
}

/** The targets: `firstToken.overheadMs` under 10, `open.medianMs` under 100, and `fanOut.growth` near or below 1. */
export async function benchChat() {
  const server = new ClaudeServer();
  try {
    const client = (await server.start()).chat();
    const [warm, long, watched] = [await client.create(), await client.create(), await client.create()];
    client.close();
    return {
      firstToken: await firstToken(server, warm),
      open: await openLongChat(server, long),
      fanOut: await fanOut(server, watched),
    };
  } finally {
    await server.dispose();
  }
}

if (process.argv[1] === import.meta.filename) console.log(JSON.stringify(await benchChat(), null, 2));

// The rows about the supervisor: what it holds at rest, and how soon terminals are back after a restart.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { TERMINAL_SUBPROTOCOL } from '../../../server/protocol/constants.ts';
import { docker } from '../../../test/support/needs.ts';
import { privateMegabytesOf } from './processes.ts';
import { type Figures, type Measure, quantile } from './report.ts';
import { LINKS, type Stage } from './stage.ts';

/** The supervisor collects its garbage when it has been idle for ten seconds. */
const REST_MS = 21_000;
const LINES_OF_SCROLLBACK = 500;

export async function supervisor(stage: Stage): Promise<Measure[]> {
  const read = (): Figures => {
    const pidsIn = (container: string) =>
      docker('top', container, '-o', 'pid,comm')
        .split('\n')
        .filter((row) => !/(bash|docker-init|COMMAND)$/.test(row))
        .map((row) => Number.parseInt(row, 10));
    return Object.fromEntries(LINKS.map((link) => [link, privateMegabytesOf(pidsIn(stage.containerOf(link)))]));
  };
  await stage.restart();
  const clientOf = await stage.openEach([...LINKS]);
  await sleep(stage.isQuick ? 0 : REST_MS);
  const fresh = read();
  for (const link of LINKS) await clientOf(link).run(`seq -f '%079.0f' ${stage.isQuick ? 1e4 : 1e6}`);
  await sleep(stage.isQuick ? 0 : REST_MS);
  const target = { is: 'at most', limits: { socket: 15, pipe: 15 } } as const;
  return [
    { title: 'Supervisor and pipe at rest, private MB', figures: fresh, target },
    { title: 'Supervisor and pipe at rest after a flood, private MB', figures: read(), target },
  ];
}

/** Resolves with the terminal's id once its shell has run `command`. No emulator competes for the cores. */
async function visit(url: string, command: string): Promise<string> {
  const socket = new WebSocket(url, TERMINAL_SUBPROTOCOL);
  const word = `live${Date.now()}`;
  let [terminalId, received, tail] = ['', 0, ''];
  socket.on('message', (data: Buffer, isBinary) => {
    if (!isBinary) {
      const frame = JSON.parse(`${data}`);
      if (frame.type === 'error' || frame.type === 'exit') throw new Error(`A terminal failed: ${data}`);
      if (frame.type !== 'attached') return;
      terminalId = frame.terminalId;
      return socket.send(Buffer.from(`${command}; echo ${word}$((1+1))\r`));
    }
    received += data.length;
    socket.send(JSON.stringify({ type: 'ack', bytes: received }));
    tail = tail.slice(-100) + data;
    if (tail.includes(`${word}2`)) socket.close();
  });
  await once(socket, 'close');
  return terminalId;
}

export async function restart(stage: Stage): Promise<Measure[]> {
  const [users, each, rounds] = stage.isQuick ? [2, 3, 1] : [20, 10, 3];
  const figures: Figures = {};
  for (const link of LINKS) {
    const server = stage.ours[link];
    const terminals: string[] = [];
    const ids: string[] = [];
    for (let user = 0; user < users; user++) {
      const { id, token } = (await server.api('POST /api/admin/users', { body: { name: `user-${user}` } })).body;
      const url = `ws://127.0.0.1:${server.port}/ws?token=${token}&cols=120&rows=40`;
      const opened = Array.from({ length: each }, () => visit(url, `seq -f '%079.0f' ${LINES_OF_SCROLLBACK}`));
      terminals.push(...(await Promise.all(opened)).map((terminal) => `${url}&terminal=${terminal}`));
      ids.push(id);
    }
    const times: number[] = [];
    for (let round = 0; round < rounds; round++) {
      await server.stop(round % 2 ? 'SIGKILL' : 'SIGTERM');
      await server.start();
      const listeningAt = performance.now();
      await Promise.all(terminals.map((url) => visit(url, ':')));
      times.push(performance.now() - listeningAt);
    }
    figures[link] = quantile(times, 0.5);
    await Promise.all(ids.map((id) => server.api(`POST /api/admin/users/${id}/purge`)));
  }
  const title = `${users * each} terminals in ${users} sandboxes answer after a restart, ms`;
  return [{ title, figures, target: { is: 'at most', limits: { socket: 3000, pipe: 3000 } } }];
}

// The time to a prompt with no config. With BASELINE=another/clone, that build takes turns with this one.
import { on } from 'node:events';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { TestServer } from '../../test/support/server.ts';
import { quantile } from './terminals/report.ts';

const USERS = 9;
const TERMINALS_EACH = 4;
/** What follows a start in the background must not fall on the next sample. */
const SETTLE_MS = 400;

async function promptMs(server: TestServer, token: string): Promise<number> {
  await sleep(SETTLE_MS);
  const startedAt = performance.now();
  const socket = new WebSocket(`${server.url}/ws?token=${token}&cols=120&rows=40`, 'sandterm.v1');
  let output = '';
  for await (const [data, isBinary] of on(socket, 'message', { signal: AbortSignal.timeout(60_000) })) {
    if (isBinary) output += data;
    if (output.includes('$ ')) break;
  }
  const elapsed = performance.now() - startedAt;
  socket.close();
  return elapsed;
}

function contender(name: string, clone: string) {
  const server = new TestServer({ sandbox: { driver: 'docker' } });
  server.program = resolve(clone, 'dist/server/cli/main.js');
  const samples: Record<'firstStart' | 'newTerminal' | 'laterStart', number[]> = {
    firstStart: [],
    newTerminal: [],
    laterStart: [],
  };
  return { name, server, samples };
}

export async function benchStarts() {
  const { BASELINE } = process.env;
  const contenders = [contender('this', '.'), ...(BASELINE ? [contender('baseline', BASELINE)] : [])];
  try {
    for (const { server } of contenders) await promptMs(await server.start(), server.key);
    for (let user = 0; user < USERS; user++) {
      for (const { server, samples } of contenders) {
        const token = await server.addUser(`user${user}`);
        samples.firstStart.push(await promptMs(server, token));
        for (let each = 0; each < TERMINALS_EACH; each++) samples.newTerminal.push(await promptMs(server, token));
        await server.api('POST /api/sandbox/stop', { token });
        samples.laterStart.push(await promptMs(server, token));
        await server.api('POST /api/sandbox/stop', { token });
      }
    }
    const medians = (samples: Record<string, number[]>) =>
      Object.fromEntries(Object.entries(samples).map(([row, values]) => [`${row}Ms`, quantile(values, 0.5)]));
    return Object.fromEntries(contenders.map(({ name, samples }) => [name, medians(samples)]));
  } finally {
    for (const { server } of contenders) await server.dispose();
  }
}

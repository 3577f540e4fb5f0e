// The rows in which a person waits: for an echo, for a new prompt, and for a screen to come back.
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from './client.ts';
import { cpuMsOf, familyOf } from './processes.ts';
import { CONTENDERS, type Contender } from './protocols.ts';
import { interleave, type Measure } from './report.ts';
import { NEIGHBOUR, type Stage } from './stage.ts';

const MAIN: Contender[] = ['socket', 'pipe', 'ttyd', 'bridge'];
/** Fits on the prompt's row. */
const KEYS_PER_LINE = 100;
/** Everyone goes back to sleep between two keys, as under a real typist. */
const KEY_GAP_MS = 2;
/** What a start leaves to do after its prompt must not fall on the next contender. */
const START_GAP_MS = 40;

/** Types a line at bash's prompt and erases it. Returns each key's time to show. */
export async function typeLine(client: Client): Promise<number[]> {
  const column = () => client.terminal.buffer.active.cursorX;
  const first = column();
  const times: number[] = [];
  for (let keys = 1; keys <= KEYS_PER_LINE; keys++) {
    times.push(await client.type('x', () => column() === first + keys));
    await sleep(KEY_GAP_MS);
  }
  await client.type('\x15', () => column() === first);
  return times;
}

export async function echo(stage: Stage): Promise<Measure[]> {
  const clientOf = await stage.openEach([...CONTENDERS]);
  for (const contender of CONTENDERS) await typeLine(clientOf(contender));
  const { median, p99 } = await interleave([...CONTENDERS], stage.isQuick ? 1 : 4, async (contender) => {
    const family = await familyOf(stage.pidOf(contender));
    const before = cpuMsOf(family);
    return { times: await typeLine(clientOf(contender)), cpuMs: cpuMsOf(family) - before };
  });
  const figures = median(({ times }) => times);
  const target = { is: 'at most', limits: { socket: 1, pipe: 1.6 } } as const;
  return [
    { title: 'Echo, median, ms', figures, baseline: figures.ttyd, target },
    { title: 'Echo, p99, ms', figures: p99(({ times }) => times) },
    { title: 'Echo: server CPU, ms per key', figures: median(({ cpuMs }) => cpuMs / KEYS_PER_LINE) },
  ];
}

export async function start(stage: Stage): Promise<Measure[]> {
  const rounds = stage.isQuick ? 3 : 20;
  const clientOf = await stage.openEach(MAIN);
  const kept = MAIN.filter((contender) => clientOf(contender).terminalId);
  for (const contender of kept) {
    await clientOf(contender).run("seq -f '%079.0f' 3000");
    clientOf(contender).close();
  }

  const { median } = await interleave(MAIN, rounds, async (contender) => {
    await sleep(START_GAP_MS);
    const newMs = await (await stage.open(contender)).ready;
    if (!kept.includes(contender)) return { newMs, againMs: [] };
    await sleep(START_GAP_MS);
    const again = await stage.attach(clientOf(contender));
    again.close();
    return { newMs, againMs: [await again.ready] };
  });
  const figures = median(({ newMs }) => newMs);
  const { socket, pipe } = median(({ againMs }) => againMs);
  return [
    {
      title: 'New terminal, to the prompt, ms',
      figures,
      baseline: figures.ttyd,
      target: { is: 'at most', limits: { socket: 0.15, pipe: 0.15 } },
    },
    {
      title: 'Reattach, to a drawn screen, ms',
      figures: { socket, pipe },
      baseline: figures.ttyd,
      target: { is: 'at most', limits: { pipe: 0.25, socket: 0.25 } },
    },
  ];
}

export async function neighbour(stage: Stage): Promise<Measure[]> {
  const flooder = stage.spawn([process.execPath, '--import', 'tsx', join(import.meta.dirname, 'flooder.ts')]);
  flooder.stderr.pipe(process.stderr);
  const exited = once(flooder, 'exit');
  const tell = async (line: string) => {
    flooder.stdin.write(`${line}\n`);
    await Promise.race([once(flooder.stdout, 'data'), exited]);
    if (flooder.exitCode !== null) throw new Error("The neighbour's client failed.");
  };
  const clientOf = await stage.openEach(MAIN);
  const { median, p99 } = await interleave(MAIN, stage.isQuick ? 1 : 6, async (contender) => {
    await tell(JSON.stringify([contender, stage.urlOf(contender, NEIGHBOUR)]));
    const times = await typeLine(clientOf(contender));
    await tell('');
    // The scrollback follows the prompt, and is no part of the next contender's turn.
    await sleep(250);
    return times;
  });
  flooder.stdin.end();
  const figures = p99((times) => times);
  const target = { is: 'at most', limits: { pipe: 1, socket: 1 } } as const;
  return [
    { title: "Echo beside another user's flood, p99, ms", figures, baseline: figures.ttyd, target },
    { title: "Echo beside another user's flood, median, ms", figures: median((times) => times) },
  ];
}

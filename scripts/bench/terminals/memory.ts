// The rows about the server's memory: under a viewer that stops reading, and with many idle terminals.
import { setTimeout as sleep } from 'node:timers/promises';
import { FLOOD } from './floods.ts';
import { familyOf, megabytesOf, megabytesReadBy } from './processes.ts';
import type { Contender } from './protocols.ts';
import { type Figures, interleave, type Measure } from './report.ts';
import type { Stage } from './stage.ts';

const SAMPLE_MS = 100;
/** Node.js lets tens of megabytes of spent buffers pile up before it collects them, so a shorter stretch shows a rise. */
const STRETCH_MEGABYTES = 60;
const [HELD_BACK_SAMPLES, HELD_BACK_MEGABYTES] = [8, 0.01];
/** Memory rises and falls by about this much between garbage collections. A server that queues gains far more. */
const FLAT_MEGABYTES = 10;
const OPENED_AT_ONCE = 5;
/** Long enough for each new terminal's screen to be saved. */
const IDLE_MS = 1200;

export async function stalled(stage: Stage): Promise<Measure[]> {
  const stretch = STRETCH_MEGABYTES / (stage.isQuick ? 20 : 1);
  const { median } = await interleave(['socket', 'pipe', 'plain api', 'ttyd', 'bridge'], 1, async (contender) => {
    const client = await stage.open(contender);
    const pid = stage.pidOf(contender);
    const family = await familyOf(pid);
    /** Until the server has read one more stretch of the flood, or holds the program back. */
    const peak = async () => {
      const read = [megabytesReadBy(pid)];
      const gainSince = (index: number) => (read.at(-1) ?? 0) - (read.at(index) ?? -Infinity);
      let most = 0;
      while (gainSince(0) < stretch && gainSince(-HELD_BACK_SAMPLES) > HELD_BACK_MEGABYTES) {
        await sleep(SAMPLE_MS);
        read.push(megabytesReadBy(pid));
        most = Math.max(most, megabytesOf(family));
      }
      return most;
    };
    client.socket.pause();
    client.begin(FLOOD);
    const [early, late] = [await peak(), await peak()];
    await stage.endTerminals();
    return { late, growth: late - early };
  });
  const limits = { pipe: FLAT_MEGABYTES, socket: FLAT_MEGABYTES, 'plain api': FLAT_MEGABYTES };
  return [
    { title: 'Stalled viewer: peak memory, MB', figures: median(({ late }) => late) },
    { title: 'Stalled viewer: growth, MB', figures: median(({ growth }) => growth), target: { is: 'at most', limits } },
  ];
}

export async function idle(stage: Stage): Promise<Measure[]> {
  const [few, half, many] = stage.isQuick ? [5, 15, 25] : [50, 275, 500];
  // Memory left over from a flood would hide what the first terminals cost.
  await stage.restart();

  /** The memory with one terminal, and then with each count more. */
  async function climb(contender: Contender, counts: number[]): Promise<number[]> {
    const megabytes: number[] = [];
    let open = 0;
    await stage.open(contender);
    for (const count of [0, ...counts]) {
      for (; open < count; open += OPENED_AT_ONCE) {
        await Promise.all(Array.from({ length: OPENED_AT_ONCE }, () => stage.open(contender)));
      }
      await sleep(IDLE_MS);
      megabytes.push(megabytesOf(await familyOf(stage.pidOf(contender))));
    }
    return megabytes;
  }

  const figures: Figures = {};
  for (const contender of ['ttyd', 'bridge'] as const) {
    const [before = 0, after = 0] = await climb(contender, [few]);
    figures[contender] = (after - before) / few;
    await stage.endTerminals();
  }
  const [none = 0, atFew = 0, atHalf = 0, atMany = 0] = await climb('socket', [few, half, many]);
  const target = { is: 'at most', limits: { socket: 1 } } as const;
  const each = (title: string, socket: number) => ({
    title: `Idle terminals: ${title}, MB each`,
    figures: { socket },
    target,
  });
  return [
    { title: `Idle terminals: the first ${few}, MB each`, figures: { ...figures, socket: (atFew - none) / few } },
    each(`from ${few} to ${half}`, (atHalf - atFew) / (half - few)),
    each(`from ${half} to ${many}`, (atMany - atHalf) / (many - half)),
    each(`all ${many}`, (atMany - none) / many),
  ];
}

// The terminal rows, in the order in which they run, and the stage that they share.
import { setTimeout as sleep } from 'node:timers/promises';
import { interrupt, throughput } from './floods.ts';
import { guarded } from './guard.ts';
import { echo, neighbour, start } from './latency.ts';
import { idle, stalled } from './memory.ts';
import { recording } from './recording.ts';
import { formatTable, isMet, type Measure } from './report.ts';
import { restart, supervisor } from './restart.ts';
import { Stage } from './stage.ts';

/** A run that takes this long is stuck, or on a machine too busy to measure. */
const DEADLINE_MINUTES = 15;
/** Lets the terminals of one row end before the next row begins. */
const SETTLE_MS = 500;

export const ROWS = {
  interrupt,
  lines: throughput('lines'),
  colour: throughput('colour'),
  yes: throughput('yes'),
  recording,
  echo,
  start,
  neighbour,
  stalled,
  idle,
  supervisor,
  restart,
} satisfies Record<string, (stage: Stage) => Promise<Measure[]>>;
export type RowName = keyof typeof ROWS;

/** Prints a table, and returns false if a target was missed. */
export async function benchTerminals(rows: RowName[], isQuick: boolean): Promise<boolean> {
  const stage = new Stage(isQuick);
  const measures: Measure[] = [];
  const finish = () => {
    stage.dispose();
    if (measures.length > 0) console.log(`\n${formatTable(measures, !isQuick)}`);
  };
  const runRows = async () => {
    console.log(await stage.start());
    for (const name of rows) {
      const startedAt = performance.now();
      await stage.endTerminals();
      await sleep(SETTLE_MS);
      measures.push(...(await ROWS[name](stage)));
      console.error(`${name}: ${Math.round((performance.now() - startedAt) / 1000)} s`);
    }
  };
  await guarded(DEADLINE_MINUTES, runRows, finish);
  return isQuick || measures.every(isMet);
}

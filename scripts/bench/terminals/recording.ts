// What recording costs a flood: the same `cat` in one terminal, with and without.
import { setTimeout as sleep } from 'node:timers/promises';
import { OUTPUTS } from './floods.ts';
import { interleave, type Measure } from './report.ts';
import { LINKS, type Stage } from './stage.ts';

/** A recording keeps the first 4 MiB of a flood whole, so the short one shows its cost for each byte. */
const MEGABYTES = [30, 3];
const ROUNDS = 15;
/** For the scrollback and the checkpoint that follow a flood. */
const SETTLE_MS = 300;

export async function recording(stage: Stage): Promise<Measure[]> {
  const clientOf = await stage.openEach([...LINKS]);
  const measures: Measure[] = [];
  for (const megabytes of MEGABYTES.map((each) => each / (stage.isQuick ? 10 : 1))) {
    stage.sh(`${OUTPUTS.lines.source} | head -c ${megabytes * 1e6} | sed '$d' >/tmp/recorded`);

    async function speed(link: (typeof LINKS)[number], isRecorded: boolean): Promise<number> {
      const [client, server] = [clientOf(link), stage.ours[link]];
      const started = isRecorded && (await server.api(`POST /api/terminals/${client.terminalId}/recording`));
      if (started && started.status !== 200) throw new Error(started.body.message);
      await sleep(SETTLE_MS);
      const ms = await client.run('cat /tmp/recorded');
      if (started) await server.api(`DELETE /api/recordings/${started.body.id}`);
      return (1000 * megabytes) / ms;
    }

    // The server compiles its hot paths first.
    for (const link of LINKS) await speed(link, true);
    const turns = { socket: 0, pipe: 0 };
    const { median } = await interleave([...LINKS], stage.isQuick ? 1 : ROUNDS, async (contender) => {
      const link = contender as (typeof LINKS)[number];
      const isRecordedFirst = turns[link]++ % 2 === 0;
      const [first, second] = [await speed(link, isRecordedFirst), await speed(link, !isRecordedFirst)];
      return isRecordedFirst ? { recorded: first, bare: second } : { recorded: second, bare: first };
    });
    const title = `Recording a flood of ${megabytes} MB`;
    measures.push(
      { title: `${title}: without, MB/s`, figures: median(({ bare }) => bare) },
      { title: `${title}: with, MB/s`, figures: median(({ recorded }) => recorded) },
      {
        title: `${title}: speed lost, %`,
        figures: median(({ recorded, bare }) => 100 * (1 - recorded / bare)),
        target: { is: 'at most', limits: { socket: 10, pipe: 10 } },
      },
    );
  }
  return measures;
}

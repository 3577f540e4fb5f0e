// The rows with much output: how soon Ctrl-C ends it, and how soon it is all on the screen.
import { setTimeout as sleep } from 'node:timers/promises';
import { TooSlow } from './client.ts';
import { cpuMsOf, familyOf } from './processes.ts';
import { CONTENDERS, type Contender } from './protocols.ts';
import { interleave, type Measure } from './report.ts';
import type { Stage } from './stage.ts';

export const FLOOD = "yes $(seq -f '%079.0f' 1)";
const COLOURED_LINE = '\\033[32m%08.0f\\033[0m \\033[1;34msrc/server/main.ts\\033[0m:\\033[33m42\\033[0m compiled';
const COLOURED_FLOOD = `yes "$(printf '${COLOURED_LINE}' 1)"`;
const LINK_BYTES_PER_SECOND = 2e6;
const FLOOD_MS = 2000;
/** With no flow control, draining would take the better part of a minute. */
const PATIENCE_MS = 5000;

export async function interrupt(stage: Stage): Promise<Measure[]> {
  const cutOff: Contender[] = [];
  const sample = (flood: string, withinMs?: number) => async (contender: Contender) => {
    const client = await stage.open(contender, { bytesPerSecond: LINK_BYTES_PER_SECOND });
    client.begin(flood);
    await sleep(stage.isQuick ? FLOOD_MS / 4 : FLOOD_MS);
    const ms = await client.interrupt(withinMs).catch((error) => {
      if (!(error instanceof TooSlow) || !withinMs) throw error;
      cutOff.push(contender);
      return withinMs;
    });
    client.close();
    return ms;
  };
  const judged = (await interleave(['socket', 'pipe', 'ttyd'], stage.isQuick ? 1 : 5, sample(FLOOD))).median();
  const coloured = (await interleave(['socket', 'pipe', 'ttyd'], 1, sample(COLOURED_FLOOD))).median();
  const others = (await interleave(['plain api', 'bridge'], 1, sample(FLOOD, PATIENCE_MS))).median();
  return [
    {
      title: 'Ctrl-C to prompt on a 2 MB/s link, ms',
      figures: { ...judged, ...others },
      cutOff,
      baseline: judged.ttyd,
      target: { is: 'at most', limits: { socket: 0.01, pipe: 0.02 } },
    },
    { title: 'Ctrl-C to prompt in coloured output, ms', figures: coloured },
  ];
}

export const OUTPUTS = {
  lines: { title: '80-column lines', megabytes: 30, rounds: 5, source: "seq -f '%079.0f' 1e9" },
  colour: {
    title: 'Coloured lines',
    megabytes: 5,
    rounds: 3,
    source: `seq -f "$(printf '${COLOURED_LINE.replace('%', '%%')}')" 1e9`,
  },
  yes: { title: '`yes`', megabytes: 1, rounds: 3, source: 'yes' },
};

export const throughput = (kind: keyof typeof OUTPUTS) => async (stage: Stage) => {
  const { title, source, rounds } = OUTPUTS[kind];
  const megabytes = OUTPUTS[kind].megabytes / (stage.isQuick ? 10 : 1);
  const file = `/tmp/${kind}`;
  stage.sh(`${source} | head -c ${megabytes * 1e6} | sed '$d' >${file}`);
  const clientOf = await stage.openEach([...CONTENDERS]);
  // Every server and the client compile their hot paths first.
  for (const contender of CONTENDERS) await clientOf(contender).run(`head -n 20000 ${file}`);

  let expected: string | undefined;
  const { median } = await interleave([...CONTENDERS], stage.isQuick ? 1 : rounds, async (contender) => {
    const client = clientOf(contender);
    const family = await familyOf(stage.pidOf(contender));
    const [cpuBefore, bytesBefore] = [cpuMsOf(family), client.receivedBytes];
    const screenMs = await client.run(`cat ${file}`);
    const scrollbackMs = await client.until(() => client.hasFullScrollback && client.showsPrompt);
    const [cpuMs, bytes] = [cpuMsOf(family) - cpuBefore, client.receivedBytes - bytesBefore];
    expected ??= client.text;
    if (client.text !== expected) throw new Error(`${contender} ended on another screen than the first contender.`);
    return { screenMs, scrollbackMs, cpuMs, bytes };
  });

  const speed = median(({ screenMs }) => (1000 * megabytes) / screenMs);
  const judged = { baseline: speed.ttyd, target: { is: 'at least', limits: { socket: 1.5, pipe: 1.25 } } } as const;
  return [
    { title: `${title}, ${megabytes} MB to the final screen, MB/s`, figures: speed, ...(kind === 'lines' && judged) },
    {
      title: `${title}: scrollback complete, ms later`,
      figures: median(({ scrollbackMs }) => Math.round(scrollbackMs)),
    },
    { title: `${title}: sent, MB`, figures: median(({ bytes }) => bytes / 1e6) },
    { title: `${title}: server CPU, ms per MB`, figures: median(({ cpuMs }) => cpuMs / megabytes) },
  ] satisfies Measure[];
};

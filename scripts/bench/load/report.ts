// What the load rows find, and its two tables.
import { format, markdown } from '../terminals/report.ts';

/** What the neighbour and the server showed during one load. */
export interface Disturbance {
  title: string;
  seconds: number;
  /** Missing if the neighbour did not type. */
  echoMs?: number;
  reattachMs: number;
  stopMs: number;
  growthMegabytes: number;
}
export interface Figure {
  title: string;
  value: number;
  atMost?: number;
}
export type Finding = Disturbance | Figure;

const TARGETS = [
  { key: 'echoMs', name: 'echo', title: 'Echo, p99, ms', atMost: 25 },
  { key: 'reattachMs', name: 'reattach', title: 'Slowest reattach, ms', atMost: 200 },
  { key: 'stopMs', name: 'stop', title: 'Longest stop, ms', atMost: 50 },
] as const;

/** Written so that a figure that is not a number misses. */
const misses = (value?: number, atMost?: number) => value !== undefined && atMost !== undefined && !(value <= atMost);
const missesOf = (found: Disturbance) => TARGETS.filter(({ key, atMost }) => misses(found[key], atMost));
const cell = (value?: number) => (value === undefined ? '' : format(value));

export const isMet = (found: Finding): boolean =>
  'value' in found ? !misses(found.value, found.atMost) : missesOf(found).length === 0;

/** As Markdown, for docs/performance.md. */
export function formatTables(findings: Finding[], withVerdicts: boolean): string {
  const verdictOf = (found: Finding, detail = '') => (withVerdicts ? (isMet(found) ? 'met' : `missed${detail}`) : '');
  const figures = findings
    .filter((found) => 'value' in found)
    .map((found) => [
      found.title,
      cell(found.value),
      ...(found.atMost === undefined ? ['', ''] : [`at most ${found.atMost}`, verdictOf(found)]),
    ]);
  const disturbances = findings
    .filter((found) => 'stopMs' in found)
    .map((found) => {
      const missed = missesOf(found).map(({ name }) => name);
      const measured = [found.seconds, found.growthMegabytes, ...TARGETS.map(({ key }) => found[key])];
      return [found.title, ...measured.map(cell), verdictOf(found, `: ${missed.join(', ')}`)];
    });
  const head = ['Load', 'Lasts, s', 'Memory growth, MB', ...TARGETS.map(({ title }) => title), 'Verdict'];
  const targets = ['**Target**', '', '', ...TARGETS.map(({ atMost }) => `at most ${atMost}`), ''];
  const tables = [
    figures.length > 0 && markdown(['Measure', 'Result', 'Target', 'Verdict'], figures),
    disturbances.length > 0 && markdown(head, [targets, ...disturbances]),
  ];
  return tables.filter(Boolean).join('\n\n');
}

// Samples, the figures made of them, and the table with its verdicts.
import { CONTENDERS, type Contender } from './protocols.ts';

export type Figures = Partial<Record<Contender, number>>;

export interface Measure {
  title: string;
  figures: Figures;
  /** What the target's limits are ratios to. Without it they are in the measure's own unit. */
  baseline?: number;
  target?: { is: 'at most' | 'at least'; limits: Figures };
  /** Those whose figure is only how long the benchmark waited. */
  cutOff?: Contender[];
}

export function quantile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? Number.NaN;
}

/** Takes one sample of each contender in every round. The order rotates, so that nobody always follows the same one. */
export async function interleave<Sample>(
  contenders: Contender[],
  rounds: number,
  sample: (contender: Contender) => Promise<Sample>,
) {
  const samples = new Map(contenders.map((contender) => [contender, [] as Sample[]]));
  for (let round = 0; round < rounds; round++) {
    const order = round % 2 ? contenders.toReversed() : contenders;
    const first = (round >> 1) % order.length;
    for (const contender of [...order.slice(first), ...order.slice(0, first)]) {
      samples.get(contender)?.push(await sample(contender));
    }
  }
  const at = (share: number, pick: (sample: Sample) => number | number[]): Figures =>
    Object.fromEntries([...samples].map(([contender, all]) => [contender, quantile(all.flatMap(pick), share)]));
  return {
    median: (pick: (sample: Sample) => number | number[] = Number) => at(0.5, pick),
    p99: (pick: (sample: Sample) => number | number[] = Number) => at(0.99, pick),
  };
}

function verdicts({ figures, baseline = 1, target }: Measure) {
  return Object.entries(target?.limits ?? {}).map(([contender, limit]) => {
    const value = (figures[contender as Contender] ?? Number.NaN) / baseline;
    return { contender, limit, value, isMet: target?.is === 'at most' ? value <= limit : value >= limit };
  });
}

export const isMet = (measure: Measure): boolean => verdicts(measure).every((verdict) => verdict.isMet);

export const format = (value: number) => value.toLocaleString('en', { maximumSignificantDigits: 3 });

/** As Markdown, for docs/performance.md. */
export function formatTable(measures: Measure[], withVerdicts: boolean): string {
  const figures = measures.map(({ title, figures, cutOff }) => [
    title,
    ...CONTENDERS.map((name) => {
      const figure = figures[name];
      return figure === undefined ? '' : `${cutOff?.includes(name) ? 'over ' : ''}${format(figure)}`;
    }),
  ]);
  const judged = measures.flatMap((measure) =>
    verdicts(measure).map(({ contender, limit, value, isMet }) => {
      const unit = measure.baseline === undefined ? '' : ' × ttyd';
      const verdict = withVerdicts ? (isMet ? 'pass' : 'MISS') : '';
      return [measure.title, contender, format(value) + unit, `${measure.target?.is} ${limit}`, verdict];
    }),
  );
  const tables = [markdown(['Measure', ...CONTENDERS], figures)];
  if (judged.length > 0) tables.push(markdown(['Measure', 'Path', 'Result', 'Target', 'Verdict'], judged));
  return tables.join('\n\n');
}

export function markdown(head: string[], body: string[][]): string {
  const widths = head.map((_, column) => Math.max(...[head, ...body].map((row) => row[column]?.length ?? 0)));
  const line = (row: string[]) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`;
  return [head, widths.map((width) => '-'.repeat(width)), ...body].map(line).join('\n');
}

// `npm run bench -- [--quick] [--tenth] [suite or row]...`. The method and the figures are in docs/performance.md.
import { cpus, loadavg, release, totalmem } from 'node:os';
import { Argument, program } from 'commander';
import { benchLoad, LOAD_ROWS, type LoadRowName } from './load/suite.ts';
import { benchTerminals, ROWS, type RowName } from './terminals/suite.ts';

/** Loaded on demand, since each looks for what it needs as it loads. */
const SUITES: Record<string, () => Promise<unknown>> = {
  chat: async () => (await import('./chat.ts')).benchChat(),
  egress: async () => (await import('./egress.ts')).benchEgress(),
  files: async () => (await import('./files.ts')).benchFiles(),
  kubernetes: async () => (await import('./kubernetes.ts')).benchKubernetes(),
  ports: async () => (await import('./ports.ts')).benchPorts(),
  review: async () => (await import('./review.ts')).benchReview(),
  search: async () => (await import('./search.ts')).benchSearch(),
  starts: async () => (await import('./starts.ts')).benchStarts(),
  typing: async () => (await import('./typing.ts')).benchTyping(),
};
const rowNames = Object.keys(ROWS) as RowName[];
const loadRowNames = Object.keys(LOAD_ROWS) as LoadRowName[];
const choices = ['terminals', ...rowNames, 'load', ...loadRowNames, ...Object.keys(SUITES)];

program
  .name('npm run bench --')
  .addArgument(
    new Argument('[names...]', 'suites, or rows of terminals or of load').choices(choices).default(['terminals']),
  )
  .option('--quick', 'small rows, to check the benchmark itself; judges nothing')
  .option('--tenth', 'the load rows only at a tenth of their size')
  .parse();
const names: string[] = program.processedArgs[0];
const { quick: isQuick = false, tenth: isTenthOnly = false } = program.opts();

const machine = `${cpus().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`${machine}, Linux ${release()}, Node.js ${process.versions.node}, load ${loadavg()[0]?.toFixed(1)}`);

const rows = rowNames.filter((name) => names.includes(name) || names.includes('terminals'));
if (rows.length > 0 && !(await benchTerminals(rows, isQuick))) process.exitCode = 1;
const loadRows = loadRowNames.filter((name) => names.includes(name) || names.includes('load'));
if (loadRows.length > 0 && !(await benchLoad(loadRows, { isQuick, isTenthOnly }))) process.exitCode = 1;
for (const [name, run] of Object.entries(SUITES)) {
  if (!names.includes(name)) continue;
  const rounded = (_: string, value: unknown) => (typeof value === 'number' ? Number(value.toPrecision(4)) : value);
  console.log(`\n${name}: ${JSON.stringify(await run(), rounded, 2)}`);
}

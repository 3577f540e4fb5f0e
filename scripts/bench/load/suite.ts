// The load rows: each at a tenth and at its full size, on a server of its own.
import { missingEngine, missingProgram } from '../../../test/support/needs.ts';
import { guarded } from '../terminals/guard.ts';
import { history, purge } from './chats.ts';
import { hoard, sleepers } from './idle.ts';
import { type Finding, formatTables, isMet } from './report.ts';
import type { Row } from './row.ts';
import { LoadedServer } from './server.ts';
import { calm, input, redraws, resize } from './terminals.ts';

/** A run that takes this long is stuck, or on a machine too busy to measure. */
const DEADLINE_MINUTES = 25;

/** Those that end with minutes of rest come first, so that the others fill that time. */
export const LOAD_ROWS = { sleepers, hoard, calm, input, purge, history, resize, redraws } satisfies Record<
  string,
  Row
>;
export type LoadRowName = keyof typeof LOAD_ROWS;

/** Prints two tables, and returns false if a target was missed or a row failed. */
export async function benchLoad(rows: LoadRowName[], { isQuick = false, isTenthOnly = false }): Promise<boolean> {
  const missing = missingEngine || (rows.includes('sleepers') && missingProgram('ttyd'));
  if (missing) throw new Error(`${missing} See docs/performance.md.`);
  const shares = isQuick ? [0.02] : isTenthOnly ? [0.1] : [0.1, 1];
  const untouched = new LoadedServer();
  const servers = [untouched];
  /** Of each run of a row, so that a late reading stays beside the others. */
  const findings: Finding[][] = [];
  const resting: Promise<unknown>[] = [];
  const failures: string[] = [];

  /** One that fails does not cost the others their figures. */
  async function runRow(name: LoadRowName, share: number): Promise<void> {
    const [server, label, startedAt] = [new LoadedServer(), `${name} × ${share}`, performance.now()];
    const fail = (error: Error) => {
      failures.push(`${label} failed: ${error.message}`);
      console.error(error, `\nThe end of the server's log:\n${server.log.slice(-2000)}`);
    };
    servers.push(server);
    try {
      await server.startWithNeighbour();
      const { findings: found, later } = await LOAD_ROWS[name](server, { share, isQuick }, untouched);
      findings.push(found);
      if (later) resting.push(later.then((finding) => found.push(finding), fail));
      else server.destroy();
    } catch (error) {
      fail(error as Error);
      server.destroy();
    }
    console.error(`${label}: ${Math.round((performance.now() - startedAt) / 1000)} s`);
  }

  const runRows = async () => {
    await untouched.startWithNeighbour();
    for (const name of rows) {
      for (const share of name === 'calm' ? shares.slice(0, 1) : shares) await runRow(name, share);
    }
    await Promise.all(resting);
  };
  await guarded(DEADLINE_MINUTES, runRows, () => {
    console.log(['', formatTables(findings.flat(), !isQuick), ...failures].join('\n'));
    for (const server of servers) server.destroy();
  });
  return failures.length === 0 && (isQuick || findings.flat().every(isMet));
}

// Gives a program that is not a login shell the PATH, locale and time zone that the user's startup files set.
import { SandtermError } from '../../protocol/errors.ts';
import type { Program } from '../launch.ts';
import type { Sandbox } from '../sandbox.ts';
import { loadScript } from '../scripts.ts';

const SCRIPT = loadScript(import.meta.url, 'startup-files.sh');

/** `cached` saves starting a shell, and misses a change to a file that the startup files read in turn. */
export type StartupFiles = 'fresh' | 'cached';

const after = (how: StartupFiles, argv: string[]) => ['/bin/sh', '-c', SCRIPT, 'sh', how, ...argv];

export async function withStartupFiles<Given extends Program, Started>(
  sandbox: Sandbox,
  how: StartupFiles | undefined,
  program: Given,
  start: (program: Given) => Promise<Started>,
): Promise<Started> {
  if (!how || !sandbox.runsStartupFiles) return start(program);
  const { argv, env, needs = argv.slice(0, 1) } = program;
  try {
    return await start({ ...program, needs, argv: after(how, argv) });
  } catch (error) {
    if (!(error instanceof SandtermError && error.code === 'COMMAND_NOT_FOUND')) throw error;
    // It may be in a folder that only the startup files add.
    const lookUp = ['/bin/sh', '-c', 'for each; do command -v "$each" || exit; done', 'sh', ...needs];
    if ((await sandbox.run({ argv: after(how, lookUp), env })).code !== 0) throw error;
    return start({ ...program, needs: [], argv: after('cached', argv) });
  }
}

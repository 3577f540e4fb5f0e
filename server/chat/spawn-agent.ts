// Starts an agent's process in a sandbox, as the user's own shell would find it.
import { SandtermError } from '../protocol/errors.ts';
import type { OnProgress } from '../sandbox/driver.ts';
import { withStartupFiles } from '../sandbox/environment/startup-files.ts';
import type { Program } from '../sandbox/launch.ts';
import type { SpawnedProcess } from '../sandbox/process.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

export const isMissing = (error: unknown) => error instanceof SandtermError && error.code === 'COMMAND_NOT_FOUND';

/** `notInstalled` is what the user is told if its command is missing. */
export async function spawnAgent(
  sandbox: Sandbox,
  command: Pick<Program, 'argv' | 'env' | 'cwd'>,
  notInstalled: string,
  onProgress: OnProgress,
): Promise<SpawnedProcess> {
  await sandbox.whenSetUp(onProgress);
  // An agent's own port may be an API with no password, which drives it.
  const program: Program = { ...command, life: sandbox.isolated ? 'outlive' : 'link', hidesPorts: true };
  return withStartupFiles(sandbox, 'fresh', program, (each) => sandbox.spawn(each, onProgress)).catch((error) => {
    throw isMissing(error) ? new SandtermError('NOT_INSTALLED', notInstalled) : error;
  });
}

// A git worktree for a new chat. Sandterm never removes one, so no work in it is lost with the chat.
import { newId } from '../../auth/secrets.ts';
import { WORKTREES_FOLDER } from '../../protocol/chat-constants.ts';
import { SandtermError } from '../../protocol/errors.ts';
import type { ExistingSandbox, Sandbox } from '../../sandbox/sandbox.ts';
import { loadScript } from '../../sandbox/scripts.ts';
import { GitFailure } from './shell.ts';

const WORKTREE = loadScript(import.meta.url, 'worktree.sh');
const NO_REPOSITORY = 3;
const NAME_CHARS = 8;

const command = (...args: string[]) => ({ argv: ['sh', '-c', WORKTREE, 'sh', ...args] });

/** False while the sandbox is stopped: a page that only shows the choice must not start it. */
export async function canHaveWorktree(sandbox: ExistingSandbox, cwd: string): Promise<boolean> {
  const result = await sandbox.running?.run(command(cwd)).catch(() => undefined);
  return result?.code === 0;
}

/** Returns the path of `cwd` in the new worktree, which has a new branch. */
export async function addWorktree(sandbox: Sandbox, cwd: string): Promise<string> {
  sandbox.disk.checkWritable();
  // The host's git does not see the sandbox's home folder, and would prune a worktree that is not locked.
  const lock = sandbox.isolated && sandbox.settings.workspace ? 'lock' : '';
  const { code, stdout, stderr } = await sandbox.run(
    command(cwd, WORKTREES_FOLDER, newId().slice(0, NAME_CHARS), lock),
  );
  if (code === NO_REPOSITORY) {
    throw new SandtermError(
      'INVALID_CWD',
      `A worktree needs git and a repository with a commit, and ${cwd} is in none.`,
    );
  }
  if (code !== 0 || !/^\/[^\0]{1,4095}$/.test(stdout)) throw new GitFailure(stderr);
  return stdout;
}

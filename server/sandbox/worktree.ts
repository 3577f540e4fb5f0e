// A linked git worktree keeps its repository outside its folder, so git fails in a sandbox that has only the folder.
import { lstatSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, posix, resolve } from 'node:path';
import type { SandboxSettings } from '../config/schema.ts';
import { WORKSPACE } from './environment/image-user.ts';
import { holds } from './paths.ts';

const MAX_POINTER_BYTES = 4096;

/** The one line of a file of git's that names a path. */
function readPointer(file: string): string | undefined {
  try {
    const stats = lstatSync(file);
    if (!stats.isFile() || stats.size > MAX_POINTER_BYTES) return undefined;
    return /^(?:gitdir: )?(\P{C}+)$/u.exec(readFileSync(file, 'utf8').trim())?.[1];
  } catch {
    return undefined;
  }
}

/**
 * What to tell whoever starts the server. Nothing is mounted for them: a sandbox can write the file that names the
 * repository. For the same reason, a path is suggested only if the repository there names this worktree in turn.
 */
export function worktreeNotice({ workspace, mounts }: SandboxSettings): string | undefined {
  const pointer = workspace && readPointer(join(workspace, '.git'));
  if (!pointer) return undefined;
  const folder = realpathSync(workspace);
  const gitDir = resolve(folder, pointer);
  const inSandbox = posix.resolve(WORKSPACE, pointer);
  const isInWorkspace = !isAbsolute(pointer) && holds(folder, gitDir);
  if (isInWorkspace || mounts.some(({ target }) => holds(target, inSandbox, posix))) return undefined;

  const problem = `git will not work in the sandbox: ${workspace} keeps its repository in another folder`;
  const back = readPointer(join(gitDir, 'gitdir'));
  if (!back || resolve(gitDir, back) !== join(folder, '.git') || holds(folder, gitDir)) {
    return `${problem}, as a submodule does. Use the main checkout as the workspace.`;
  }
  // A worktree's folder is REPOSITORY/worktrees/NAME.
  const [source, target] = [dirname(dirname(gitDir)), posix.join(inSandbox, '../..')].map((path) =>
    JSON.stringify(path),
  );
  return [
    `${problem}, as a linked worktree does. To give the sandbox that whole repository, add to sandterm.yaml:`,
    '  sandbox:',
    `    mounts: [{ source: ${source}, target: ${target} }]`,
    'Then run `git worktree lock .` in the worktree, so that git in the sandbox never prunes it.',
  ].join('\n');
}

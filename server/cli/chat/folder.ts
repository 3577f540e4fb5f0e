// Where the folder that the user named is, as the server's sandbox sees it.
import { existsSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { SandtermError } from '../../protocol/errors.ts';
import type { ServerFacts } from './link.ts';

const DEFAULT_FOLDER = 'web-terminal-workspace';

/** A relative result counts from the sandbox's workspace. */
export function sandboxPathOf(dir: string | undefined, { driver, workspace }: ServerFacts): string {
  if (driver === 'local') {
    const path = resolve(dir ?? join(homedir(), DEFAULT_FOLDER));
    if (dir === undefined) mkdirSync(path, { recursive: true });
    return path;
  }
  if (dir === undefined) return '.';
  // Such as /workspace/app, which only the sandbox has.
  if (dir.startsWith('/') && !existsSync(dir)) return dir;
  if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) {
    throw new SandtermError('INVALID_CWD', `The folder ${resolve(dir)} does not exist or is not a directory.`);
  }
  const path = realpathSync(dir);
  const parts = workspace === undefined ? ['..'] : relative(realpathSync(workspace), path).split(sep);
  if (parts[0] !== '..' && !isAbsolute(parts.join(sep))) return ['.', ...parts].join('/');
  const advice = [
    `The running server's ${driver} sandbox cannot see ${path}. Either:`,
    `  - restart the server with --workspace ${path}`,
    '  - stop the server, and run this again to work on this machine, with no isolation',
    "  - or leave the folder out, to work in the sandbox's own workspace.",
  ];
  throw new SandtermError('INVALID_CWD', advice.join('\n'));
}

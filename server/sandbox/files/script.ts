// What the file scripts share. They run in the sandbox, so that is where paths and links resolve.
import { posix } from 'node:path';
import { finished } from 'node:stream/promises';
import { type ErrorCode, SandtermError } from '../../protocol/errors.ts';
import type { Command } from '../driver.ts';
import type { Sandbox, SpawnedProcess } from '../sandbox.ts';

const MAX_NAME_BYTES = 255;
const MAX_QUOTED_CHARS = 300;

const REFUSALS: Record<string, [ErrorCode, string]> = {
  missing: ['NOT_FOUND', 'does not exist in the sandbox.'],
  unreadable: ['FORBIDDEN', "cannot be read by the sandbox's user."],
  unwritable: ['FORBIDDEN', "is in a folder that the sandbox's user cannot write to."],
  notFolder: ['INVALID_REQUEST', 'is not a folder.'],
  special: ['INVALID_REQUEST', 'is neither a file nor a folder.'],
  exists: ['CONFLICT', 'already exists.'],
  notFile: ['CONFLICT', 'already exists and is not a file, so it cannot be replaced.'],
  underFile: ['CONFLICT', 'cannot be made, since a part of its path is a file.'],
  noRoom: ['STORAGE_FAILED', "does not fit on the sandbox's disk. Delete something first."],
  short: ['INVALID_REQUEST', 'did not arrive whole, and was not saved.'],
};

// `refuse REASON [PATH]` ends a script with one of the above. The second form of stat is that of macOS and BSD.
const PRELUDE = `refuse() { printf '[refused %s]%s' "$1" "$2" >&2; exit 3; }
if stat -c %s / >/dev/null 2>&1
then format=-c size=%s mode=%a details='%f %s %Y %n'
else format=-f size=%z mode=%Lp details='%Xp %z %m %N'
fi
`;

/** Values arrive as arguments, never as part of the script. Messages are in English, since some are matched. */
export function script(body: string, ...args: string[]): Command {
  return { argv: ['sh', '-c', PRELUDE + body, 'sh', ...args], env: { LANGUAGE: 'en', LC_MESSAGES: 'C' } };
}

/** Absolute, and so never taken for an option. */
export function locate({ workspace }: Sandbox, path: string): string {
  if (path.split('/').some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)) {
    throw new SandtermError('INVALID_REQUEST', `A file's name can have at most ${MAX_NAME_BYTES} bytes.`);
  }
  return posix.resolve(workspace, path);
}

/** All that a script said on standard error, which can end a moment after the script has. */
export async function errorsOf(process: SpawnedProcess): Promise<string> {
  await finished(process.channel.errors, { writable: false }).catch(() => {});
  return process.errorText();
}

/** Why a script that worked on `path` failed, from its standard error. */
export function failure(path: string, stderr: string): SandtermError {
  const [, reason = '', culprit] = /\[refused (\w+)\](.*)$/s.exec(stderr) ?? [];
  const isFull = /No space left on device|quota exceeded/i.test(stderr);
  const refusal = Object.hasOwn(REFUSALS, reason) ? REFUSALS[reason] : isFull && REFUSALS.noRoom;
  if (refusal) return new SandtermError(refusal[0], `${culprit || path} ${refusal[1]}`);
  const said = stderr.trim().slice(-MAX_QUOTED_CHARS) || 'it gave no reason';
  return new SandtermError('SANDBOX_UNAVAILABLE', `The sandbox failed on ${path}: ${said}`);
}

/** The output of a short script, whose first argument is the path. */
export async function ask(sandbox: Sandbox, body: string, path: string): Promise<string> {
  const { code, stdout, stderr } = await sandbox.run(script(body, path));
  if (code !== 0) throw failure(path, stderr);
  return stdout;
}

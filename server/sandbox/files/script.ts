// What the file scripts share. They run in the sandbox, so that is where paths and links resolve.
import { posix } from 'node:path';
import { finished } from 'node:stream/promises';
import { type ErrorCode, SandtermError } from '../../protocol/errors.ts';
import type { Command } from '../driver.ts';
import type { SpawnedProcess } from '../process.ts';
import type { Sandbox } from '../sandbox.ts';
import { loadScript } from '../scripts.ts';

export const MAX_NAME_BYTES = 255;
const MAX_QUOTED_CHARS = 300;

const REFUSALS: Record<string, [ErrorCode, string]> = {
  missing: ['NOT_FOUND', 'does not exist in the sandbox.'],
  unreadable: ['FORBIDDEN', "cannot be read by the sandbox's user."],
  unwritable: ['FORBIDDEN', "is in a folder that the sandbox's user cannot write to."],
  notFolder: ['INVALID_REQUEST', 'is not a folder.'],
  special: ['INVALID_REQUEST', 'is neither a file nor a folder.'],
  notText: ['INVALID_REQUEST', 'is not a file.'],
  readOnly: ['FORBIDDEN', "is read-only for the sandbox's user."],
  changed: ['CONFLICT', 'was changed or deleted since it was read, and was not saved.'],
  exists: ['CONFLICT', 'already exists.'],
  notFile: ['CONFLICT', 'already exists and is not a file, so it cannot be replaced.'],
  underFile: ['CONFLICT', 'cannot be made, since a part of its path is a file.'],
  noRoom: ['STORAGE_FAILED', "does not fit on the sandbox's disk. Delete something first."],
  tooLong: ['INVALID_REQUEST', "is a longer name or path than the sandbox's disk takes."],
  short: ['INVALID_REQUEST', 'did not arrive whole, and was not saved.'],
};

/** A tool's own complaint names the cause better than the script that called it can. */
const TOOLS_SAY = [
  [/No space left on device|quota exceeded/i, 'noRoom'],
  [/File ?name too long/i, 'tooLong'],
] as const;

/** What `await_server` in prelude.sh says. */
const WAITING = '[waiting]';
const PRELUDE = loadScript(import.meta.url, 'prelude.sh');

/** A Sandbox, which is started if need be, or a RunningSandbox, which never is. */
export type Runner = Pick<Sandbox, 'workspace' | 'run'>;
export type Script = (...args: string[]) => Command;

/** Values arrive as arguments, never as part of the script. Messages are in English, since some are matched. */
export function script(file: string): Script {
  const text = `${PRELUDE}\n${loadScript(import.meta.url, file)}`;
  return (...args) => ({ argv: ['sh', '-c', text, 'sh', ...args], env: { LANGUAGE: 'en', LC_MESSAGES: 'C' } });
}

const HOME = script('home.sh');

/** Absolute, and so never taken for an option. A relative path counts from the workspace, and `~` is the home folder. */
export async function locate(sandbox: Runner, path: string): Promise<string> {
  if (path.split('/').some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)) {
    throw new SandtermError('INVALID_REQUEST', `A file's name can have at most ${MAX_NAME_BYTES} bytes.`);
  }
  if (!/^~(\/|$)/.test(path)) return posix.resolve(sandbox.workspace, path);
  return posix.resolve(sandbox.workspace, await ask(sandbox, HOME, '~'), `.${path.slice(1)}`);
}

/** Resolves when the script waits for a line. It never does if the script ends first. */
export function whenWaiting(process: SpawnedProcess): Promise<void> {
  return new Promise((resolve) => {
    const check = () => process.errorText().endsWith(WAITING) && resolve();
    process.channel.errors.on('data', check);
    check();
  });
}

/** All that a script said on standard error, which can end a moment after the script has. */
export async function errorsOf(process: SpawnedProcess): Promise<string> {
  await finished(process.channel.errors, { writable: false }).catch(() => {});
  return process.errorText().replace(WAITING, '');
}

/** Why a script that worked on `path` failed, from its standard error. */
export function failure(path: string, stderr: string): SandtermError {
  const [said = '', reason = '', culprit] = stderr.split(/\[refused (\w+)\](.*)/s);
  const cause = TOOLS_SAY.find(([words]) => words.test(said))?.[1] ?? reason;
  const refusal = Object.hasOwn(REFUSALS, cause) && REFUSALS[cause];
  if (refusal) return new SandtermError(refusal[0], `${culprit || path} ${refusal[1]}`);
  const quoted = stderr.trim().slice(-MAX_QUOTED_CHARS) || 'it gave no reason';
  return new SandtermError('SANDBOX_UNAVAILABLE', `The sandbox failed on ${path}: ${quoted}`);
}

/** The output of a short script, whose first argument is the path. */
export async function ask(sandbox: Runner, command: Script, path: string, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await sandbox.run(command(path, ...args));
  if (code !== 0) throw failure(path, stderr);
  return stdout;
}

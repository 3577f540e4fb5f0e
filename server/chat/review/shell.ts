// Runs this folder's scripts in a sandbox, and explains their failures.
import { SandtermError } from '../../protocol/errors.ts';
import { errorsOf } from '../../sandbox/files/script.ts';
import type { RunningSandbox } from '../../sandbox/running.ts';
import { loadScript } from '../../sandbox/scripts.ts';

/** A first snapshot reads every file. No message waits that long. */
const TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
const MAX_QUOTED_CHARS = 300;

/** One character for each byte, since a file's name need not be UTF-8. */
export type Bytes = string;
export const toBytes = (text: string): Bytes => Buffer.from(text).toString('latin1');
export const toText = (bytes: Bytes): string => Buffer.from(bytes, 'latin1').toString();

const REFUSALS = {
  noGit: ['UNSUPPORTED', 'The sandbox has no git, which keeps the snapshots.'],
  noHome: ['UNSUPPORTED', 'The sandbox has no home folder to keep snapshots in.'],
  home: ['UNSUPPORTED', "The chat's folder is the home folder or holds it. Choose a project's folder to get undo."],
  store: ['UNSUPPORTED', "The chat's folder holds the snapshots themselves. Choose a project's folder to get undo."],
  noFolder: ['INVALID_CWD', 'The folder in which the chat ran no longer exists.'],
  tooMany: ['TOO_LARGE', 'The folder has too many files for a snapshot. List those that need none in a .gitignore.'],
  tooMuch: ['TOO_LARGE', 'The folder has too much data for a snapshot. List what needs none in a .gitignore.'],
  noRoom: ['DISK_FULL', "The sandbox's disk is too full. Delete something first."],
  pruned: ['NOT_FOUND', 'The snapshots of these changes are no longer in the sandbox.'],
} as const;

export const refusal = (reason: keyof typeof REFUSALS) => new SandtermError(REFUSALS[reason][0], REFUSALS[reason][1]);

export class GitFailure extends SandtermError {
  constructor(said: string) {
    super('SANDBOX_UNAVAILABLE', `git failed: ${said.trim().slice(-MAX_QUOTED_CHARS) || 'it gave no reason'}`);
  }
}

function explain(stderr: string): SandtermError {
  if (/No space left on device|quota exceeded|Out of diskspace/i.test(stderr)) return refusal('noRoom');
  const reason = /\[refused (\w+)\]$/.exec(stderr)?.[1] ?? '';
  return Object.hasOwn(REFUSALS, reason) ? refusal(reason as keyof typeof REFUSALS) : new GitFailure(stderr);
}

const PRELUDE = loadScript(import.meta.url, 'store.sh');
export const storeScript = (file: string) => `${PRELUDE}\n${loadScript(import.meta.url, file)}`;

export async function runScript(sandbox: RunningSandbox, script: string, args: string[], input: Bytes): Promise<Bytes> {
  const process = await sandbox.spawn({ argv: ['sh', '-c', script, 'sh', ...args], cwd: '/', hasNoInput: !input });
  const timer = setTimeout(() => void process.end(refusal('tooMany')), TIMEOUT_MS);
  try {
    if (input) process.input.on('error', () => {}).write(Buffer.from(input, 'latin1'));
    let output = '';
    for await (const chunk of process.output) {
      output += chunk.toString('latin1');
      if (output.length > MAX_OUTPUT_BYTES) throw refusal('tooMany');
    }
    const { code, cause } = await process.ended;
    if (code !== 0) throw cause ?? explain(await errorsOf(process));
    return output;
  } catch (error) {
    // It must be gone before the next script has the store.
    await process.end();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

// Streams a file out of the sandbox, or a folder as a .tar.gz.
import { posix } from 'node:path';
import { SandtermError } from '../../protocol/errors.ts';
import type { Sandbox } from '../sandbox.ts';
import { ask, errorsOf, failure, locate, script, whenWaiting } from './script.ts';

const INSPECT = script('inspect.sh');
const READ = script('read.sh');
/** GNU tar then exits with 1, though the archive is sound. */
const CHANGED_MEANWHILE = /changed as we read it|removed before we read it/;

export interface Download {
  path: string;
  /** To save it under. */
  name: string;
  isFolder: boolean;
  /** Unknown for a folder, and for a file that claims to be empty, as those in /proc do. */
  bytes?: number;
}

/** Refuses what could not be downloaded whole. */
export async function inspect(sandbox: Sandbox, given: string): Promise<Download> {
  const path = await locate(sandbox, given);
  const size = await ask(sandbox, INSPECT, path);
  const name = posix.basename(path) || 'sandbox';
  if (!size) return { path, name: `${name}.tar.gz`, isFolder: true };
  return { path, name, isFolder: false, bytes: Number(/^\d{1,15}$/m.exec(size)?.[0]) || undefined };
}

/** Throws in place of ending if the content is not whole. A file that grows meanwhile is cut at `bytes`. */
export async function* read(sandbox: Sandbox, { path, isFolder, bytes }: Omit<Download, 'name'>, signal: AbortSignal) {
  const process = await sandbox.spawn(READ(path, isFolder ? 'folder' : 'file'));
  void whenWaiting(process).then(() => process.input.write('\n'));
  const end = () => {
    // First, since unread output would hold up the exec that ends it.
    process.channel.close();
    void process.end();
  };
  signal.addEventListener('abort', end);
  try {
    signal.throwIfAborted();
    let left = bytes ?? Number.POSITIVE_INFINITY;
    for await (const chunk of process.output as AsyncIterable<Buffer>) {
      yield chunk.subarray(0, left);
      left -= chunk.length;
      if (left <= 0) return;
    }
    const { code, cause } = await process.ended;
    signal.throwIfAborted();
    if (cause) throw cause;
    const said = await errorsOf(process);
    if (code !== 0 && !(code === 1 && CHANGED_MEANWHILE.test(said))) throw failure(path, said);
    if (bytes) throw new SandtermError('CONFLICT', `${path} shrank while it was read.`);
  } finally {
    signal.removeEventListener('abort', end);
    end();
  }
}

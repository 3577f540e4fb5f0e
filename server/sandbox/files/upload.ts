// Streams a file into the sandbox. It gets its name only once it is whole.
import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import type { IfExists } from '../../protocol/files.ts';
import { keepTail } from '../run.ts';
import type { Sandbox } from '../sandbox.ts';
import { ask, errorsOf, failure, locate, MAX_NAME_BYTES, script, whenWaiting } from './script.ts';

const UPLOAD = script('upload.sh');
const FOLDER = script('folder.sh');
const EXTENSION = /(?<=.)(\.tar)?\.[^.]{1,32}$/s;
/** For the -2 that makes a name free, up to -99999. */
const COUNT_BYTES = 6;

export interface Upload {
  path: string;
  bytes: number;
  ifExists: IfExists;
  /** With `replace`: refuses unless the old file has one of these versions just before the rename. */
  ifVersionIn?: string[];
  body: Readable;
}

/** What goes before and after the count in a free name. A long name is shortened to make room for it. */
function aroundCount(name: string, extension = EXTENSION.exec(name)?.[0] ?? ''): [stem: string, extension: string] {
  const stem = name.slice(0, name.length - extension.length);
  const room = new Uint8Array(MAX_NAME_BYTES - COUNT_BYTES - Buffer.byteLength(extension));
  return [stem.slice(0, new TextEncoder().encodeInto(stem, room).read), extension];
}

/** Resolves with the folder's absolute path. With `replace`, a folder that is there is kept as it is. */
export async function makeFolder(sandbox: Sandbox, given: string, ifExists: IfExists): Promise<string> {
  const path = await locate(sandbox, given);
  const { dir: folder, base: name } = posix.parse(path);
  const [stem] = aroundCount(name, '');
  return posix.join(folder, await ask(sandbox, FOLDER, path, folder, name, stem, ifExists));
}

/** Resolves with the file's absolute path. What is left of `body` after a refusal is not read. */
export async function upload(
  sandbox: Sandbox,
  { bytes, ifExists, ifVersionIn = [], body, ...given }: Upload,
  signal: AbortSignal,
) {
  const path = await locate(sandbox, given.path);
  const { dir: folder, base: name } = posix.parse(path);
  const partId = randomBytes(8).toString('hex');
  const process = await sandbox.spawn(
    UPLOAD(folder, name, ...aroundCount(name), String(bytes), ifExists, partId, ifVersionIn.join()),
  );
  const savedName = keepTail(process.output.resume());

  const giveUp = () => {
    body.unpipe(process.input);
    void process.end();
  };
  body.pipe(process.input, { end: false });
  if (signal.aborted) giveUp();
  signal.addEventListener('abort', giveUp);
  // The last moment to give up: every byte is there, and the old file still is too.
  void whenWaiting(process).then(() => {
    if (signal.aborted) return;
    signal.removeEventListener('abort', giveUp);
    process.input.write('\n');
  });
  const { code, cause } = await process.ended;
  signal.removeEventListener('abort', giveUp);
  body.unpipe(process.input);

  if (code === 0) return posix.join(folder, savedName());
  signal.throwIfAborted();
  throw cause ?? failure(path, await errorsOf(process));
}

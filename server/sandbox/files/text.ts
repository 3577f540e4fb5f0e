// Reads a text file whole, and saves an edit of it unless it has changed since.

import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { SandtermError } from '../../protocol/errors.ts';
import { MAX_TEXT_BYTES, type TextEdit, type TextFile } from '../../protocol/files.ts';
import { KeyedQueues } from '../../queues.ts';
import type { Sandbox } from '../sandbox.ts';
import { read } from './download.ts';
import { ask, locate, script } from './script.ts';
import { upload } from './upload.ts';

const TARGET = script('target.sh');
const LIMIT = `${MAX_TEXT_BYTES / 2 ** 20} MiB`;

/** As `version_of` in prelude.sh. */
const versionOf = (content: Buffer) => createHash('sha256').update(content).digest('hex');

export async function readText(sandbox: Sandbox, given: string, signal: AbortSignal): Promise<TextFile> {
  const path = await locate(sandbox, given);
  await ask(sandbox, TARGET, path, 'read');
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of read(sandbox, { path, isFolder: false }, signal)) {
    bytes += chunk.length;
    if (bytes > MAX_TEXT_BYTES) throw new SandtermError('TOO_LARGE', `${path} is over the editor's limit of ${LIMIT}.`);
    chunks.push(chunk);
  }
  const content = Buffer.concat(chunks);
  if (content.includes(0) || !isUtf8(content)) throw new SandtermError('INVALID_REQUEST', `${path} is not UTF-8 text.`);
  return { path, text: content.toString(), version: versionOf(content) };
}

/** A sandbox's saves take turns, or two could both find the file unchanged. */
const saves = new KeyedQueues<Sandbox>();

export function saveText(sandbox: Sandbox, edit: TextEdit, signal: AbortSignal) {
  return saves.add(sandbox, () => save(sandbox, edit, signal));
}

async function save(sandbox: Sandbox, { text, version: from, ...given }: TextEdit, signal: AbortSignal) {
  signal.throwIfAborted();
  const content = Buffer.from(text);
  if (content.length > MAX_TEXT_BYTES) {
    throw new SandtermError('TOO_LARGE', `The text is over the editor's limit of ${LIMIT}.`);
  }
  const target = await ask(sandbox, TARGET, await locate(sandbox, given.path), 'write');
  const version = versionOf(content);
  // The new version passes too, so that a save whose answer was lost can be sent again.
  const ifVersionIn = from ? [from, version] : [];
  const body = Readable.from([content]);
  const path = await upload(
    sandbox,
    { path: target, bytes: content.length, ifExists: 'replace', ifVersionIn, body },
    signal,
  );
  return { path, version };
}

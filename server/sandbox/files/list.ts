// What a folder in the sandbox holds.
import { constants } from 'node:fs';
import type { FileEntry, FolderListing } from '../../protocol/files.ts';
import { ask, locate, type Runner, script } from './script.ts';

const MAX_ENTRIES = 10_000;
/** Room for that many entries with the longest names. */
const MAX_LISTING_BYTES = 4 * 1024 * 1024;

const LIST = script('list.sh');
const RECORD = /([\da-f]{1,8}) (\d{1,20}) (-?\d{1,20}) \.\/([^/]+)\/\n/gy;

const TYPES: Record<number, FileEntry['type']> = { [constants.S_IFREG]: 'file', [constants.S_IFDIR]: 'folder' };
const byName = new Intl.Collator('en', { numeric: true }).compare;

export async function listFolder(sandbox: Runner, given: string): Promise<FolderListing> {
  const path = await locate(sandbox, given);
  const output = await ask(sandbox, LIST, path, String(MAX_LISTING_BYTES));
  const found = new Map<string, FileEntry>();
  let truncated = Buffer.byteLength(output) >= MAX_LISTING_BYTES;
  for (const [, mode = '', bytes, seconds, name = ''] of output.matchAll(RECORD)) {
    if (found.size === MAX_ENTRIES && !found.has(name)) {
      truncated = true;
      continue;
    }
    const kind = Number.parseInt(mode, 16) & constants.S_IFMT;
    const link = found.get(name)?.link ?? kind === constants.S_IFLNK;
    const type = TYPES[kind] ?? 'other';
    found.set(name, { name, type, link, bytes: Number(bytes), modifiedAt: Number(seconds) * 1000 });
  }
  const entries = [...found.values()].sort(
    (a, b) => Number(b.type === 'folder') - Number(a.type === 'folder') || byName(a.name, b.name),
  );
  return { path, entries, truncated };
}

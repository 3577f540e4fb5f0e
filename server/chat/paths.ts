// The files and folders below a folder, and those of them that best match what was typed after `@`.
import { fold } from '../protocol/search-words.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { loadScript } from '../sandbox/scripts.ts';

const MAX_LISTING_BYTES = 8 * 1024 * 1024;
const MAX_PATHS = 200_000;
const MAX_PATH_CHARS = 512;
const MAX_MATCHES = 50;
/** Half-typed text could not be told from such a name, nor a mention's end. */
const UNMENTIONABLE = /[\p{Cc}"]/u;

const LIST = loadScript(import.meta.url, 'list-paths.sh');

export interface Listing {
  /** A folder's path ends in a slash. */
  entries: { path: string; folded: string }[];
  isPartial: boolean;
}

export async function listPaths(sandbox: Sandbox, cwd: string): Promise<Listing> {
  const { stdout } = await sandbox.run({ argv: ['sh', '-c', LIST, 'sh', `${MAX_LISTING_BYTES}`], cwd });
  const paths = new Set<string>();
  for (const line of stdout.split('\0', MAX_PATHS + 1).slice(0, -1)) {
    if (paths.size >= MAX_PATHS) break;
    if (line.length > MAX_PATH_CHARS || UNMENTIONABLE.test(line)) continue;
    for (let path = line.replace(/^\.\//, ''); path && !paths.has(path); path = path.slice(0, nameStart(path))) {
      paths.add(path);
    }
  }
  const isPartial = paths.size >= MAX_PATHS || Buffer.byteLength(stdout) >= MAX_LISTING_BYTES;
  return { entries: Array.from(paths, (path) => ({ path, folded: fold(path) })), isPartial };
}

const nameStart = (path: string) => (path.length < 2 ? 0 : path.lastIndexOf('/', path.length - 2) + 1);

function hasInOrder(text: string, letters: string): boolean {
  let at = 0;
  for (let index = 0; index < letters.length; index++) {
    at = text.indexOf(letters[index] as string, at) + 1;
    if (!at) return false;
  }
  return true;
}

/** From 0, the best, to 4. */
function rankOf(path: string, typed: string): number | undefined {
  const at = path.lastIndexOf(typed);
  if (at === -1) return hasInOrder(path, typed) ? 4 : undefined;
  const name = nameStart(path);
  if (name <= typed.length && path.startsWith(typed)) return 0;
  if (path.startsWith(typed, name)) return 1;
  return at + typed.length > name && typed ? 2 : 3;
}

/** What a shell would complete comes first, then matches in the name, in the path, and of scattered letters. */
export function bestPaths({ entries }: Listing, query: string): string[] {
  const typed = fold(query).replace(/^\.\//, '');
  const best: { path: string; cost: number }[] = [];
  for (const { path, folded } of entries) {
    const rank = folded === typed && path.endsWith('/') ? undefined : rankOf(folded, typed);
    if (rank === undefined) continue;
    // The contents of a folder go by the alphabet, with hidden files last. Elsewhere the shortest path wins.
    const cost = rank ? rank * MAX_PATH_CHARS + path.length : Number(path[nameStart(path)] === '.');
    const isBefore = (other?: (typeof best)[number]) =>
      !other || cost < other.cost || (cost === other.cost && path < other.path);
    if (!isBefore(best[MAX_MATCHES - 1])) continue;
    best.splice(best.filter((other) => !isBefore(other)).length, 0, { path, cost });
    best.splice(MAX_MATCHES);
  }
  return best.map(({ path }) => path);
}

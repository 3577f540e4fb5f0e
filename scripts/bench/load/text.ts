// Text to fill terminals and chats with: this project's own source, which compresses as real output does.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const SOURCES = join(import.meta.dirname, '../../../server');
/** A prime, so that excerpts begin at different places. */
const STRIDE_CHARS = 104_729;

/** One line of ASCII, with single spaces. */
export const TEXT = readdirSync(SOURCES, { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.ts'))
  .sort()
  .map((path) => readFileSync(join(SOURCES, path), 'utf8'))
  .join(' ')
  .replace(/[^!-~]+/g, ' ');

const startOf = (index: number) => (index * STRIDE_CHARS) % TEXT.length;

export function excerpt(index: number, chars: number): string {
  const start = Math.min(startOf(index), TEXT.length - chars);
  return TEXT.slice(start, start + chars);
}

/** Prints full lines of the sandbox's file `text`, with some words in colour. */
export const printLines = (index: number, lines: number, cols: number): string =>
  `cat text text text text | tail -c +${startOf(index) + 1} | head -c ${lines * (cols - 1)} | fold -w ${cols - 1} | ` +
  `LC_ALL=C grep --color=always -F -e return -e import -e ''`;

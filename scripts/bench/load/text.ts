// Text to fill terminals and chats with: this project's own source, which compresses as real output does.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SCROLLBACK } from '../terminals/client.ts';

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

export function excerpt(index: number, chars: number): string {
  const start = Math.min((index * STRIDE_CHARS) % TEXT.length, TEXT.length - chars);
  return TEXT.slice(start, start + chars);
}

/** Fills the screen and the scrollback from the sandbox's file `text`, with some words in colour. Its pid picks the part. */
export const FILL_SCRIPT = `
  set -- $(stty size); width=$(($2 - 1))
  { tail -c +$(($$ * ${STRIDE_CHARS} % ${TEXT.length} + 1)) text; cat text text; } | head -c $((($1 + ${SCROLLBACK}) * width)) |
    fold -b -w $width | LC_ALL=C grep --color=always -E 'return|import|$'`;

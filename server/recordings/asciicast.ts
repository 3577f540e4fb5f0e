// The lines of asciicast version 2: https://docs.asciinema.org/manual/asciicast/v2/
import type { Size } from '../protocol/terminal.ts';

export const NO_BYTES: Buffer = Buffer.alloc(0);

const line = (value: unknown) => Buffer.from(`${JSON.stringify(value)}\n`);

export const headerLine = ({ cols, rows }: Size, startedAt: number, title: string): Buffer =>
  line({ version: 2, width: cols, height: rows, timestamp: Math.floor(startedAt / 1000), title });

export const outputLine = (atMs: number, text: string): Buffer => line([atMs / 1000, 'o', text]);
export const resizeLine = (atMs: number, { cols, rows }: Size): Buffer => line([atMs / 1000, 'r', `${cols}x${rows}`]);
export const markerLine = (atMs: number, label: string): Buffer => line([atMs / 1000, 'm', label]);

/** The start of a UTF-8 character that `bytes` end in the middle of. `before` is the same for the chunk before. */
export function cutCharacter(bytes: Buffer, before = NO_BYTES): Buffer {
  const all = bytes.length < 3 && before.length > 0 ? Buffer.concat([before, bytes]) : bytes;
  for (let have = 1; have <= 3; have++) {
    const byte = all[all.length - have] ?? 0;
    if (byte < 0x80) break;
    if (byte < 0xc0) continue;
    const needs = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2;
    return have < needs ? Buffer.from(all.subarray(-have)) : NO_BYTES;
  }
  return NO_BYTES;
}

/** An event holds text, so a character that is cut waits for the next. Bytes that are not UTF-8 become U+FFFD. */
export function wholeCharacters(bytes: Buffer, before = NO_BYTES): string {
  const all = before.length > 0 ? Buffer.concat([before, bytes]) : bytes;
  return all.toString('utf8', 0, all.length - cutCharacter(all).length);
}

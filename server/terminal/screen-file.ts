// A file in screens/: the columns and rows as two big-endian 16-bit numbers, and then a repaint. A checkpoint puts a
// zero, the length of its position and that position as JSON in front, since no screen has zero columns.
import { z } from 'zod';
import { type Size, SizeSchema } from '../protocol/terminal.ts';
import type { Repaint } from './viewer.ts';

const PositionSchema = z.object({ program: z.string(), offset: z.int() });
const PAIR_BYTES = 4;
const TITLE = '\x1b]2;';

export interface SavedScreen extends Repaint {
  /** The place in a program's log that it stands for. */
  position?: z.infer<typeof PositionSchema>;
}

/** What a run needs to carry on from a saved screen, which itself stays in the store until it is needed. */
export interface Resumption {
  size: Size;
  offset: number;
  title: string;
}

export function resumptionOf({ size, bytes, position }: SavedScreen): Resumption {
  const repaint = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  // No cell, title or link can hold an ESC, and a half-parsed sequence comes last and has no end.
  const start = repaint.indexOf(TITLE);
  const end = start < 0 ? -1 : repaint.indexOf('\x1b\\', start);
  const title = end < 0 ? '' : repaint.toString('utf8', start + TITLE.length, end);
  return { size, offset: position?.offset ?? 0, title };
}

const pair = (a: number, b: number) => Buffer.of(a >> 8, a & 0xff, b >> 8, b & 0xff);

export function encodeScreen({ size, bytes, position }: SavedScreen): Uint8Array[] {
  const json = position && Buffer.from(JSON.stringify(position));
  return [...(json ? [pair(0, json.length), json] : []), pair(size.cols, size.rows), bytes];
}

/** Throws if the file is damaged. */
export function decodeScreen(file: Buffer): SavedScreen | undefined {
  const start = file.readUInt16BE(0) === 0 ? PAIR_BYTES + file.readUInt16BE(2) : 0;
  const position = start ? PositionSchema.parse(JSON.parse(file.toString('utf8', PAIR_BYTES, start))) : undefined;
  const size = SizeSchema.parse({ cols: file.readUInt16BE(start), rows: file.readUInt16BE(start + 2) });
  const bytes = file.subarray(start + PAIR_BYTES);
  return bytes.length > 0 ? { size, bytes, position } : undefined;
}

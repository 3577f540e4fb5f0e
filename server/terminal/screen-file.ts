// A file in screens/: the columns and rows as two big-endian 16-bit numbers, and then a repaint. A checkpoint puts a
// zero, the length of its position and that position as JSON in front, since no screen has zero columns.
// That of a terminal which sleeps is gzipped, and no screen has as many columns as gzip's first two bytes would say.
import { promisify } from 'node:util';
import { constants, gunzip, gzip } from 'node:zlib';
import { z } from 'zod';
import { type Size, SizeSchema } from '../protocol/terminal.ts';
import { takesInertOutput } from './inert-output.ts';
import type { Repaint } from './viewer.ts';

const PositionSchema = z.object({ program: z.string(), offset: z.int() });
const PAIR_BYTES = 4;
const GZIP_MAGIC = 0x1f8b;
/** Each chunk is a trip to the thread pool, which a viewer waits for. */
const INFLATED_CHUNK_BYTES = 512 * 1024;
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
  takesInertOutput: boolean;
}

export function resumptionOf({ size, bytes, position }: SavedScreen): Resumption {
  const repaint = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  // No cell, title or link can hold an ESC, and a half-parsed sequence comes last and has no end.
  const start = repaint.indexOf(TITLE);
  const end = start < 0 ? -1 : repaint.indexOf('\x1b\\', start);
  const title = end < 0 ? '' : repaint.toString('utf8', start + TITLE.length, end);
  return { size, offset: position?.offset ?? 0, title, takesInertOutput: takesInertOutput(bytes) };
}

const pair = (a: number, b: number) => Buffer.of(a >> 8, a & 0xff, b >> 8, b & 0xff);

export function encodeScreen({ size, bytes, position }: SavedScreen): Uint8Array[] {
  const json = position && Buffer.from(JSON.stringify(position));
  return [...(json ? [pair(0, json.length), json] : []), pair(size.cols, size.rows), bytes];
}

const isCompressed = (file: Buffer) => file.readUInt16BE(0) === GZIP_MAGIC;

/** Undefined if it is compressed already. */
export const compressScreen = async (file: Buffer): Promise<Buffer | undefined> =>
  isCompressed(file) ? undefined : promisify(gzip)(file, { level: constants.Z_BEST_SPEED });

/** Rejects if the file is damaged. */
export async function decodeScreen(stored: Buffer): Promise<SavedScreen | undefined> {
  const file = isCompressed(stored) ? await promisify(gunzip)(stored, { chunkSize: INFLATED_CHUNK_BYTES }) : stored;
  const start = file.readUInt16BE(0) === 0 ? PAIR_BYTES + file.readUInt16BE(2) : 0;
  const position = start ? PositionSchema.parse(JSON.parse(file.toString('utf8', PAIR_BYTES, start))) : undefined;
  const size = SizeSchema.parse({ cols: file.readUInt16BE(start), rows: file.readUInt16BE(start + 2) });
  const bytes = file.subarray(start + PAIR_BYTES);
  return bytes.length > 0 ? { size, bytes, position } : undefined;
}

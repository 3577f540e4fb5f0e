// A program's output and resizes, in order. A byte of output takes one offset, and so does a resize.
import { PIECE_BYTES } from './mux.ts';
import type { Size } from './protocol.ts';

export type Entry = { offset: number; bytes: Buffer; size?: undefined } | { offset: number; size: Size };

/** So large that malloc maps each block apart, and gives it back to the system when it is freed. */
const BLOCK_BYTES = 256 * 1024;

const endOf = (entry: Entry) => entry.offset + (entry.size ? 1 : entry.bytes.length);

export class Log {
  /** The oldest offset that is kept. */
  start = 0;
  end = 0;
  /** The size that held at `start`. */
  startSize?: Size;
  private readonly entries: Entry[] = [];
  /** Small reads are gathered here, so that a flood leaves in large pieces. */
  private block?: Buffer;
  private used = 0;

  /** Copies `bytes`. */
  append(bytes: Uint8Array): void {
    for (let rest = bytes; rest.length > 0; ) {
      if (!this.block || this.used === BLOCK_BYTES) [this.block, this.used] = [Buffer.allocUnsafeSlow(BLOCK_BYTES), 0];
      const part = rest.subarray(0, BLOCK_BYTES - this.used);
      const last = this.entries.at(-1);
      const grown = last && !last.size && last.bytes.buffer === this.block.buffer ? last : undefined;
      this.block.set(part, this.used);
      const added = this.block.subarray(grown?.bytes.byteOffset ?? this.used, this.used + part.length);
      if (grown) grown.bytes = added;
      else this.entries.push({ offset: this.end, bytes: added });
      this.used += part.length;
      this.end += part.length;
      rest = rest.subarray(part.length);
    }
  }

  resize(size: Size): void {
    this.entries.push({ offset: this.end++, size });
  }

  /** What begins at an offset that is kept, up to one piece. */
  at(offset: number): Entry | undefined {
    const entry = offset < this.end ? this.entries.findLast((each) => each.offset <= offset) : undefined;
    if (!entry || entry.size) return entry;
    return { offset, bytes: entry.bytes.subarray(offset - entry.offset).subarray(0, PIECE_BYTES) };
  }

  /** Forgets what comes before `offset`. */
  trim(offset: number): void {
    this.start = Math.max(this.start, Math.min(offset, this.end));
    while (this.entries[0] && endOf(this.entries[0]) <= this.start) {
      this.startSize = this.entries.shift()?.size ?? this.startSize;
    }
  }
}

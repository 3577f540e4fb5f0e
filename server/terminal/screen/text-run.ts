// Holds back a flood of text, and forgets the lines of it that would scroll away unseen.
import { lastingRenditions } from './renditions.ts';
import { TextScanner } from './text-scanner.ts';

const LF = 0x0a;
const CR = 0x0d;
/** Aborts a sequence that an earlier parse of the run's end was cut in. */
const CANCEL = '\x18';
/** Holds a default scrollback of 370-byte lines with room to spare, and is parsed in about 40 ms. */
const CAPACITY_BYTES = 1024 * 1024;
/** Most runs are shorter, and V8 collects its whole heap after every 64 MB of buffers. */
const FIRST_BYTES = 128 * 1024;
/** With less room than this after trimming, the search for line ends would cost more than it saves. */
const MIN_FREE_BYTES = CAPACITY_BYTES / 4;

export class TextRun {
  #bytes = Buffer.allocUnsafeSlow(FIRST_BYTES);
  readonly #scanner = new TextScanner();
  readonly #lines: number;
  #length = 0;

  /** After `lines` line feeds, nothing that came before may be left on the screen or in the scrollback. */
  constructor(lines: number) {
    this.#lines = lines;
  }

  /** Whether it replaces everything that came before it. */
  get isLong(): boolean {
    return this.#startOfLast(this.#lines) >= 0;
  }

  /** Returns how many bytes it took: none where the text ends, or when the lines are too long to skip any. */
  append(bytes: Buffer): number {
    if (this.#length === CAPACITY_BYTES) {
      const kept = this.shortened();
      if (CAPACITY_BYTES - kept.length < MIN_FREE_BYTES) return 0;
      this.#length = kept.copy(this.#bytes);
    }
    const taken = this.#scanner.accept(bytes.subarray(0, CAPACITY_BYTES - this.#length));
    if (this.#length + taken > this.#bytes.length) this.#bytes = Buffer.concat([this.#bytes], CAPACITY_BYTES);
    this.#length += bytes.copy(this.#bytes, this.#length, 0, taken);
    return taken;
  }

  /** Its last lines, after what the rest did to the pen. By default, that has the same effect as the whole run. */
  shortened(lines = this.#lines): Buffer {
    const start = this.#startOfLast(lines);
    if (start < 0) return this.#bytes.subarray(0, this.#length);
    const pen = lastingRenditions(this.#bytes.subarray(0, start));
    return Buffer.concat([Buffer.from(CANCEL + pen), this.#bytes.subarray(start, this.#length)]);
  }

  /** The last carriage return with `lines` line feeds behind it, which makes the column known; or -1. */
  #startOfLast(lines: number): number {
    const bytes = this.#bytes;
    let index = this.#length;
    for (let missing = lines; missing > 0; ) {
      if (--index < 0) return -1;
      if (bytes[index] === LF) missing--;
    }
    return bytes.lastIndexOf(CR, index);
  }
}

// Holds back a flood of plain text, and forgets the lines of it that would scroll away unseen.

const LF = 0x0a;
const CR = 0x0d;
/** ESC, shift out and shift in: the single bytes with an effect that outlasts scrolling. */
const LASTING_CONTROLS = [0x1b, 0x0e, 0x0f];
/** Begins the UTF-8 of the C1 controls, U+0080 to U+009F, and of some printable characters. */
const C1_LEAD = 0xc2;
/** Holds a default scrollback of 180-column lines with room to spare, and is parsed in about 20 ms. */
const CAPACITY_BYTES = 512 * 1024;
/** With less room than this after trimming, the search for line ends would cost more than it saves. */
const MIN_FREE_BYTES = CAPACITY_BYTES / 4;

/** The length of the start of `bytes` that is only text and cursor motion. `previous` is the byte before it. */
export function plainLength(bytes: Buffer, previous: number | undefined): number {
  const endsC1 = (index: number) => ((bytes[index] ?? 0) & 0xe0) === 0x80;
  if (previous === C1_LEAD && endsC1(0)) return 0;
  let plain = bytes;
  for (const control of LASTING_CONTROLS) {
    const index = plain.indexOf(control);
    if (index >= 0) plain = plain.subarray(0, index);
  }
  const lead = plain.indexOf(C1_LEAD);
  if (lead >= 0) {
    for (let index = lead; index < plain.length; index++) {
      if (plain[index] === C1_LEAD && endsC1(index + 1)) return index;
    }
  }
  return plain.length;
}

export class PlainRun {
  readonly #bytes = Buffer.allocUnsafeSlow(CAPACITY_BYTES);
  readonly #lines: number;
  #length = 0;

  /** After `lines` line feeds, nothing that came before may be left on the screen or in the scrollback. */
  constructor(lines: number) {
    this.#lines = lines;
  }

  /** Returns how many bytes it took: none when the lines are too long to skip any. */
  append(bytes: Buffer): number {
    if (this.#length === CAPACITY_BYTES) {
      const kept = this.needed();
      if (CAPACITY_BYTES - kept.length < MIN_FREE_BYTES) return 0;
      this.#length = kept.copy(this.#bytes);
    }
    const taken = bytes.copy(this.#bytes, this.#length);
    this.#length += taken;
    return taken;
  }

  /** The bytes that have the same effect as the whole run. */
  needed(): Buffer {
    return this.tail(this.#lines) ?? this.#bytes.subarray(0, this.#length);
  }

  /** The shortest end with `lines` line feeds that starts at a carriage return, which makes the column known. */
  tail(lines = this.#lines): Buffer | undefined {
    const bytes = this.#bytes;
    let index = this.#length;
    for (let missing = lines; missing > 0; ) {
      if (--index < 0) return undefined;
      if (bytes[index] === LF) missing--;
    }
    const start = bytes.lastIndexOf(CR, index);
    return start < 0 ? undefined : bytes.subarray(start, this.#length);
  }
}

// Finds how much of a stream is only lines of text: nothing that outlasts scrolling, but for the pen.

const [TEXT, AFTER_C1_LEAD, AFTER_ESC, IN_PARAMETERS, REFUSED] = [0, 1, 2, 3, 4];
const ESC = 0x1b;
/** Shift out and shift in. */
const SHIFTS = [0x0e, 0x0f];
/** Begins the UTF-8 of the C1 controls, U+0080 to U+009F, and of some printable characters. */
const C1_LEAD = 0xc2;
const NOT_PLAIN = [ESC, C1_LEAD, ...SHIFTS];

/** Only two sequences pass: SGR, and the erase in line that grep and compilers put behind each one. */
function step(state: number, byte: number): number {
  const character = String.fromCharCode(byte);
  if (state === AFTER_ESC) return character === '[' ? IN_PARAMETERS : REFUSED;
  if (state === IN_PARAMETERS) return /[\d;:]/.test(character) ? state : /[mK]/.test(character) ? TEXT : REFUSED;
  if (SHIFTS.includes(byte) || (state === AFTER_C1_LEAD && (byte & 0xe0) === 0x80)) return REFUSED;
  return byte === ESC ? AFTER_ESC : byte === C1_LEAD ? AFTER_C1_LEAD : TEXT;
}

const STEPS = Uint8Array.from({ length: REFUSED << 8 }, (_, index) => step(index >> 8, index & 0xff));

/** It must start between two characters, and outside any sequence. */
export class TextScanner {
  #state: number = TEXT;

  /** The length of the start of `bytes` that is text. That may end within a sequence, which the next bytes continue. */
  accept(bytes: Buffer): number {
    let state = this.#state;
    if (state === TEXT && !NOT_PLAIN.some((byte) => bytes.includes(byte))) return bytes.length;
    let length = 0;
    for (; length < bytes.length; length++) {
      const next = STEPS[(state << 8) | (bytes[length] as number)] as number;
      if (next === REFUSED) break;
      state = next;
    }
    this.#state = state;
    return length;
  }
}

// While someone types, floods in other terminals give way. At full speed one takes every core that the engine and
// the server can find, and each echo then waits its turn.

/** Longer than the gap between two keys of a word. */
const TYPING_LASTS_MS = 250;
/** 3 MB/s, or 37,000 full lines a second: only a flood is ever held to it. */
const GIVING_WAY_BYTES_PER_MS = 3000;
/** A screen's redraw passes at once, and a timer is worth setting. */
const BURST_MS = 4;
/** Ctrl-C, Ctrl-Z and Ctrl-\. What the engine still holds after one stands before the prompt, and must drain at once. */
const INTERRUPTS = [0x03, 0x1a, 0x1c];
const DRAIN_MS = 1000;

/** The newest keystroke on the whole server. */
export interface LastKey {
  at: number;
  by?: Pacer;
}

export class Pacer {
  private drainsUntil = 0;
  /** When the output so far would have finished, at the lower speed. */
  private dueAt = 0;

  constructor(private readonly lastKey: LastKey) {}

  noteInput(bytes: Uint8Array, now = performance.now()): void {
    this.lastKey.at = now;
    this.lastKey.by = this;
    if (INTERRUPTS.some((byte) => bytes.includes(byte))) this.drainsUntil = now + DRAIN_MS;
  }

  /** How long to wait before reading on. */
  delayAfter(bytes: number, now = performance.now()): number {
    const { at, by = this } = this.lastKey;
    if (by === this || now - at > TYPING_LASTS_MS || now < this.drainsUntil) return 0;
    this.dueAt = Math.max(this.dueAt, now) + bytes / GIVING_WAY_BYTES_PER_MS;
    return this.dueAt - now > BURST_MS ? this.dueAt - now : 0;
  }
}

// While someone types, floods in other terminals give way. At full speed one takes every core that the engine and
// the server can find, and each echo then waits its turn.
import type { Readable } from 'node:stream';

/** Longer than the gap between two keys of a word. */
const TYPING_LASTS_MS = 250;
/** 3 MB/s, or 37,000 full lines a second, for all of a user's floods together: only a flood is ever held to it. */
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

/** Shared by one user's terminals. */
export interface Floods {
  /** How many are giving way just now. */
  waiting: number;
}

export class Pacer {
  private drainsUntil = 0;
  /** When the output so far would have finished, at the lower speed. */
  private dueAt = 0;
  /** Set while it gives way. */
  private resume?: () => void;

  constructor(
    private readonly lastKey: LastKey,
    private readonly floods: Floods = { waiting: 0 },
  ) {}

  noteInput(bytes: Uint8Array, now = performance.now()): void {
    this.lastKey.at = now;
    this.lastKey.by = this;
    if (INTERRUPTS.some((byte) => bytes.includes(byte))) this.drainsUntil = now + DRAIN_MS;
    this.dueAt = 0;
    this.resume?.();
  }

  /** Pauses `output` for as long as it should give way after `bytes` more. */
  pace(output: Pick<Readable, 'pause' | 'resume'>, bytes: number): void {
    const delayMs = this.resume ? 0 : this.delayAfter(bytes);
    if (delayMs === 0) return;
    output.pause();
    this.floods.waiting++;
    this.resume = () => {
      this.resume = undefined;
      clearTimeout(timer);
      this.floods.waiting--;
      output.resume();
    };
    const timer = setTimeout(this.resume, delayMs);
  }

  /** How long to wait before reading on. */
  delayAfter(bytes: number, now = performance.now()): number {
    const { at, by = this } = this.lastKey;
    if (by === this || now - at > TYPING_LASTS_MS || now < this.drainsUntil) return 0;
    this.dueAt = Math.max(this.dueAt, now) + (bytes * (this.floods.waiting + 1)) / GIVING_WAY_BYTES_PER_MS;
    return this.dueAt - now > BURST_MS ? this.dueAt - now : 0;
  }
}

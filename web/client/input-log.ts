// Input that the server has not confirmed yet, kept so that a new socket sends exactly what the old one lost.
import { isTyping } from '../../server/protocol/input-reports.ts';

/** Room for any paste that a program could use. */
export const MAX_UNCONFIRMED_BYTES = 16 * 1024 * 1024;
export const INPUT_FRAME_BYTES = 64 * 1024;

type Bytes = Uint8Array<ArrayBuffer>;

export class InputLog {
  private sent: Bytes[] = [];
  private unsent: Bytes[] = [];
  private size = 0;
  /** The server's count at the first byte of `sent`. */
  private confirmed = 0;
  private epoch?: string;

  get isEmpty(): boolean {
    return this.size === 0;
  }

  /** Whether it holds more than focus and mouse-motion reports, which nobody would miss. */
  get hasTyping(): boolean {
    return this.sent.some(isTyping) || this.unsent.some(isTyping);
  }

  /** False if there is no room, and then none of it is kept. */
  add(bytes: Bytes): boolean {
    if (this.size + bytes.length > MAX_UNCONFIRMED_BYTES) return false;
    this.size += bytes.length;
    for (let at = 0; at < bytes.length; at += INPUT_FRAME_BYTES) {
      this.unsent.push(bytes.subarray(at, at + INPUT_FRAME_BYTES));
    }
    return true;
  }

  /** The frames to send now. */
  take(): Bytes[] {
    const frames = this.unsent.splice(0);
    for (const frame of frames) this.sent.push(frame);
    return frames;
  }

  /** The server counts whole frames. */
  confirm(inputBytes: number): void {
    while (this.sent[0] && this.confirmed + this.sent[0].length <= inputBytes) {
      const { length } = this.sent[0];
      this.sent.shift();
      this.confirmed += length;
      this.size -= length;
    }
  }

  /** Lines up with a new socket. Returns the text given up, if the server no longer knows how much of it arrived. */
  resume(inputBytes: number, epoch: string): string {
    if (epoch === this.epoch) this.confirm(inputBytes);
    // What follows a doubtful start goes too: the second half of a command is another command.
    const lost = epoch !== this.epoch && this.sent.some(isTyping) ? this.clear() : '';
    this.unsent = [...this.sent.splice(0), ...this.unsent];
    this.confirmed = inputBytes;
    this.epoch = epoch;
    return lost;
  }

  /** Empties it, and returns what was typed. */
  clear(): string {
    const decoder = new TextDecoder();
    const frames = [...this.sent.splice(0), ...this.unsent.splice(0)].filter(isTyping);
    this.size = 0;
    return frames.map((frame) => decoder.decode(frame, { stream: true })).join('');
  }
}

// What the two terminal protocols share: size limits, close codes, and input that waits for the program.
import { PassThrough } from 'node:stream';
import { MAX_TERMINAL_FRAME_BYTES } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Peer } from '../protocol/socket.ts';

/** How long a new terminal waits for the client's size before it starts at the default one. */
export const SIZE_WAIT_MS = 300;
/** Past this, the socket is no longer read. Below it, acks and resizes get through while a paste waits. */
const INPUT_BUFFER_BYTES = 2 * 1024 * 1024;

export function checkFrameSize(data: Uint8Array): void {
  if (data.length <= MAX_TERMINAL_FRAME_BYTES) return;
  throw new SandtermError('TOO_LARGE', `The frame is too large: the limit is ${MAX_TERMINAL_FRAME_BYTES} bytes.`);
}

/** The close code that goes with a failure. The reason names the cause. */
export function closeCodeOf({ code, httpStatus }: SandtermError<string>): number {
  if (code === 'TOO_LARGE') return 1009;
  if (code === 'SERVER_STOPPED') return 1001;
  if (code === 'SANDBOX_IDLE') return 1000;
  return httpStatus < 500 && code !== 'COMMAND_NOT_FOUND' ? 1008 : 1011;
}

export class InputQueue extends PassThrough {
  private readonly paused = new Set<Peer>();

  constructor() {
    super({ writableHighWaterMark: INPUT_BUFFER_BYTES });
    this.on('drain', () => {
      for (const peer of this.paused) peer.resume();
      this.paused.clear();
    });
  }

  add(bytes: Uint8Array, from: Peer): void {
    if (this.write(bytes)) return;
    from.pause();
    this.paused.add(from);
  }

  /** Nobody will read any more, and the senders must not stay paused. */
  discard(): void {
    this.unpipe().resume();
  }
}

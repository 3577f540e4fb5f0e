// What the two terminal protocols share: size limits and close codes.
import { MAX_TERMINAL_FRAME_BYTES } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';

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

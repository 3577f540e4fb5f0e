// What sockets and sandboxes need of the server's memory budget.
import type { SandtermError } from './errors.ts';

/** Some of a user's bytes, such as one terminal's screen or one socket's backlog. */
export interface Holding {
  /** Says how much it is now. 0 gives it all back. It never refuses: ask `check` or `hasRoom` first. */
  set(bytes: number): void;
}

/** One user's part of the budget. */
export interface UserMemory {
  /** `cut` is the last resort, past the limit: it must end what holds the bytes, which then count no more. */
  hold(cut?: (cause: SandtermError) => void): Holding;
  hasRoom(bytes?: number): boolean;
  /** Throws the refusal unless there is room. */
  check(bytes?: number): void;
  refusal(): SandtermError;
}

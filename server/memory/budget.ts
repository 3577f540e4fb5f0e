// Counts the bytes that the server holds for each user, and says who must wait when they near one limit for all.
import { SandtermError } from '../protocol/errors.ts';
import { defaultMemoryLimit } from './limit.ts';

/**
 * A user may hold this many times what is still free. So one user alone gets three quarters, the heaviest is always
 * the first to be stopped, and room is left for those who hold little. Switches share their buffers the same way.
 */
const SHARE_OF_FREE = 3;
/** Of the limit. Past it, whatever can be given back cheaply should be. */
const TIGHT_SHARE = 0.5;
const PRESSURE_EVERY_MS = 1000;

/** Some of a user's bytes, such as one terminal's screen or one socket's backlog. */
export interface Holding {
  /** Says how much it is now. 0 gives it all back. It never refuses: ask `check` or `hasRoom` first. */
  set(bytes: number): void;
}

/** One user's part of the budget. */
export interface UserMemory {
  hold(): Holding;
  hasRoom(bytes?: number): boolean;
  check(bytes?: number): void;
}

const inMiB = (bytes: number) => `${Math.ceil(bytes / 2 ** 20)} MiB`;

export class MemoryBudget {
  private total = 0;
  private readonly byUser = new Map<string, number>();
  private readonly defaultLimit = defaultMemoryLimit();
  private readonly pressureListeners = new Set<() => void>();
  private pressureTimer?: NodeJS.Timeout;

  constructor(private readonly limits: { memory?: number } = {}) {}

  get limit(): number {
    return this.limits.memory ?? this.defaultLimit;
  }

  get used(): number {
    return this.total;
  }

  get isTight(): boolean {
    return this.total > this.limit * TIGHT_SHARE;
  }

  usedBy(userId: string): number {
    return this.byUser.get(userId) ?? 0;
  }

  /** Whether this user may take `bytes` more. */
  hasRoom(userId: string, bytes = 0): boolean {
    return this.usedBy(userId) + bytes <= SHARE_OF_FREE * (this.limit - this.total - bytes);
  }

  /** Throws LIMIT_REACHED unless this user may take `bytes` more. */
  check(userId: string, bytes = 0): void {
    if (!this.hasRoom(userId, bytes)) throw this.refusal(userId);
  }

  hold(userId: string): Holding {
    let held = 0;
    return {
      set: (bytes) => {
        const change = bytes - held;
        held = bytes;
        if (change) this.add(userId, change);
      },
    };
  }

  of(userId: string): UserMemory {
    return {
      hold: () => this.hold(userId),
      hasRoom: (bytes) => this.hasRoom(userId, bytes),
      check: (bytes) => this.check(userId, bytes),
    };
  }

  /** Calls `listener` when memory gets tight, and each second while it is, but never from within a `set`. Returns the way to stop. */
  onPressure(listener: () => void): () => void {
    this.pressureListeners.add(listener);
    return () => void this.pressureListeners.delete(listener);
  }

  private refusal(userId: string): SandtermError {
    const problem = `The server is short of memory, and holds ${inMiB(this.usedBy(userId))} for you.`;
    return new SandtermError('LIMIT_REACHED', `${problem} Close some terminals or connections, or try again later.`);
  }

  private add(userId: string, bytes: number): void {
    const used = this.usedBy(userId) + bytes;
    if (used) this.byUser.set(userId, used);
    else this.byUser.delete(userId);
    this.total += bytes;
    if (this.isTight) this.pressureTimer ??= setTimeout(() => this.tellPressure()).unref();
  }

  private tellPressure(): void {
    this.pressureTimer = this.isTight ? setTimeout(() => this.tellPressure(), PRESSURE_EVERY_MS).unref() : undefined;
    if (this.pressureTimer) for (const listener of this.pressureListeners) listener();
  }
}

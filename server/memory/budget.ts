// Counts the bytes that the server holds for each user, and says who must wait when they near one limit for all.
import { SandtermError } from '../protocol/errors.ts';
import type { Holding, UserMemory } from '../protocol/memory.ts';
import { Ledger } from './ledger.ts';
import { defaultMemoryLimit } from './limit.ts';

export type { Holding, UserMemory };

/**
 * A user may hold this many times what is still free. So one user alone gets three quarters, the heaviest is always
 * the first to be stopped, and room is left for those who hold little. Switches share their buffers the same way.
 */
const SHARE_OF_FREE = 3;
/** Of the limit. One who holds less than the first has room until all together hold the second. */
const [LIGHT_SHARE, OVERDRAFT_SHARE] = [0.01, 1.25];
/** Of the limit. Past it, whatever can be given back cheaply should be. */
const TIGHT_SHARE = 0.5;
const PRESSURE_EVERY_MS = 1000;

const inMiB = (bytes: number) => `${Math.ceil(bytes / 2 ** 20)} MiB`;

export class MemoryBudget {
  /** Since the server started. */
  refusals = 0;
  private readonly held = new Ledger(() => this.noteChange());
  /** What can be dropped and made again, and so is no reason to refuse anything. */
  private readonly cached = new Ledger(() => this.noteChange());
  private readonly defaultLimit = defaultMemoryLimit();
  private readonly pressureListeners = new Set<() => void>();
  private pressureTimer?: NodeJS.Timeout;
  private reclaiming?: NodeJS.Immediate;

  constructor(private readonly limits: { memory?: number } = {}) {}

  get limit(): number {
    return this.limits.memory ?? this.defaultLimit;
  }

  get used(): number {
    return this.held.total + this.cached.total;
  }

  get isTight(): boolean {
    return this.used > this.limit * TIGHT_SHARE;
  }

  usedBy(userId: string): number {
    return this.held.of(userId) + this.cached.of(userId);
  }

  /** Whether this user may take `bytes` more. */
  hasRoom(userId: string, bytes = 0): boolean {
    return this.fits(this.held.of(userId) + bytes, this.held.total + bytes);
  }

  hasRoomToCache(userId: string): boolean {
    return this.fits(this.usedBy(userId), this.used);
  }

  /** Throws LIMIT_REACHED unless this user may take `bytes` more. */
  check(userId: string, bytes = 0): void {
    if (!this.hasRoom(userId, bytes)) throw this.refusal(userId);
  }

  /** `cut` is the last resort, past the limit: it must end what holds the bytes, which then count no more. */
  hold(userId: string, cut?: (cause: SandtermError) => void): Holding {
    return this.held.hold(userId, cut && (() => cut(this.refusal(userId))));
  }

  /** Past the limit, `drop` may be called. It must let go of the bytes, which then count no more. */
  cache(userId: string, drop: () => void): Holding {
    return this.cached.hold(userId, drop);
  }

  of(userId: string): UserMemory {
    return {
      hold: (cut) => this.hold(userId, cut),
      hasRoom: (bytes) => this.hasRoom(userId, bytes),
      check: (bytes) => this.check(userId, bytes),
      refusal: () => this.refusal(userId),
    };
  }

  /** Calls `listener` when memory gets tight, and each second while it is, but never from within a `set`. Returns the way to stop. */
  onPressure(listener: () => void): () => void {
    this.pressureListeners.add(listener);
    return () => void this.pressureListeners.delete(listener);
  }

  /** It fits the 123 bytes of a close frame. */
  private refusal(userId: string): SandtermError {
    this.refusals++;
    const problem = `The server is short of memory, and holds ${inMiB(this.held.of(userId))} for you.`;
    return new SandtermError('LIMIT_REACHED', `${problem} Close some terminals or connections, or try again later.`);
  }

  private fits(own: number, total: number): boolean {
    const { limit } = this;
    return own <= SHARE_OF_FREE * (limit - total) || (own <= limit * LIGHT_SHARE && total <= limit * OVERDRAFT_SHARE);
  }

  private noteChange(): void {
    if (this.isTight) this.pressureTimer ??= setTimeout(() => this.tellPressure()).unref();
    if (this.used > this.limit) this.reclaiming ??= setImmediate(() => this.reclaim());
  }

  private tellPressure(): void {
    this.pressureTimer = this.isTight ? setTimeout(() => this.tellPressure(), PRESSURE_EVERY_MS).unref() : undefined;
    if (this.pressureTimer) for (const listener of this.pressureListeners) listener();
  }

  /** A connection is cut only for bytes that nobody could refuse, such as replies to a client that has stopped reading. */
  private reclaim(): void {
    const { held, cached, limit } = this;
    while (held.total > limit) {
      const heaviest = held.heaviest();
      if (!heaviest || this.hasRoom(heaviest.userId)) break;
      heaviest.revoke();
    }
    while (this.used > limit) {
      const heaviest = cached.heaviest();
      if (!heaviest || this.hasRoomToCache(heaviest.userId)) break;
      heaviest.revoke();
    }
    this.reclaiming = undefined;
  }
}

/** For a socket whose user is not known yet, and for the server's own short commands. */
export const UNCOUNTED: UserMemory = {
  hold: () => ({ set() {} }),
  hasRoom: () => true,
  check() {},
  refusal: () => new SandtermError('LIMIT_REACHED', 'The server is short of memory.'),
};

// Counts the bytes that the server holds for each user, and says who must wait when they near one limit for all.
import { SandtermError } from '../protocol/errors.ts';
import type { Holding, UserMemory } from '../protocol/memory.ts';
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
/** Cutting a connection that holds less would cost its user more than it gains. */
const WORTH_CUTTING_BYTES = 128 * 1024;

interface Cuttable {
  userId: string;
  bytes: number;
  cut(cause: SandtermError): void;
}

const inMiB = (bytes: number) => `${Math.ceil(bytes / 2 ** 20)} MiB`;

export class MemoryBudget {
  /** Since the server started. */
  refusals = 0;
  private total = 0;
  private readonly byUser = new Map<string, number>();
  private readonly cuttables = new Set<Cuttable>();
  private readonly defaultLimit = defaultMemoryLimit();
  private readonly pressureListeners = new Set<() => void>();
  private pressureTimer?: NodeJS.Timeout;
  private cutting?: NodeJS.Immediate;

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
    const [own, total, { limit }] = [this.usedBy(userId) + bytes, this.total + bytes, this];
    return own <= SHARE_OF_FREE * (limit - total) || (own <= limit * LIGHT_SHARE && total <= limit * OVERDRAFT_SHARE);
  }

  /** Throws LIMIT_REACHED unless this user may take `bytes` more. */
  check(userId: string, bytes = 0): void {
    if (!this.hasRoom(userId, bytes)) throw this.refusal(userId);
  }

  /** `cut` is the last resort, past the limit: it must end what holds the bytes, which then count no more. */
  hold(userId: string, cut?: (cause: SandtermError) => void): Holding {
    let [held, isCut] = [0, false];
    const cuttable: Cuttable | undefined = cut && {
      userId,
      bytes: 0,
      cut(cause) {
        set(0);
        isCut = true;
        cut(cause);
      },
    };
    const set = (bytes: number) => {
      if (bytes === held || isCut) return;
      this.add(userId, bytes - held);
      held = bytes;
      if (!cuttable) return;
      cuttable.bytes = bytes;
      if (bytes >= WORTH_CUTTING_BYTES) this.cuttables.add(cuttable);
      else this.cuttables.delete(cuttable);
    };
    return { set };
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
    const problem = `The server is short of memory, and holds ${inMiB(this.usedBy(userId))} for you.`;
    return new SandtermError('LIMIT_REACHED', `${problem} Close some terminals or connections, or try again later.`);
  }

  private add(userId: string, bytes: number): void {
    const used = this.usedBy(userId) + bytes;
    if (used) this.byUser.set(userId, used);
    else this.byUser.delete(userId);
    this.total += bytes;
    if (this.isTight) this.pressureTimer ??= setTimeout(() => this.tellPressure()).unref();
    if (bytes > 0 && this.total > this.limit) this.cutting ??= setImmediate(() => this.cutHeaviest());
  }

  private tellPressure(): void {
    this.pressureTimer = this.isTight ? setTimeout(() => this.tellPressure(), PRESSURE_EVERY_MS).unref() : undefined;
    if (this.pressureTimer) for (const listener of this.pressureListeners) listener();
  }

  /** Bytes that nobody could refuse, such as replies to a client that has stopped reading, have passed the limit. */
  private cutHeaviest(): void {
    this.cutting = undefined;
    while (this.total > this.limit) {
      let heaviest: Cuttable | undefined;
      for (const each of this.cuttables) {
        const lead =
          heaviest && (this.usedBy(each.userId) - this.usedBy(heaviest.userId) || each.bytes - heaviest.bytes);
        if (lead === undefined || lead > 0) heaviest = each;
      }
      if (!heaviest || this.hasRoom(heaviest.userId)) return;
      heaviest.cut(this.refusal(heaviest.userId));
    }
  }
}

/** For a socket whose user is not known yet, and for the server's own short commands. */
export const UNCOUNTED: UserMemory = {
  hold: () => ({ set() {} }),
  hasRoom: () => true,
  check() {},
  refusal: () => new SandtermError('LIMIT_REACHED', 'The server is short of memory.'),
};

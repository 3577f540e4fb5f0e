// How much a user or an address is using: in a minute, at once, or as a flow of bytes.
import { RateLimiterMemory } from 'rate-limiter-flexible';

export interface Tally {
  isOver: boolean;
  remaining: number;
  /** Until this key's minute is over. */
  waitSeconds: number;
}

export class MinuteRate {
  private readonly limiter = new RateLimiterMemory({ points: 0, duration: 60 });

  /** Counts one more. The limit is given each time, since a reload may change it. */
  async count(key: string, limit: number): Promise<Tally> {
    const { consumedPoints, msBeforeNext } = await this.limiter.penalty(key);
    const remaining = limit - consumedPoints;
    return { isOver: remaining < 0, remaining: Math.max(0, remaining), waitSeconds: Math.ceil(msBeforeNext / 1000) };
  }
}

/** How many of something are open under each key. */
export class OpenCounts {
  private readonly counts = new Map<string, number>();

  /** Returns the function to call, once, when it ends. Undefined if `limit` are open already. */
  take(key: string, limit: number): (() => void) | undefined {
    if ((this.counts.get(key) ?? 0) >= limit) return undefined;
    this.change(key, 1);
    return () => this.change(key, -1);
  }

  private change(key: string, by: number): void {
    const count = (this.counts.get(key) ?? 0) + by;
    if (count) this.counts.set(key, count);
    else this.counts.delete(key);
  }
}

/** A token bucket. The library answers only later, and in fixed windows, which will not do for a terminal's output. */
export class ByteRate {
  private left: number;
  private filledAt = performance.now();

  constructor(
    private readonly bytesPerMs: number,
    private readonly burstBytes: number,
  ) {
    this.left = burstBytes;
  }

  get isOver(): boolean {
    const now = performance.now();
    this.left = Math.min(this.burstBytes, this.left + (now - this.filledAt) * this.bytesPerMs);
    this.filledAt = now;
    return this.left <= 0;
  }

  count(bytes: number): void {
    this.left -= bytes;
  }
}

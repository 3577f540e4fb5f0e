// Counts how often something happens in a minute, for each user or address.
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

// How much one user may ask for in a minute. A request can cost a disk commit, an exec or a reflow, which all users share.
import { SandtermError } from '../protocol/errors.ts';
import { accountOf, type Principal } from './credentials.ts';

const MINUTE_MS = 60_000;

export class RequestRate {
  private readonly made = new Map<string, number>();
  private minuteEndsAt = 0;

  constructor(private readonly limits: { requestsPerMinute: number }) {}

  /** Counts one request, or refuses it. */
  count(principal: Principal): void {
    const now = performance.now();
    if (now >= this.minuteEndsAt) {
      this.minuteEndsAt = now + MINUTE_MS;
      this.made.clear();
    }
    const made = this.made.get(accountOf(principal)) ?? 0;
    if (made >= this.limits.requestsPerMinute) {
      const wait = `Wait ${Math.ceil((this.minuteEndsAt - now) / 1000)} s.`;
      throw new SandtermError(
        'LIMIT_REACHED',
        `You have made ${made} requests in a minute, which is the limit. ${wait}`,
      );
    }
    this.made.set(accountOf(principal), made + 1);
  }
}

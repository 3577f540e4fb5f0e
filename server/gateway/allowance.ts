// How many requests one user may have open, and make in a minute.
import { Refusal } from './refusal.ts';

/** Claude Code counts its context with 26 requests at once, and runs about ten subagents. */
export const MAX_OPEN_REQUESTS = 64;
export const MAX_REQUESTS_PER_MINUTE = 1200;
const MINUTE_MS = 60_000;

export class Allowance {
  private open = 0;
  private madeThisMinute = 0;
  private minuteEndsAt = 0;

  async spendOn(request: () => Promise<void>): Promise<void> {
    const now = Date.now();
    if (now >= this.minuteEndsAt) {
      this.minuteEndsAt = now + MINUTE_MS;
      this.madeThisMinute = 0;
    }
    if (this.madeThisMinute >= MAX_REQUESTS_PER_MINUTE) {
      const problem = `You have made ${MAX_REQUESTS_PER_MINUTE} requests in a minute, which is the gateway's limit.`;
      throw new Refusal(429, problem, Math.ceil((this.minuteEndsAt - now) / 1000));
    }
    if (this.open >= MAX_OPEN_REQUESTS) {
      throw new Refusal(429, `You have ${MAX_OPEN_REQUESTS} requests open, which is the gateway's limit.`, 1);
    }
    this.madeThisMinute++;
    this.open++;
    await request().finally(() => this.open--);
  }
}

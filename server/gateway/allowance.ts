// How many requests each user may have open, and make in a minute.
import { MinuteRate, OpenCounts } from '../rates.ts';
import { Refusal } from './refusal.ts';

/** Claude Code counts its context with 26 requests at once, and runs about ten subagents. */
export const MAX_OPEN_REQUESTS = 64;
export const MAX_REQUESTS_PER_MINUTE = 1200;

export class Allowance {
  private readonly open = new OpenCounts();
  private readonly made = new MinuteRate();

  async spendOn(userId: string, request: () => Promise<void>): Promise<void> {
    const release = this.open.take(userId, MAX_OPEN_REQUESTS);
    if (!release)
      throw new Refusal(429, `You have ${MAX_OPEN_REQUESTS} requests open, which is the gateway's limit.`, 1);
    try {
      const { isOver, waitSeconds } = await this.made.count(userId, MAX_REQUESTS_PER_MINUTE);
      if (isOver) {
        const problem = `You have made ${MAX_REQUESTS_PER_MINUTE} requests in a minute, which is the gateway's limit.`;
        throw new Refusal(429, problem, waitSeconds);
      }
      await request();
    } finally {
      release();
    }
  }
}

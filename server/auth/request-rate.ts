// How much one user may ask for in a minute. A request can cost a disk commit, an exec or a reflow, which all users share.
import { SandtermError } from '../protocol/errors.ts';
import { MinuteRate } from '../rates.ts';
import { accountOf, type Principal } from './credentials.ts';

export class RequestRate {
  private readonly made = new MinuteRate();

  constructor(private readonly limits: { requestsPerMinute: number }) {}

  /** Counts one request, or refuses it. */
  async count(principal: Principal): Promise<void> {
    const limit = this.limits.requestsPerMinute;
    const { isOver, waitSeconds } = await this.made.count(accountOf(principal), limit);
    if (!isOver) return;
    const problem = `You have made ${limit} requests in a minute, which is the limit.`;
    throw new SandtermError('LIMIT_REACHED', `${problem} Wait ${waitSeconds} s.`);
  }
}

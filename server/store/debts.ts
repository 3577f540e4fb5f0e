// What has happened, and the disk did not take. Each lane's debts are paid in order, before anything later is written.
import type { Logger } from 'pino';
import { userError } from '../protocol/errors.ts';

type Debt = () => Promise<unknown>;

export class Debts {
  private readonly byLane = new Map<string, Map<unknown, Debt>>();

  constructor(private readonly log: () => Logger | undefined) {}

  get lanes(): string[] {
    return [...this.byLane.keys()];
  }

  has(lane: string, key?: unknown): boolean {
    const debts = this.byLane.get(lane);
    return !!debts && (key === undefined || debts.has(key));
  }

  /** Resolves with whether it was paid at once. It takes the place of an earlier one with the same key. */
  async incur(lane: string, key: unknown, debt: Debt): Promise<boolean> {
    const earlier = this.byLane.get(lane);
    if (earlier) {
      earlier.delete(key);
      earlier.set(key, debt);
      return false;
    }
    try {
      await this.attempt(debt);
      return true;
    } catch (err) {
      // On a full disk, everything fails every second.
      if (this.byLane.size === 0) this.log()?.error({ err }, 'could not save; trying again until the disk takes it');
      this.byLane.set(lane, new Map([[key, debt]]));
      return false;
    }
  }

  /** Rejects while the disk still fails. */
  async pay(lane: string): Promise<void> {
    const debts = this.byLane.get(lane);
    if (!debts) return;
    for (const [key, debt] of debts) {
      await this.attempt(debt);
      debts.delete(key);
    }
    this.byLane.delete(lane);
    if (this.byLane.size === 0) this.log()?.info('saved all that the disk had not taken');
  }

  /** A debt that fails for another cause never will be paid. Mostly, its chat or its user was deleted meanwhile. */
  private async attempt(debt: Debt): Promise<void> {
    try {
      await debt();
    } catch (err) {
      if (userError(err).code === 'STORAGE_FAILED') throw err;
      this.log()?.warn({ err }, 'gave up a change that cannot be saved');
    }
  }
}

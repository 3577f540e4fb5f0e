// What each user was lately refused, so that nobody has to guess a list. The audit log has the older ones.
import { formatRule } from '../config/egress.ts';
import type { EgressRefusal } from '../protocol/egress.ts';
import type { Refused } from './policy.ts';

export const MAX_REFUSALS_PER_USER = 100;

interface Entry {
  refused: Refused;
  count: number;
  lastAt: number;
}

export class Refusals {
  /** Each user's are in the order of their last refusal. */
  private readonly byUser = new Map<string, Map<string, Entry>>();

  note(userId: string, refused: Refused): void {
    const entries = this.byUser.get(userId) ?? new Map<string, Entry>();
    const key = formatRule(refused.target);
    const count = (entries.get(key)?.count ?? 0) + 1;
    entries.delete(key);
    this.byUser.set(userId, entries.set(key, { refused, count, lastAt: Date.now() }));
    const [oldest = key] = entries.keys();
    if (entries.size > MAX_REFUSALS_PER_USER) entries.delete(oldest);
  }

  /** Newest first. */
  of(userId: string): EgressRefusal[] {
    return [...(this.byUser.get(userId)?.values() ?? [])]
      .reverse()
      .map(({ refused: { target, why }, count, lastAt }) => ({
        host: target.host,
        port: target.port,
        count,
        lastAt,
        barred: why === 'unlisted' ? undefined : why,
      }));
  }

  drop(isSettled: (userId: string, refused: Refused) => boolean): void {
    for (const [userId, entries] of this.byUser) {
      for (const [key, { refused }] of entries) if (isSettled(userId, refused)) entries.delete(key);
    }
  }
}

// What each user has spent, by day.
import type { DailyUsage } from '../protocol/usage.ts';
import type { Database } from '../store/database.ts';

const DAY_MS = 86_400_000;
/** A cache read costs a tenth of other input, and Claude Code reads its whole conversation at every turn. */
const COUNTED = 'inputTokens + outputTokens + cacheWriteTokens + cacheReadTokens / 10';

export type TokenCounts = Pick<DailyUsage, 'inputTokens' | 'outputTokens' | 'cacheWriteTokens' | 'cacheReadTokens'>;

export const utcDay = (daysAgo = 0): string => new Date(Date.now() - daysAgo * DAY_MS).toISOString().slice(0, 10);

export class Ledger {
  constructor(private readonly db: Database) {}

  record({ id, name }: { id: string; name: string }, counts: TokenCounts): void {
    this.db
      .prepare(`INSERT INTO gatewayUsage
        VALUES (:day, :id, :name, 1, :inputTokens, :outputTokens, :cacheWriteTokens, :cacheReadTokens)
        ON CONFLICT DO UPDATE SET name = :name, requests = requests + 1,
          inputTokens = inputTokens + :inputTokens, outputTokens = outputTokens + :outputTokens,
          cacheWriteTokens = cacheWriteTokens + :cacheWriteTokens, cacheReadTokens = cacheReadTokens + :cacheReadTokens`)
      .run({ ...counts, day: utcDay(), id, name });
  }

  countedToday(userId: string): number {
    const query = `SELECT ${COUNTED} FROM gatewayUsage WHERE day = ? AND userId = ?`;
    return this.db.prepare<string[], number>(query).pluck().get(utcDay(), userId) ?? 0;
  }

  /** Everyone's, unless a user is given. */
  report(days: number, userId: string | null = null): DailyUsage[] {
    const query = `SELECT *, ${COUNTED} AS countedTokens FROM gatewayUsage
      WHERE day > ? AND userId = coalesce(?, userId) ORDER BY day DESC, countedTokens DESC`;
    return this.db.prepare<[string, string | null], DailyUsage>(query).all(utcDay(days), userId);
  }
}

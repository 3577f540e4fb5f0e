// What each user has spent, by day.
import { sql } from 'kysely';
import type { DailyUsage } from '../protocol/usage.ts';
import { SERVER_LANE, type Store } from '../store/store.ts';
import { tables } from '../store/tables.ts';

const DAY_MS = 86_400_000;
/** A cache read costs a tenth of other input, and Claude Code reads its whole conversation at every turn. */
const COUNTED = sql<number>`inputTokens + outputTokens + cacheWriteTokens + cacheReadTokens / 10`.as('countedTokens');

export type TokenCounts = Pick<DailyUsage, 'inputTokens' | 'outputTokens' | 'cacheWriteTokens' | 'cacheReadTokens'>;

export const utcDay = (daysAgo = 0): string => new Date(Date.now() - daysAgo * DAY_MS).toISOString().slice(0, 10);

export class Ledger {
  constructor(private readonly store: Store) {}

  async record({ id: userId, name }: { id: string; name: string }, counts: TokenCounts): Promise<void> {
    const { inputTokens, outputTokens, cacheWriteTokens, cacheReadTokens } = counts;
    const added = { requests: 1, inputTokens, outputTokens, cacheWriteTokens, cacheReadTokens };
    const sums = Object.entries(added).map(([column, count]) => [column, sql`${sql.ref(column)} + ${count}`]);
    const upsert = tables
      .insertInto('gatewayUsage')
      .values({ day: utcDay(), userId, name, ...added })
      .onConflict((today) => today.doUpdateSet({ name, ...Object.fromEntries(sums) }));
    await this.store.write(userId, upsert);
  }

  async countedToday(userId: string): Promise<number> {
    const query = tables.selectFrom('gatewayUsage').select(COUNTED).where('day', '=', utcDay());
    return (await this.store.read(userId, query.where('userId', '=', userId)))[0]?.countedTokens ?? 0;
  }

  /** Everyone's, unless a user is given. */
  async report(days: number, userId?: string): Promise<DailyUsage[]> {
    const recent = tables.selectFrom('gatewayUsage').selectAll().select(COUNTED).where('day', '>', utcDay(days));
    const query = (userId ? recent.where('userId', '=', userId) : recent).orderBy(sql`rowid`);
    const rows = await this.store.turn(userId ?? SERVER_LANE, (db) => db.readAll(query));
    return rows.sort((a, b) => b.day.localeCompare(a.day) || b.countedTokens - a.countedTokens);
  }
}

// What each user has spent, by day.
import { sql } from 'kysely';
import type { DailyUsage } from '../protocol/usage.ts';
import { SERVER_LANE, type Store } from '../store/store.ts';
import { tables } from '../store/tables.ts';

const DAY_MS = 86_400_000;
/** A cache read costs a tenth of other input, and Claude Code reads its whole conversation at every turn. */
const CACHE_READS_PER_TOKEN = 10;
const COUNTED =
  sql<number>`inputTokens + outputTokens + cacheWriteTokens + cacheReadTokens / ${sql.lit(CACHE_READS_PER_TOKEN)}`.as(
    'countedTokens',
  );

export type TokenCounts = Pick<DailyUsage, 'inputTokens' | 'outputTokens' | 'cacheWriteTokens' | 'cacheReadTokens'>;

export const utcDay = (daysAgo = 0): string => new Date(Date.now() - daysAgo * DAY_MS).toISOString().slice(0, 10);

const keyOf = (day: string, userId: string) => `${day} ${userId}`;

export class Ledger {
  /** Counted tokens that the disk has not taken yet, by day and user. */
  private readonly unsaved = new Map<string, number>();

  constructor(private readonly store: Store) {}

  /** The reply is paid for by now, so a full disk cannot refuse it. */
  record({ id: userId, name }: { id: string; name: string }, counts: TokenCounts): void {
    const { inputTokens, outputTokens, cacheWriteTokens, cacheReadTokens } = counts;
    const added = { requests: 1, inputTokens, outputTokens, cacheWriteTokens, cacheReadTokens };
    const sums = Object.entries(added).map(([column, count]) => [column, sql`${sql.ref(column)} + ${count}`]);
    const day = utcDay();
    const upsert = tables
      .insertInto('gatewayUsage')
      .values({ day, userId, name, ...added })
      .onConflict((today) => today.doUpdateSet({ name, ...Object.fromEntries(sums) }));
    const counted = inputTokens + outputTokens + cacheWriteTokens + Math.floor(cacheReadTokens / CACHE_READS_PER_TOKEN);
    this.addUnsaved(keyOf(day, userId), counted);
    void this.store.owe(userId, async (db) => {
      await db.write(upsert);
      this.addUnsaved(keyOf(day, userId), -counted);
    });
  }

  countedToday(userId: string): Promise<number> {
    const day = utcDay();
    const query = tables.selectFrom('gatewayUsage').select(COUNTED).where('day', '=', day).where('userId', '=', userId);
    return this.store.turn(userId, async (db) => {
      const [saved] = await db.read(query);
      return (saved?.countedTokens ?? 0) + (this.unsaved.get(keyOf(day, userId)) ?? 0);
    });
  }

  /** Everyone's, unless a user is given. */
  async report(days: number, userId?: string): Promise<DailyUsage[]> {
    const recent = tables.selectFrom('gatewayUsage').selectAll().select(COUNTED).where('day', '>', utcDay(days));
    const query = (userId ? recent.where('userId', '=', userId) : recent).orderBy(sql`rowid`);
    const rows = await this.store.turn(userId ?? SERVER_LANE, (db) => db.readAll(query));
    return rows.sort((a, b) => b.day.localeCompare(a.day) || b.countedTokens - a.countedTokens);
  }

  private addUnsaved(key: string, tokens: number): void {
    const sum = (this.unsaved.get(key) ?? 0) + tokens;
    if (sum) this.unsaved.set(key, sum);
    else this.unsaved.delete(key);
  }
}

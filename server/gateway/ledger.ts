// What each user has spent, by day.
import { sql } from 'kysely';
import type { DailyUsage } from '../protocol/usage.ts';
import { SERVER_LANE, type Store, type Turn } from '../store/store.ts';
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

type Sums = TokenCounts & { requests: number };
const NOTHING: Sums = { requests: 0, inputTokens: 0, outputTokens: 0, cacheWriteTokens: 0, cacheReadTokens: 0 };
const COLUMNS = Object.keys(NOTHING) as (keyof Sums)[];

const keyOf = (day: string, userId: string) => `usage ${day} ${userId}`;
const countedIn = ({ inputTokens, outputTokens, cacheWriteTokens, cacheReadTokens }: TokenCounts) =>
  inputTokens + outputTokens + cacheWriteTokens + Math.floor(cacheReadTokens / CACHE_READS_PER_TOKEN);

export class Ledger {
  /** What the disk has not taken yet, by day and user. */
  private readonly unsaved = new Map<string, Sums>();

  constructor(private readonly store: Store) {}

  /** The reply is paid for by now, so a full disk cannot refuse it. Resolves with whether the disk took it at once. */
  record({ id: userId, name }: { id: string; name: string }, counts: TokenCounts): Promise<boolean> {
    const day = utcDay();
    const key = keyOf(day, userId);
    this.changeUnsaved(key, { ...counts, requests: 1 }, 1);
    const save = async (db: Turn) => {
      const added = this.unsaved.get(key);
      if (!added) return;
      const sums = COLUMNS.map((column) => [column, sql`${sql.ref(column)} + ${added[column]}`]);
      const row = tables.insertInto('gatewayUsage').values({ day, userId, name, ...added });
      await db.write(row.onConflict((today) => today.doUpdateSet({ name, ...Object.fromEntries(sums) })));
      this.changeUnsaved(key, added, -1);
    };
    return this.store.owe(userId, save, key);
  }

  countedToday(userId: string): Promise<number> {
    const day = utcDay();
    const query = tables.selectFrom('gatewayUsage').select(COUNTED).where('day', '=', day).where('userId', '=', userId);
    return this.store.turn(userId, async (db) => {
      const [saved] = await db.read(query);
      return (saved?.countedTokens ?? 0) + countedIn(this.unsaved.get(keyOf(day, userId)) ?? NOTHING);
    });
  }

  /** Everyone's, unless a user is given. */
  async report(days: number, userId?: string): Promise<DailyUsage[]> {
    const recent = tables.selectFrom('gatewayUsage').selectAll().select(COUNTED).where('day', '>', utcDay(days));
    const query = (userId ? recent.where('userId', '=', userId) : recent).orderBy(sql`rowid`);
    const rows = await this.store.turn(userId ?? SERVER_LANE, (db) => db.readAll(query));
    return rows.sort((a, b) => b.day.localeCompare(a.day) || b.countedTokens - a.countedTokens);
  }

  private changeUnsaved(key: string, change: Sums, sign: 1 | -1): void {
    const sums = { ...(this.unsaved.get(key) ?? NOTHING) };
    for (const column of COLUMNS) sums[column] += sign * change[column];
    if (sums.requests) this.unsaved.set(key, sums);
    else this.unsaved.delete(key);
  }
}

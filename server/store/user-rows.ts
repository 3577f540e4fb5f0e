// A small table that is asked about too often to wait for the database, kept in memory by user.
import type { Selectable } from 'kysely';
import type { Query, Store, Turn } from './store.ts';
import { type Tables, tables } from './tables.ts';

type Name = 'claims' | 'userSettings' | 'secrets' | 'chatOffers' | 'gatewayTokens';

export class UserRows<
  Table extends Name,
  Row extends { userId: string } = Selectable<Tables[Table]> & { userId: string },
> {
  private byUser = new Map<string, Row[]>();
  private readonly everyones;

  private constructor(table: Name) {
    this.everyones = tables.selectFrom(table).selectAll();
  }

  static async load<Table extends Name>(store: Store, table: Table): Promise<UserRows<Table>> {
    const kept = new UserRows<Table>(table);
    await store.keepRead((db) => kept.readAll(db));
    return kept;
  }

  get all(): Row[] {
    return [...this.byUser.values()].flat();
  }

  of(userId: string): Row[] {
    return this.byUser.get(userId) ?? [];
  }

  /** Within a turn of the user's. Memory follows once the disk has it. */
  async write(db: Turn, userId: string, ...queries: Query[]): Promise<void> {
    const results = await db.write(...queries, this.everyones.where('userId', '=', userId));
    this.byUser.set(userId, results.at(-1) as Row[]);
  }

  /** After a write that was made through another table's. */
  async reread(db: Turn, userId: string): Promise<void> {
    this.byUser.set(userId, (await db.read<unknown>(this.everyones.where('userId', '=', userId))) as Row[]);
  }

  private async readAll(db: Turn): Promise<void> {
    const rows = (await db.read<unknown>(this.everyones)) as Row[];
    this.byUser = new Map();
    for (const row of rows) this.byUser.set(row.userId, [...this.of(row.userId), row]);
  }
}

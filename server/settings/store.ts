// What each user has chosen, and the time zone that their browser last gave.

import { EventEmitter } from 'node:events';
import type { Query, Store, Turn } from '../store/store.ts';
import { tables } from '../store/tables.ts';
import { UserRows } from '../store/user-rows.ts';

const FIELDS = ['gitName', 'gitEmail', 'timeZone', 'dotfiles', 'browserTimeZone'] as const;
export type SettingName = (typeof FIELDS)[number];
export type StoredSettings = Record<SettingName, string | null>;

export class UserSettingsStore {
  /** `changed` names the fields that have a new value. It is empty after a purge. */
  readonly changes = new EventEmitter<{ change: [userId: string, changed: SettingName[]] }>();

  private constructor(
    private readonly store: Store,
    private readonly rows: UserRows<'userSettings'>,
  ) {}

  static async load(store: Store): Promise<UserSettingsStore> {
    return new UserSettingsStore(store, await UserRows.load(store, 'userSettings'));
  }

  get(userId: string): StoredSettings {
    const [row] = this.rows.of(userId);
    return Object.fromEntries(FIELDS.map((name) => [name, row?.[name] ?? null])) as StoredSettings;
  }

  /** Takes checked values, and resolves with the names of those that were new. */
  set(userId: string, values: Partial<StoredSettings>): Promise<SettingName[]> {
    return this.store.turn(userId, async (db) => {
      const before = this.get(userId);
      const changed = FIELDS.filter((name) => values[name] !== undefined && values[name] !== before[name]);
      if (changed.length === 0) return changed;
      const fresh: Partial<StoredSettings> = Object.fromEntries(changed.map((name) => [name, values[name]]));
      const insert = tables.insertInto('userSettings').values({ userId, ...fresh });
      await this.rows.write(
        db,
        userId,
        insert.onConflict((row) => row.doUpdateSet(fresh)),
      );
      this.changes.emit('change', userId, changed);
      return changed;
    });
  }

  /** A program that was started at another revision has outdated variables. */
  revision(userId: string): number {
    return this.rows.of(userId)[0]?.revision ?? 0;
  }

  noteNewVariables(userId: string): Promise<void> {
    return this.store.turn(userId, (db) => this.rows.write(db, userId, this.nextRevision(userId)));
  }

  /** For the transaction that changes a variable. `reread` follows it. */
  nextRevision(userId: string): Query {
    return tables
      .insertInto('userSettings')
      .values({ userId, revision: 1 })
      .onConflict((row) => row.doUpdateSet((eb) => ({ revision: eb('revision', '+', 1) })));
  }

  reread(db: Turn, userId: string): Promise<void> {
    return this.rows.reread(db, userId);
  }

  async purge(userId: string): Promise<void> {
    const remove = tables.deleteFrom('userSettings').where('userId', '=', userId);
    await this.store.turn(userId, (db) => this.rows.write(db, userId, remove));
    this.changes.emit('change', userId, []);
  }
}

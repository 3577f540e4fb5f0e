// What each user has chosen, and the time zone that their browser last gave.
import { EventEmitter } from 'node:events';
import type { Database } from '../store/database.ts';

const FIELDS = ['gitName', 'gitEmail', 'timeZone', 'dotfiles', 'browserTimeZone'] as const;
export type SettingName = (typeof FIELDS)[number];
export type StoredSettings = Record<SettingName, string | null>;

const NOTHING = Object.fromEntries(FIELDS.map((name) => [name, null])) as StoredSettings;

export class UserSettingsStore {
  /** `changed` names the fields that have a new value. It is empty after a purge. */
  readonly changes = new EventEmitter<{ change: [userId: string, changed: SettingName[]] }>();

  constructor(private readonly db: Database) {}

  get(userId: string): StoredSettings {
    const query = `SELECT ${FIELDS} FROM userSettings WHERE userId = ?`;
    return this.db.prepare<[string], StoredSettings>(query).get(userId) ?? NOTHING;
  }

  /** Takes checked values, and returns the names of those that were new. */
  set(userId: string, values: Partial<StoredSettings>): SettingName[] {
    const before = this.get(userId);
    const changed = FIELDS.filter((name) => values[name] !== undefined && values[name] !== before[name]);
    if (changed.length === 0) return changed;
    const upsert = `INSERT INTO userSettings (userId, ${changed}) VALUES (?, ${changed.map(() => '?')})
      ON CONFLICT DO UPDATE SET ${changed.map((name) => `${name} = excluded.${name}`)}`;
    this.db.prepare(upsert).run(userId, ...changed.map((name) => values[name]));
    this.changes.emit('change', userId, changed);
    return changed;
  }

  /** A program that was started at another revision has outdated variables. */
  revision(userId: string): number {
    const query = 'SELECT revision FROM userSettings WHERE userId = ?';
    return this.db.prepare<[string], number>(query).pluck().get(userId) ?? 0;
  }

  noteNewVariables(userId: string): void {
    const upsert = `INSERT INTO userSettings (userId, revision) VALUES (?, 1)
      ON CONFLICT DO UPDATE SET revision = revision + 1`;
    this.db.prepare(upsert).run(userId);
  }

  purge(userId: string): void {
    this.db.prepare('DELETE FROM userSettings WHERE userId = ?').run(userId);
    this.changes.emit('change', userId, []);
  }
}

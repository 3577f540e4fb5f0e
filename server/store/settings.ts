// What one run remembers for the next, and for the commands that work beside it.
import { sql } from 'kysely';
import type { ReloadOutcome } from '../config/reloader.ts';
import type { DriverName } from '../config/schema.ts';
import { SERVER_LANE, type Store } from './store.ts';
import { tables } from './tables.ts';

interface Saved {
  /** Marks this data folder's sandboxes, so that two servers can share an engine. */
  instanceId: string;
  driver: DriverName;
  port: number;
  /** How often `sandterm reload` has asked, and the server's answer to all requests up to one. */
  reloadRequest: number;
  reloadAnswer: { request: number; outcome: ReloadOutcome };
  origins: { origin?: string; dev?: boolean };
  /** Where the newest server listens, and the link origin and driver that it uses. Stale once that server stops. */
  server: {
    url: string;
    linkBase: string;
    port: number;
    driver: DriverName;
    publicUrl?: string;
    /** The host folder that it mounts for the owner, and the file of its TLS certificate. */
    workspace?: string;
    cert?: string;
  };
}

export class SettingsStore {
  private values: Partial<Saved> = {};

  private constructor(private readonly store: Store) {}

  static async load(store: Store): Promise<SettingsStore> {
    const saved = new SettingsStore(store);
    await store.keepRead(async (db) => {
      const rows = await db.read(tables.selectFrom('settings').selectAll());
      saved.values = Object.fromEntries(rows.map(({ name, value }) => [name, JSON.parse(value)]));
    });
    return saved;
  }

  get instanceId(): string {
    return this.get('instanceId') as string;
  }

  /** What another process has set is here after `store.refresh`. */
  get<Name extends keyof Saved>(name: Name): Saved[Name] | undefined {
    return this.values[name];
  }

  async set<Name extends keyof Saved>(name: Name, value: Saved[Name]): Promise<void> {
    await this.store.write(SERVER_LANE, tables.replaceInto('settings').values({ name, value: JSON.stringify(value) }));
    this.values[name] = value;
  }

  /** Resolves with the number of this request, which no other command gets. */
  async requestReload(): Promise<number> {
    const count = tables
      .insertInto('settings')
      .values({ name: 'reloadRequest', value: '1' })
      .onConflict((row) => row.doUpdateSet({ value: sql`cast(cast(value AS integer) + 1 AS text)` }));
    const [[row]] = await this.store.write(SERVER_LANE, count.returning('value'));
    return Number(row?.value);
  }
}

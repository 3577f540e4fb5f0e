// What one run remembers for the next, and for the commands that work beside it.
import type { ReloadOutcome } from '../config/reloader.ts';
import type { DriverName } from '../config/schema.ts';
import type { Database } from './database.ts';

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
  constructor(private readonly db: Database) {}

  get instanceId(): string {
    return this.get('instanceId') as string;
  }

  get<Name extends keyof Saved>(name: Name): Saved[Name] | undefined {
    const value = this.db.prepare<[string], string>('SELECT value FROM settings WHERE name = ?').pluck().get(name);
    return value === undefined ? undefined : JSON.parse(value);
  }

  set<Name extends keyof Saved>(name: Name, value: Saved[Name]): void {
    this.db.prepare('REPLACE INTO settings VALUES (?, ?)').run(name, JSON.stringify(value));
  }
}

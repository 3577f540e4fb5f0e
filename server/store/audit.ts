// Who did what, and when. Never keystrokes, output, message text or credentials.
import { setImmediate } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { AuditQuery } from '../protocol/admin.ts';
import type { AuditEntry } from '../protocol/api.ts';
import { userError } from '../protocol/errors.ts';
import type { Database } from './database.ts';

const MAX_FIELD_CHARS = 500;
/** A search reads this many entries between two turns of the event loop, so that it holds up nobody's typing. */
const SEARCH_SLICE = 500;
/** For each user and action, so that a flood of one event pushes out neither another user's nor their own other ones. */
export const MAX_AUDIT_ENTRIES = 100_000;
/** Entries that wait in memory while the disk takes none. */
export const MAX_UNSAVED_AUDIT_ENTRIES = 10_000;

export interface Actor {
  userId: string | null;
  name: string;
}
export type AuditDetail = Record<string, string | number | boolean | null | undefined>;

export const COMMAND_LINE: Actor = { userId: null, name: 'command line' };

function matches({ action, actor, userId, detail }: AuditEntry, words: string[]): boolean {
  const text = [action, actor, userId, ...Object.values(detail)].join(' ').toLowerCase();
  return words.every((word) => text.includes(word));
}

export class Audit {
  private readonly unsaved: unknown[][] = [];

  constructor(
    private readonly db: Database,
    private readonly log: Logger,
  ) {}

  /** `action` is noun.verb, such as terminal.start. A failure to write is logged, and stops nobody's work. */
  record({ userId, name }: Actor, action: string, detail: AuditDetail = {}): void {
    const capped = JSON.stringify(detail, (_, value) =>
      typeof value === 'string' ? value.slice(0, MAX_FIELD_CHARS) : value,
    );
    if (this.unsaved.length >= MAX_UNSAVED_AUDIT_ENTRIES) {
      return this.log.error({ userId, action }, 'lost an entry of the audit log');
    }
    // Behind earlier ones, it waits for the next `catchUp`.
    if (this.unsaved.push([Date.now(), userId, name, action, capped]) > 1) return;
    try {
      this.catchUp();
    } catch (err) {
      this.log.error({ err, userId, action }, 'could not write the audit log');
    }
  }

  /** Does `work`, and records how it went: as `action`, or as `action`-failed with the cause. */
  async attempt<Result>(
    actor: Actor,
    action: string,
    detail: AuditDetail,
    work: () => Result,
  ): Promise<Awaited<Result>> {
    try {
      const result = await work();
      this.record(actor, action, detail);
      return result;
    } catch (error) {
      const { code, message } = userError(error);
      this.record(actor, `${action}-failed`, { ...detail, error: code, message });
      throw error;
    }
  }

  /** Writes what the disk did not take. Throws while it still fails. */
  catchUp(): void {
    if (this.unsaved.length === 0) return;
    const insert = this.db.prepare('INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)');
    this.db.transaction(() => {
      for (const row of this.unsaved) insert.run(row);
    })();
    this.unsaved.length = 0;
  }

  /** Newest first. */
  page({ before = Number.MAX_SAFE_INTEGER, limit }: { before?: number; limit: number }): AuditEntry[] {
    return this.db
      .prepare<number[], AuditEntry & { detail: string }>('SELECT * FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?')
      .all(before, limit)
      .map((entry) => Object.assign(entry, { detail: JSON.parse(entry.detail) }));
  }

  /** A page of the entries that match. It reads as far back as that takes, unless `signal` ends it. */
  async search({ before, limit, search }: AuditQuery, signal: AbortSignal): Promise<AuditEntry[]> {
    const words = search.toLowerCase().split(/\s+/);
    const found: AuditEntry[] = [];
    do {
      const slice = this.page({ before, limit: SEARCH_SLICE });
      found.push(...slice.filter((entry) => matches(entry, words)));
      before = slice[SEARCH_SLICE - 1]?.id;
      await setImmediate();
    } while (before !== undefined && found.length < limit && !signal.aborted);
    return found.slice(0, limit);
  }

  prune(retentionMs: number): void {
    this.db.prepare('DELETE FROM audit WHERE at < ?').run(Date.now() - retentionMs);
    // The inner count needs only the index, and nearly always finds nobody.
    const crowded = this.db.prepare<{ max: number }, object>(`SELECT audit.userId, action
      FROM (SELECT userId FROM audit GROUP BY userId HAVING count(*) > :max) busy JOIN audit ON audit.userId IS busy.userId
      GROUP BY audit.userId, action HAVING count(*) > :max`);
    const trim = this.db.prepare(`DELETE FROM audit WHERE id IN
      (SELECT id FROM audit WHERE userId IS :userId AND action = :action ORDER BY id DESC LIMIT -1 OFFSET :max)`);
    const max = MAX_AUDIT_ENTRIES;
    for (const group of crowded.all({ max })) trim.run({ ...group, max });
  }
}

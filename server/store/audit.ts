// Who did what, and when. Never keystrokes, output, message text or credentials.
import type { Logger } from 'pino';
import type { AuditEntry } from '../protocol/api.ts';
import type { Database } from './database.ts';

const MAX_FIELD_CHARS = 500;
/** Per user, so that one user's flood of events cannot push out another's. */
export const MAX_AUDIT_ENTRIES_PER_USER = 100_000;

export interface Actor {
  userId: string | null;
  name: string;
}
export type AuditDetail = Record<string, string | number | boolean | null | undefined>;

export const COMMAND_LINE: Actor = { userId: null, name: 'command line' };

export class Audit {
  constructor(
    private readonly db: Database,
    private readonly log: Logger,
  ) {}

  /** `action` is noun.verb, such as terminal.start. A failure to write is logged, and stops nobody's work. */
  record({ userId, name }: Actor, action: string, detail: AuditDetail = {}): void {
    const capped = JSON.stringify(detail, (_, value) =>
      typeof value === 'string' ? value.slice(0, MAX_FIELD_CHARS) : value,
    );
    try {
      this.db.prepare('INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)').run(Date.now(), userId, name, action, capped);
    } catch (err) {
      this.log.error({ err, userId, action }, 'could not write the audit log');
    }
  }

  /** Newest first. */
  page({ before = Number.MAX_SAFE_INTEGER, limit }: { before?: number; limit: number }): AuditEntry[] {
    return this.db
      .prepare<number[], AuditEntry & { detail: string }>('SELECT * FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?')
      .all(before, limit)
      .map((entry) => Object.assign(entry, { detail: JSON.parse(entry.detail) }));
  }

  prune(retentionMs: number): void {
    this.db.prepare('DELETE FROM audit WHERE at < ?').run(Date.now() - retentionMs);
    const crowded = this.db.prepare('SELECT userId FROM audit GROUP BY userId HAVING count(*) > ?').pluck();
    const trim = this.db.prepare(`DELETE FROM audit WHERE id IN
      (SELECT id FROM audit WHERE userId IS ? ORDER BY id DESC LIMIT -1 OFFSET ?)`);
    for (const userId of crowded.all(MAX_AUDIT_ENTRIES_PER_USER)) trim.run(userId, MAX_AUDIT_ENTRIES_PER_USER);
  }
}

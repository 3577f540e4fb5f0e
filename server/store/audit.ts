// Who did what, and when. Never keystrokes, output, message text or credentials.
import type { Insertable, SelectQueryBuilder } from 'kysely';
import type { Logger } from 'pino';
import type { AuditQuery } from '../protocol/admin.ts';
import type { AuditEntry } from '../protocol/api.ts';
import { userError } from '../protocol/errors.ts';
import type { Query, Store } from './store.ts';
import { type Tables, tables } from './tables.ts';

const MAX_FIELD_CHARS = 500;
/** One for all users, so that the entries are in the order of their times. */
const LANE = 'the audit log';
/** The entries that one job reads, writes or deletes. */
const SLICE = 500;
/** For each user and action, so that a flood of one event pushes out neither another user's nor their own other ones. */
export const MAX_AUDIT_ENTRIES = 100_000;
/** Entries that wait in memory while the disk takes none. */
export const MAX_UNSAVED_AUDIT_ENTRIES = 10_000;

export interface Actor {
  userId: string | null;
  name: string;
}
export type AuditDetail = Record<string, string | number | boolean | null | undefined>;

export const THE_SERVER: Actor = { userId: null, name: 'server' };
export const COMMAND_LINE: Actor = { userId: null, name: 'command line' };

function matches({ action, actor, userId, detail }: AuditEntry, words: string[]): boolean {
  const text = [action, actor, userId, ...Object.values(detail)].join(' ').toLowerCase();
  return words.every((word) => text.includes(word));
}

type Row = Insertable<Tables['audit']>;

function rowOf({ userId, name }: Actor, action: string, detail: AuditDetail): Row {
  const capped = JSON.stringify(detail, (_, value) =>
    typeof value === 'string' ? value.slice(0, MAX_FIELD_CHARS) : value,
  );
  return { at: Date.now(), userId, actor: name, action, detail: capped };
}

/** For an entry that is saved in one transaction with what it records. */
export const auditEntry = (actor: Actor, action: string, detail: AuditDetail): Query =>
  tables.insertInto('audit').values(rowOf(actor, action, detail));

export class Audit {
  /** Resolves when the disk has taken or refused all entries so far. */
  written: Promise<unknown> = Promise.resolve();
  /** The newest entries, which others may still join for one commit. */
  private gathering?: Row[];
  private unsavedCount = 0;

  constructor(
    private readonly store: Store,
    private readonly log: Logger,
  ) {}

  /** `action` is noun.verb, such as terminal.start. A failure to write is logged, and stops nobody's work. */
  record(actor: Actor, action: string, detail: AuditDetail = {}): void {
    if (this.unsavedCount >= MAX_UNSAVED_AUDIT_ENTRIES) {
      return this.log.error({ userId: actor.userId, action }, 'lost an entry of the audit log');
    }
    this.unsavedCount++;
    const row = rowOf(actor, action, detail);
    if (this.gathering && this.gathering.length < SLICE) return void this.gathering.push(row);
    const rows = [row];
    this.gathering = rows;
    this.written = this.store.owe(LANE, async (db) => {
      if (this.gathering === rows) this.gathering = undefined;
      await db.write(tables.insertInto('audit').values(rows));
      this.unsavedCount -= rows.length;
    });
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

  /** Newest first. */
  async page({ before = Number.MAX_SAFE_INTEGER, limit }: { before?: number; limit: number }): Promise<AuditEntry[]> {
    const query = tables.selectFrom('audit').selectAll().where('id', '<', before).orderBy('id', 'desc').limit(limit);
    return (await this.store.read(LANE, query)).map((entry) => ({ ...entry, detail: JSON.parse(entry.detail) }));
  }

  /** A page of the entries that match. It reads as far back as that takes, unless `signal` ends it. */
  async search({ before, limit, search }: AuditQuery, signal: AbortSignal): Promise<AuditEntry[]> {
    const words = search.toLowerCase().split(/\s+/);
    const found: AuditEntry[] = [];
    do {
      const slice = await this.page({ before, limit: SLICE });
      found.push(...slice.filter((entry) => matches(entry, words)));
      before = slice[SLICE - 1]?.id;
    } while (before !== undefined && found.length < limit && !signal.aborted);
    return found.slice(0, limit);
  }

  async prune(retentionMs: number): Promise<void> {
    const entries = tables.selectFrom('audit');
    const ids = entries.select('id');
    await this.deleteAll(ids.where('at', '<', Date.now() - retentionMs));
    const count = tables.fn.countAll<number>();
    // Counting by user needs only the index, and nearly always finds nobody.
    const busy = entries.select('userId').groupBy('userId').having(count, '>', MAX_AUDIT_ENTRIES);
    for (const { userId } of await this.store.read(LANE, busy)) {
      const actions = entries.select('action').where('userId', 'is', userId).groupBy('action');
      for (const { action } of await this.store.read(LANE, actions.having(count, '>', MAX_AUDIT_ENTRIES))) {
        const theirs = ids.where('userId', 'is', userId).where('action', '=', action);
        const [excess] = await this.store.read(LANE, theirs.orderBy('id', 'desc').limit(1).offset(MAX_AUDIT_ENTRIES));
        if (excess) await this.deleteAll(theirs.where('id', '<=', excess.id));
      }
    }
  }

  private async deleteAll(ids: SelectQueryBuilder<Tables, 'audit', { id: number }>): Promise<void> {
    const slice = tables.deleteFrom('audit').where('id', 'in', ids.limit(SLICE)).returning('id');
    while ((await this.store.write(LANE, slice))[0].length === SLICE);
  }
}

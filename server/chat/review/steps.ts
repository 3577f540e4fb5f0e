// The steps of chats in the database: what each run and each undo did to the files. The migration explains the columns.
import type { RunChanges } from '../../protocol/chat-review.ts';
import { SandtermError } from '../../protocol/errors.ts';
import type { Database } from '../../store/database.ts';
import type { Change, Omitted } from './changes.ts';
import type { Bytes } from './shell.ts';

export interface Step {
  id: number;
  chatId: string;
  kind: 'run' | 'undo' | 'gap';
  runId: string | null;
  anchor: number;
  folder: string;
  before: string | null;
  after: string | null;
  /** Set while it waits for its second snapshot. */
  omitted: Omitted | null;
  files: Change[];
  problem: string | null;
  isUncertain: boolean;
  startedAt: number;
  endedAt: number | null;
}

type Row = Omit<Step, 'omitted' | 'files' | 'isUncertain'> & {
  omitted: string | null;
  files: string;
  isUncertain: number;
};

/** Not a gap: that stays open until its chat's next run, however long ago its command ended. */
const IS_RUNNING = "endedAt IS NULL AND kind = 'run' AND before IS NOT NULL";

const stepOf = (row: Row): Step => ({
  ...row,
  omitted: JSON.parse(row.omitted ?? 'null'),
  files: JSON.parse(row.files),
  isUncertain: !!row.isUncertain,
});
const columnOf = (value: unknown) =>
  typeof value === 'boolean' ? Number(value) : value && typeof value === 'object' ? JSON.stringify(value) : value;

export class Steps {
  constructor(private readonly db: Database) {}

  add(fields: Pick<Step, 'chatId' | 'kind' | 'folder'> & Partial<Step>): number {
    const newest = 'SELECT coalesce(max(position), 0) FROM messages WHERE chatId = ? AND isQueued = 0';
    const row = { anchor: this.value(newest, fields.chatId), startedAt: Date.now(), ...fields };
    const names = Object.keys(row);
    const insert = this.db.prepare(`INSERT INTO chatSteps (${names}) VALUES (${names.map(() => '?')})`);
    return Number(insert.run(Object.values(row).map(columnOf)).lastInsertRowid);
  }

  update(id: number, fields: Partial<Step>): void {
    const settings = Object.keys(fields).map((name) => `${name} = ?`);
    this.db.prepare(`UPDATE chatSteps SET ${settings} WHERE id = ?`).run(...Object.values(fields).map(columnOf), id);
  }

  delete(id: number): void {
    this.db.prepare('DELETE FROM chatSteps WHERE id = ?').run(id);
  }

  ofChat(chatId: string): Step[] {
    return this.where('chatId = ?', chatId);
  }

  ofRun(chatId: string, runId: string): Step[] {
    return this.where('chatId = ? AND runId = ?', chatId, runId);
  }

  open(chatId: string): Step[] {
    return this.where('chatId = ? AND omitted IS NOT NULL', chatId);
  }

  /** From the run that a message belongs to, or else from the message itself. */
  from(chatId: string, messageId: string): Step[] {
    const query = 'SELECT position, runId FROM messages WHERE chatId = ? AND id = ?';
    const message = this.db.prepare(query).raw().get(chatId, messageId) as [number, string | null] | undefined;
    if (!message) throw new SandtermError('NOT_FOUND', 'There is no such message in this chat.');
    const first = 'SELECT min(id) FROM chatSteps WHERE chatId = ? AND (anchor >= ? OR runId = ?)';
    return this.where(`chatId = ? AND id >= (${first})`, chatId, chatId, ...message);
  }

  /** Those of the same user's other chats that ran at the same time. */
  beside({ chatId, startedAt, endedAt }: Step): Step[] {
    const others = 'SELECT other.id FROM chats JOIN chats AS other USING (userId, driver) WHERE chats.id = ?';
    const overlaps = `startedAt < ? AND (endedAt > ? OR ${IS_RUNNING})`;
    const times = [endedAt ?? Date.now(), startedAt];
    return this.where(`chatId IN (${others}) AND chatId != ? AND ${overlaps}`, chatId, chatId, ...times);
  }

  /** Before a chat is deleted, and its steps with it: other chats' steps may hold its work too. */
  doubtThoseBeside(chatId: string): void {
    const isWithin = (inner: Step, outer: Step) => `${inner.folder}/`.startsWith(`${outer.folder}/`);
    for (const step of this.where(`chatId = ? AND (endedAt IS NOT NULL OR ${IS_RUNNING})`, chatId)) {
      const touched = this.beside(step).filter((other) => isWithin(step, other) || isWithin(other, step));
      for (const { id } of touched) this.update(id, { isUncertain: true });
    }
  }

  /** The paths that the chat's undos have touched in a step's folder since it began. */
  undoneSince({ chatId, folder, id }: Step): Set<Bytes> {
    const undos = this.where("chatId = ? AND kind = 'undo' AND folder = ? AND id > ?", chatId, folder, id);
    return new Set(undos.flatMap(({ files }) => files.map(([path]) => path)));
  }

  /** The undos that the agent has not heard of, which the message of `runId` now tells. */
  takeUntold(chatId: string, runId: string): Step[] {
    const failed = "SELECT 1 FROM runs WHERE runs.id = toldIn AND outcome ->> 'isUndelivered'";
    const untold = `chatId = ? AND kind = 'undo' AND (toldIn IS NULL OR toldIn = ? OR EXISTS (${failed}))`;
    const steps = this.where(untold, chatId, runId);
    if (steps.length) this.db.prepare(`UPDATE chatSteps SET toldIn = ? WHERE ${untold}`).run(runId, chatId, runId);
    return steps;
  }

  /** The first message of a run, or of the chat. */
  firstMessageId(chatId: string, runId?: string): string | undefined {
    if (runId !== undefined && !this.value('SELECT 1 FROM runs WHERE chatId = ? AND id = ?', chatId, runId)) {
      throw new SandtermError('NOT_FOUND', 'There is no such run in this chat.');
    }
    const query = 'SELECT id FROM messages WHERE chatId = ? AND isQueued = 0 AND (? IS NULL OR runId = ?)';
    return this.value(`${query} ORDER BY position`, chatId, runId, runId);
  }

  hasUsedTools({ chatId, runId, anchor }: Step): boolean {
    const query = 'SELECT 1 FROM messages WHERE chatId = ? AND isQueued = 0 AND position >= ? AND runId = ?';
    return !!this.value(`${query} AND body ->> 'role' = 'tool_use'`, chatId, anchor, runId);
  }

  /** Puts them in the run's outcome. */
  saveChanges(runId: string, changes?: RunChanges): void {
    const patch = `json_patch(json_remove(outcome, '$.changes'), ?)`;
    this.db.prepare(`UPDATE runs SET outcome = ${patch} WHERE id = ?`).run(JSON.stringify({ changes }), runId);
  }

  private where(condition: string, ...values: unknown[]): Step[] {
    return this.db
      .prepare<unknown[], Row>(`SELECT * FROM chatSteps WHERE ${condition} ORDER BY id`)
      .all(values)
      .map(stepOf);
  }

  private value<T>(query: string, ...values: unknown[]): T | undefined {
    return this.db.prepare(query).pluck().get(values) as T | undefined;
  }
}

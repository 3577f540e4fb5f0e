// The steps of chats in the database: what each run and each undo did to the files. The migration explains the columns.

import { type Selectable, type SqlBool, sql } from 'kysely';
import type { UserMemory } from '../../memory/budget.ts';
import type { RunChanges } from '../../protocol/chat-review.ts';
import type { Query, Store } from '../../store/store.ts';
import { flag, listOf, type Tables, tables } from '../../store/tables.ts';
import { notInChat } from '../errors.ts';
import { ROLE } from '../history.ts';
import type { Change, Omitted } from './changes.ts';

export interface Step extends Omit<Selectable<Tables['chatSteps']>, 'omitted' | 'files' | 'isUncertain'> {
  /** Set while it waits for its second snapshot. */
  omitted: Omitted | null;
  files: Change[];
  isUncertain: boolean;
}

type NewStep = Pick<Step, 'chatId' | 'kind' | 'folder'> & Partial<Step>;

const IMPORTED = 'No snapshots were taken before this conversation was opened as a chat.';

/** Not a gap: that stays open until its chat's next run, however long ago its command ended. */
const isRunning = (step: string) =>
  sql<SqlBool>`(${sql.id(step, 'endedAt')} IS NULL AND ${sql.id(step, 'kind')} = 'run' AND ${sql.id(step, 'before')} IS NOT NULL)`;
const otherChats = (chatId: string) =>
  sql<string>`(SELECT other.id FROM chats JOIN chats AS other USING (userId, driver) WHERE chats.id = ${chatId} AND other.id != chats.id AND NOT other.isHidden)`;

const stepOf = (row: Selectable<Tables['chatSteps']>): Step => ({
  ...row,
  omitted: JSON.parse(row.omitted ?? 'null'),
  files: JSON.parse(row.files),
  isUncertain: !!row.isUncertain,
});

function columnsOf<Fields extends Partial<Step>>({ omitted, files, isUncertain, ...plain }: Fields) {
  return {
    ...plain,
    omitted: omitted && JSON.stringify(omitted),
    files: files && JSON.stringify(files),
    isUncertain: isUncertain === undefined ? undefined : flag(isUncertain),
  };
}

export function insertStep(fields: NewStep): Query {
  const anchor = sql<number>`(SELECT coalesce(max(position), 0) FROM messages WHERE chatId = ${fields.chatId} AND isQueued = 0)`;
  return tables.insertInto('chatSteps').values({ anchor, startedAt: Date.now(), ...columnsOf(fields) });
}

/** For a chat's messages so far, which were said before it was one. */
export const importedStep = (chatId: string, folder: string): Query =>
  insertStep({ chatId, kind: 'run', folder, problem: IMPORTED });

/** For a chat that is deleted, and its steps with it: other chats' steps may hold its work too. */
export function doubtStepsBeside(chatId: string): Query {
  const overlaps = sql<SqlBool>`EXISTS (SELECT 1 FROM chatSteps AS gone WHERE gone.chatId = ${chatId}
    AND (gone.endedAt IS NOT NULL OR ${isRunning('gone')})
    AND chatSteps.startedAt < coalesce(gone.endedAt, ${Date.now()})
    AND (chatSteps.endedAt > gone.startedAt OR ${isRunning('chatSteps')})
    AND (instr(gone.folder || '/', chatSteps.folder || '/') = 1 OR instr(chatSteps.folder || '/', gone.folder || '/') = 1))`;
  return tables
    .updateTable('chatSteps')
    .set({ isUncertain: 1 })
    .where('chatId', 'in', otherChats(chatId))
    .where(overlaps);
}

const all = tables.selectFrom('chatSteps').selectAll().orderBy('id');

/** One chat's. */
export class Steps {
  private readonly own;
  private readonly messages;

  constructor(
    private readonly store: Store,
    private readonly userId: string,
    private readonly chatId: string,
    private readonly memory: UserMemory,
  ) {
    this.own = all.where('chatId', '=', chatId);
    this.messages = tables.selectFrom('messages').where('chatId', '=', chatId);
  }

  async add(fields: Omit<NewStep, 'chatId'>): Promise<void> {
    await this.store.write(this.userId, insertStep({ ...fields, chatId: this.chatId }));
  }

  async update(id: number, fields: Partial<Step>): Promise<void> {
    await this.store.write(this.userId, tables.updateTable('chatSteps').set(columnsOf(fields)).where('id', '=', id));
  }

  async delete(id: number): Promise<void> {
    await this.store.write(this.userId, tables.deleteFrom('chatSteps').where('id', '=', id));
  }

  /** Of a run, or of the whole chat. */
  list(runId?: string): Promise<Step[]> {
    return this.read(runId === undefined ? this.own : this.own.where('runId', '=', runId));
  }

  open(): Promise<Step[]> {
    return this.read(this.own.where('omitted', 'is not', null));
  }

  /** From the run that a message belongs to, or else from the message itself. */
  async from(messageId: string): Promise<Step[]> {
    const query = this.messages.select(['position', 'runId']).where('id', '=', messageId);
    const [message] = await this.store.read(this.userId, query);
    if (!message) throw notInChat('message');
    const first = sql<number>`(SELECT min(id) FROM chatSteps
      WHERE chatId = ${this.chatId} AND (anchor >= ${message.position} OR runId = ${message.runId}))`;
    return this.read(this.own.where('id', '>=', first));
  }

  /** Those of the same user's other chats that ran at the same time. */
  beside({ startedAt, endedAt }: Step): Promise<Step[]> {
    const begunBefore = all
      .where('chatId', 'in', otherChats(this.chatId))
      .where('startedAt', '<', endedAt ?? Date.now());
    return this.read(begunBefore.where(({ eb, or }) => or([eb('endedAt', '>', startedAt), isRunning('chatSteps')])));
  }

  /** The chat's undos in a folder, after the step with this id. */
  undos(folder: string, afterId = 0): Promise<Step[]> {
    return this.read(this.own.where('kind', '=', 'undo').where('folder', '=', folder).where('id', '>', afterId));
  }

  /** The undos that the agent has not heard of, which the message of `runId` now tells. */
  async takeUntold(runId: string): Promise<Step[]> {
    const failed = sql<SqlBool>`EXISTS (SELECT 1 FROM runs WHERE runs.id = toldIn AND outcome ->> 'isUndelivered')`;
    const undos = this.own.where('kind', '=', 'undo');
    const steps = await this.read(
      undos.where(({ eb, or }) => or([eb('toldIn', 'is', null), eb('toldIn', '=', runId), failed])),
    );
    const told = tables
      .updateTable('chatSteps')
      .set({ toldIn: runId })
      .where('id', 'in', listOf(steps.map(({ id }) => id)));
    if (steps.length) await this.store.write(this.userId, told);
    return steps;
  }

  /** The first message of a run, or of the chat. */
  async firstMessageId(runId?: string): Promise<string | undefined> {
    let query = this.messages.select('id').where('isQueued', '=', 0).orderBy('position').limit(1);
    if (runId !== undefined) {
      const run = tables.selectFrom('runs').select('id').where('chatId', '=', this.chatId).where('id', '=', runId);
      if (!(await this.store.read(this.userId, run)).length) throw notInChat('run');
      query = query.where('runId', '=', runId);
    }
    return (await this.store.read(this.userId, query))[0]?.id;
  }

  async hasUsedTools({ runId, anchor }: Step): Promise<boolean> {
    const later = this.messages.select('id').where('isQueued', '=', 0).where('position', '>=', anchor);
    return (
      (await this.store.read(this.userId, later.where('runId', '=', runId).where(ROLE, '=', 'tool_use').limit(1)))
        .length > 0
    );
  }

  private async read(query: typeof all): Promise<Step[]> {
    return (await this.store.turn(this.userId, (db) => db.readAll(query, this.memory))).map(stepOf);
  }
}

/** Puts them in the run's outcome. */
export function saveRunChanges(runId: string, changes?: RunChanges): Query {
  const outcome = sql<string>`json_patch(json_remove(outcome, '$.changes'), ${JSON.stringify({ changes })})`;
  return tables.updateTable('runs').set({ outcome }).where('id', '=', runId);
}

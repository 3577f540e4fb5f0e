// The chats in the database. history.ts and writes.ts have their messages.

import { type Selectable, sql } from 'kysely';
import type { DriverName } from '../config/schema.ts';
import type { UserMemory } from '../memory/budget.ts';
import { type Query, SLICE_BYTES, type Store, type Turn } from '../store/store.ts';
import { listOf, type Tables, tables } from '../store/tables.ts';
import type { AgentOptions } from './backend.ts';

export interface ChatRecord extends AgentOptions {
  id: string;
  userId: string;
  driver: DriverName;
  backend: string;
  /** Empty until it is given one. */
  title: string;
  allowedTools: string[];
  createdAt: number;
  updatedAt: number;
}

/** Why a chat is hidden. */
const [IMPORTING, DELETING] = [1, 2] as const;
const RECENT_FOLDERS = 20;
/** What one commit deletes. A step can list 10,000 files. */
const DELETED_AT_ONCE = { chats: 50, messages: 200, runs: 1000, chatSteps: 20 };

export const chatsOf = (userId: string) =>
  tables.selectFrom('chats').where('userId', '=', userId).where('isHidden', '=', 0);

function recordOf({ rowid: _, bytes: __, isHidden: ___, ...row }: Selectable<Tables['chats']>): ChatRecord {
  return { ...row, allowedTools: JSON.parse(row.allowedTools) };
}

export const insertChat = (record: ChatRecord, isImporting: boolean): Query =>
  tables
    .insertInto('chats')
    .values({ ...record, allowedTools: JSON.stringify(record.allowedTools), isHidden: isImporting ? IMPORTING : 0 });

export function updateChat({
  id,
  title,
  cwd,
  model,
  permissionMode,
  allowedTools,
  sessionId,
  updatedAt,
}: ChatRecord): Query {
  const fields = {
    title,
    cwd,
    model,
    permissionMode,
    allowedTools: JSON.stringify(allowedTools),
    sessionId,
    updatedAt,
  };
  return tables.updateTable('chats').set(fields).where('id', '=', id);
}

export const hideChats = (ids: string[]): Query =>
  tables.updateTable('chats').set({ isHidden: DELETING }).where('id', 'in', listOf(ids));

/** It returns no row if the chat was deleted meanwhile. */
export const finishImport = (id: string): Query =>
  tables
    .updateTable('chats')
    .set({ isHidden: 0 })
    .where('id', '=', id)
    .where('isHidden', '=', IMPORTING)
    .returning('id');

export async function findChat(db: Turn, userId: string, id: string): Promise<ChatRecord | undefined> {
  return (await db.read(chatsOf(userId).selectAll().where('id', '=', id))).map(recordOf)[0];
}

export async function countChats(db: Turn, userId: string): Promise<number> {
  return (await db.read(chatsOf(userId).select(tables.fn.countAll<number>().as('count'))))[0]?.count ?? 0;
}

export class ChatStore {
  constructor(
    private readonly store: Store,
    private readonly driver: DriverName,
  ) {}

  async list(userId: string, memory: UserMemory): Promise<ChatRecord[]> {
    const query = chatsOf(userId).selectAll().orderBy('updatedAt', 'desc').orderBy('rowid', 'desc');
    return (await this.store.turn(userId, (db) => db.readAll(query, memory))).map(recordOf);
  }

  /** Over all users. */
  async count(): Promise<number> {
    const query = tables.selectFrom('chats').select(tables.fn.countAll<number>().as('count')).where('isHidden', '=', 0);
    return (await this.store.lookUp(query))[0]?.count ?? 0;
  }

  async recentFolders(userId: string): Promise<string[]> {
    const folders = chatsOf(userId).select('cwd').where('driver', '=', this.driver).groupBy('cwd');
    const query = folders.orderBy(({ fn }) => fn.max('updatedAt'), 'desc').limit(RECENT_FOLDERS);
    return (await this.store.read(userId, query)).map(({ cwd }) => cwd);
  }

  /** From each conversation of a backend's to the user's chat that has it. */
  async bySession(userId: string, backend: string): Promise<Map<string, string>> {
    const query = chatsOf(userId)
      .select(['sessionId', 'id'])
      .where('driver', '=', this.driver)
      .where('backend', '=', backend);
    const rows = await this.store.read(userId, query);
    return new Map(rows.flatMap(({ sessionId, id }) => (sessionId ? [[sessionId, id]] : [])));
  }

  /** Those whose import or deletion an earlier server did not finish. */
  hidden(): Promise<{ userId: string; id: string }[]> {
    return this.store.lookUp(tables.selectFrom('chats').select(['userId', 'id']).where('isHidden', '!=', 0));
  }

  /** Deletes hidden chats in small commits, between which all other work goes on. */
  async erase(userId: string, ids: string[]): Promise<void> {
    const free = (query: Query) => this.store.turn(userId, (db) => db.free(query));
    for (let start = 0; start < ids.length; start += DELETED_AT_ONCE.chats) {
      const some = listOf(ids.slice(start, start + DELETED_AT_ONCE.chats));
      while (await this.store.turn(userId, (db) => eraseMessages(db, some)));
      for (const table of ['runs', 'chatSteps'] as const) {
        const slice = tables.selectFrom(table).select('id').where('chatId', 'in', some).limit(DELETED_AT_ONCE[table]);
        const query = tables.deleteFrom(table).where('id', 'in', slice).returning('chatId');
        while ((await free(query))[0].length === DELETED_AT_ONCE[table]);
      }
      await free(tables.deleteFrom('chats').where('id', 'in', some));
    }
  }
}

/** Resolves with whether there were any. */
async function eraseMessages(db: Turn, chatIds: ReturnType<typeof listOf<string>>): Promise<boolean> {
  const size = sql<number>`octet_length(body) + (SELECT total(octet_length(data)) FROM images WHERE messageId = id)`;
  const query = tables
    .selectFrom('messages')
    .select(['position', size.as('bytes')])
    .where('chatId', 'in', chatIds);
  let room = SLICE_BYTES;
  const positions = (await db.read(query.limit(DELETED_AT_ONCE.messages))).flatMap(({ position, bytes }) => {
    room -= bytes;
    return room + bytes > 0 ? position : [];
  });
  if (positions.length) await db.free(tables.deleteFrom('messages').where('position', 'in', listOf(positions)));
  return positions.length > 0;
}

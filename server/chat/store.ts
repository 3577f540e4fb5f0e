// The chats in the database. history.ts has their messages.
import type { DriverName } from '../config/schema.ts';
import type { Database } from '../store/database.ts';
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

type Row = Omit<ChatRecord, 'allowedTools'> & { allowedTools: string };
const RECENT_FOLDERS = 20;

const recordOf = (row: Row): ChatRecord => ({ ...row, allowedTools: JSON.parse(row.allowedTools) });

export class ChatStore {
  private readonly upsert;

  constructor(private readonly db: Database) {
    this.upsert = db.prepare<Row>(`INSERT INTO chats VALUES
      (:id, :userId, :driver, :title, :cwd, :model, :permissionMode, :allowedTools, :sessionId, 0, :createdAt, :updatedAt,
        :backend)
      ON CONFLICT DO UPDATE SET title = :title, cwd = :cwd, model = :model, permissionMode = :permissionMode,
        allowedTools = :allowedTools, sessionId = :sessionId, updatedAt = :updatedAt`);
  }

  save(record: ChatRecord): void {
    this.upsert.run({ ...record, allowedTools: JSON.stringify(record.allowedTools) });
  }

  find(id: string): ChatRecord | undefined {
    const row = this.db.prepare<[string], Row>('SELECT * FROM chats WHERE id = ?').get(id);
    return row && recordOf(row);
  }

  list(userId: string): ChatRecord[] {
    const query = 'SELECT * FROM chats WHERE userId = ? ORDER BY updatedAt DESC, rowid DESC';
    return this.db.prepare<[string], Row>(query).all(userId).map(recordOf);
  }

  count(userId?: string): number {
    const query = `SELECT count(*) FROM chats ${userId ? 'WHERE userId = :userId' : ''}`;
    return this.db.prepare(query).pluck().get({ userId }) as number;
  }

  recentFolders(userId: string, driver: DriverName): string[] {
    const query =
      'SELECT cwd FROM chats WHERE userId = ? AND driver = ? GROUP BY cwd ORDER BY max(updatedAt) DESC LIMIT ?';
    return this.db.prepare<unknown[], string>(query).pluck().all(userId, driver, RECENT_FOLDERS);
  }

  delete(id: string): void {
    this.db.prepare('DELETE FROM chats WHERE id = ?').run(id);
  }
}

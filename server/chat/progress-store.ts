// The tasks, plan, context and wake-ups of chats in the database.
import type { Progress, Task } from '../protocol/chat-progress.ts';
import type { Database } from '../store/database.ts';

export interface StoredProgress extends Progress {
  /** Oldest first. */
  tasks: Task[];
  /** The credential behind the run that last scheduled a wake-up. */
  wakeupSender: string;
}

const NOTHING: StoredProgress = { tasks: [], plan: [], context: { used: 0 }, wakeups: [], wakeupSender: '' };

export class ProgressStore {
  private readonly select;
  private readonly put;

  constructor(db: Database) {
    this.select = db.prepare<[string], [string, string]>('SELECT part, value FROM chatProgress WHERE chatId = ?').raw();
    this.put = db.prepare('INSERT OR REPLACE INTO chatProgress VALUES (?, ?, ?)');
  }

  load(chatId: string): StoredProgress {
    const parts = this.select.all(chatId).map(([part, value]) => [part, JSON.parse(value)]);
    return { ...NOTHING, ...Object.fromEntries(parts) };
  }

  save(chatId: string, parts: Partial<StoredProgress>): void {
    for (const [part, value] of Object.entries(parts)) this.put.run(chatId, part, JSON.stringify(value));
  }
}

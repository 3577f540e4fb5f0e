// Writes chats straight into a stopped server's database, since a real agent would take hours to say as much.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { ChatClient } from '../../../test/support/chat-client.ts';
import type { Account, LoadedServer } from './server.ts';
import { excerpt } from './text.ts';

interface Amount {
  chats: number;
  /** In each chat. A question and its reply make one run. */
  runs: number;
  charsPerMessage: number;
}

function insert(db: Sqlite.Database, userId: string, { chats, runs, charsPerMessage }: Amount): string[] {
  const addChat = db.prepare(`
    INSERT INTO chats (id, userId, driver, title, cwd, permissionMode, allowedTools, bytes, createdAt, updatedAt)
    VALUES (:chatId, :userId, 'docker', 'Seeded', '/workspace', 'default', '[]', :bytes, :now, :now)`);
  const addRun = db.prepare('INSERT INTO runs (id, chatId, outcome) VALUES (?, ?, ?)');
  const addMessage = db.prepare('INSERT INTO messages (id, chatId, runId, isQueued, body) VALUES (?, ?, ?, 0, ?)');
  const now = Date.now();
  let messages = 0;
  return Array.from({ length: chats }, () => {
    const chatId = randomUUID();
    addChat.run({ chatId, userId, bytes: 2 * runs * charsPerMessage, now });
    for (let run = 0; run < runs; run++) {
      const runId = randomUUID();
      addRun.run(runId, chatId, JSON.stringify({ runId, status: 'success', costUsd: 0.01, durationMs: 1000 }));
      for (const role of ['user', 'assistant']) {
        const [id, text] = [randomUUID(), excerpt(messages++, charsPerMessage)];
        addMessage.run(id, chatId, runId, JSON.stringify({ id, createdAt: now, role, text, runId }));
      }
    }
    return chatId;
  });
}

/** Returns the chats' ids, once the server runs again and has indexed their words. */
export async function seedChats(server: LoadedServer, { id, token }: Account, amount: Amount): Promise<string[]> {
  await server.stop();
  const db = new Sqlite(join(server.dataDir, 'sandterm.db'));
  const ids = db.transaction(insert)(db, id, amount);
  db.close();
  await server.start();
  const client = new ChatClient(server, { token });
  client.waitMs *= 3;
  // A search waits for the index.
  await client.call('chats.search', { query: 'import' });
  client.close();
  return ids;
}

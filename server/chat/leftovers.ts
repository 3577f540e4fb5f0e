// What the server before left unfinished in the chats: runs, queues, processes and wake-ups.
import type { ChatMessage } from '../protocol/chat.ts';
import type { Database } from '../store/database.ts';
import type { OpenRun } from './history.ts';

export interface Leftover {
  userId: string;
  chatId: string;
  /** `asked` is missing from one that the agent began by itself. */
  runs: (OpenRun & { asked?: { message: ChatMessage; sender: string } })[];
  queue: [messageId: string, sender: string][];
}

export function findLeftovers(db: Database): Leftover[] {
  const chats = db.prepare<
    [],
    Pick<Leftover, 'userId' | 'chatId'>
  >(`SELECT userId, id AS chatId FROM chats WHERE id IN (
    SELECT chatId FROM runs WHERE outcome IS NULL UNION SELECT chatId FROM messages WHERE isQueued = 1
    UNION SELECT chatId FROM chatCheckpoints
    UNION SELECT chatId FROM chatProgress WHERE part = 'wakeups' AND value != '[]')`);
  const runs = db.prepare<[string], Omit<OpenRun, 'isPending'> & { isPending: number }>(
    'SELECT id, partialText, isPending FROM runs WHERE chatId = ? AND outcome IS NULL ORDER BY rowid',
  );
  const asking = db.prepare<[string, string], { body: string; sender: string }>(`SELECT body, credentialId AS sender
    FROM messages WHERE chatId = ? AND runId = ? AND credentialId IS NOT NULL`);
  // A message from before senders were stored has none, and so counts as revoked.
  const queue = db.prepare<[string], [string, string]>(
    "SELECT id, coalesce(credentialId, '') FROM messages WHERE chatId = ? AND isQueued = 1 ORDER BY position",
  );
  return chats.all().map(({ userId, chatId }) => ({
    userId,
    chatId,
    runs: runs.all(chatId).map((run) => {
      const row = asking.get(chatId, run.id);
      return {
        ...run,
        isPending: !!run.isPending,
        asked: row && { message: JSON.parse(row.body), sender: row.sender },
      };
    }),
    queue: queue.raw().all(chatId),
  }));
}

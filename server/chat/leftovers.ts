// What the server before left unfinished in the chats: runs, queues, processes and wake-ups.
import type { Store, Turn } from '../store/store.ts';
import { tables } from '../store/tables.ts';
import { type Checkpoint, readCheckpoint } from './checkpoints.ts';
import type { OpenRun } from './writes.ts';

export interface Leftover {
  /** `asked` is missing from one that the agent began by itself. */
  runs: (OpenRun & { asked?: { messageId: string; sender: string } })[];
  queue: [messageId: string, sender: string][];
  checkpoint?: Checkpoint;
}

export function findUnfinishedChats(store: Store): Promise<{ userId: string; id: string }[]> {
  const ids = tables
    .selectFrom('runs')
    .select('chatId')
    .where('outcome', 'is', null)
    // Not a parameter, or the index of the queued ones could not be used.
    .union(
      tables
        .selectFrom('messages')
        .select('chatId')
        .where(({ eb, lit }) => eb('isQueued', '=', lit(1))),
    )
    .union(tables.selectFrom('chatCheckpoints').select('chatId'))
    .union(tables.selectFrom('chatProgress').select('chatId').where('part', '=', 'wakeups').where('value', '!=', '[]'));
  return store.lookUp(
    tables.selectFrom('chats').select(['userId', 'id']).where('id', 'in', ids).where('isHidden', '=', 0),
  );
}

export async function readLeftover(db: Turn, chatId: string): Promise<Leftover> {
  const messages = tables.selectFrom('messages').select(['id', 'credentialId']).where('chatId', '=', chatId);
  const open = tables.selectFrom('runs').selectAll().where('chatId', '=', chatId).where('outcome', 'is', null);
  const runs: Leftover['runs'] = [];
  for (const { id, partialText, isPending } of await db.read(open.orderBy('rowid'))) {
    const [row] = await db.read(messages.where('runId', '=', id).where('credentialId', 'is not', null));
    runs.push({
      id,
      partialText,
      isPending: !!isPending,
      asked: row && { messageId: row.id, sender: row.credentialId ?? '' },
    });
  }
  const queued = await db.read(messages.where('isQueued', '=', 1).orderBy('position'));
  // A message from before senders were stored has none, and so counts as revoked.
  return {
    runs,
    queue: queued.map(({ id, credentialId }) => [id, credentialId ?? '']),
    checkpoint: await readCheckpoint(db, chatId),
  };
}

/** The credentials on which it rests. */
export const sendersOf = ({ runs, queue, checkpoint }: Leftover): string[] =>
  [...runs.map(({ asked }) => asked?.sender), ...queue.map(([, sender]) => sender), checkpoint?.sender].filter(
    (sender) => sender !== undefined,
  );

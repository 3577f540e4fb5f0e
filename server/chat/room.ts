// How much one user's chats hold. An agent's messages cannot wait to ask the database, so the count is kept between readings.
import { SandtermError } from '../protocol/errors.ts';
import type { Query, Store } from '../store/store.ts';
import { tables } from '../store/tables.ts';
import { chatsOf } from './store.ts';

export class Room {
  private usedBytes = 0;
  /** Ever, so that a reading can add what came while it was under way. */
  private chargedBytes = 0;

  constructor(
    private readonly store: Store,
    private readonly userId: string,
    private readonly limits: { chatBytesPerUser: number },
  ) {}

  async measure(): Promise<void> {
    const query = chatsOf(this.userId).select(({ fn }) => fn.sum<number | null>('bytes').as('bytes'));
    const before = this.chargedBytes;
    const [row] = await this.store.read(this.userId, query);
    this.usedBytes = (row?.bytes ?? 0) + this.chargedBytes - before;
  }

  check(): void {
    const limit = this.limits.chatBytesPerUser;
    if (this.usedBytes < limit) return;
    throw new SandtermError('LIMIT_REACHED', `Your chats hold ${limit} bytes, which is the limit. Delete some.`);
  }

  charge(chatId: string, bytes: number): Query {
    this.usedBytes += bytes;
    this.chargedBytes += bytes;
    return tables
      .updateTable('chats')
      .set((eb) => ({ bytes: eb('bytes', '+', bytes) }))
      .where('id', '=', chatId);
  }
}

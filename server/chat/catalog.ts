// Makes and deletes chats. A large one takes many commits, and is hidden meanwhile, so that nobody finds half of it.
import { newId } from '../auth/secrets.ts';
import type { DriverName } from '../config/schema.ts';
import type { DataFolder } from '../data-folder.ts';
import type { Chat, RequestOf } from '../protocol/chat.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { type Query, SLICE_BYTES, type Turn } from '../store/store.ts';
import { tables } from '../store/tables.ts';
import type { PastMessage } from './backend.ts';
import { describeChat } from './chat.ts';
import type { Chats } from './chats.ts';
import { doubtStepsBeside, importedStep } from './review/steps.ts';
import { markStoresDue } from './review/stores.ts';
import { type ChatRecord, ChatStore, countChats, finishImport, hideChats, insertChat } from './store.ts';
import { newMessage } from './writes.ts';

/** The queries of one commit of an import, unless a slice's bytes are reached first. */
const IMPORTED_AT_ONCE = 100;

export class Catalog {
  readonly stored: ChatStore;

  constructor(
    private readonly chats: Chats,
    private readonly folder: Pick<DataFolder, 'config' | 'store'>,
    private readonly driver: DriverName,
  ) {
    this.stored = new ChatStore(folder.store, driver);
  }

  async list(userId: string): Promise<Chat[]> {
    const records = await this.stored.list(userId, this.chats.memory.of(userId));
    return records.map((record) => this.chats.findOpen(userId, record.id)?.chat.describe() ?? describeChat(record));
  }

  async create(sandbox: Sandbox, request: RequestOf<'chat.create'>): Promise<Chat> {
    const { backends, builtIn, folders, review } = this.chats;
    const { backend = builtIn.id } = request;
    backends.check(backend);
    let cwd = await folders.resolve(sandbox, request.cwd);
    if (request.worktree) {
      await this.folder.store.turn(sandbox.id, (db) => this.checkCount(db, sandbox.id));
      cwd = await review.addWorktree(sandbox.id, cwd);
    }
    return this.add(sandbox.id, { ...request, backend, cwd });
  }

  /** A new chat, with what was said before it was one. */
  async add(
    userId: string,
    given: Pick<ChatRecord, 'backend' | 'cwd'> & Partial<ChatRecord>,
    past: PastMessage[] = [],
  ): Promise<Chat> {
    const { backend, cwd, title = '', model = null, permissionMode = 'default', sessionId = null } = given;
    const now = Date.now();
    const settings = { backend, title, cwd, model, permissionMode, allowedTools: [], sessionId };
    const record = { id: newId(), userId, driver: this.driver, ...settings, createdAt: now, updatedAt: now };
    try {
      const last = past.length ? await this.storePast(record, past) : [insertChat(record, false)];
      await this.folder.store.turn(userId, async (db) => {
        await this.checkCount(db, userId);
        const [finished] = await db.write(...last);
        if (past.length && !finished?.length)
          throw new SandtermError('CHAT_NOT_FOUND', 'The chat was deleted meanwhile.');
      });
    } catch (error) {
      if (past.length) this.eraseSoon(userId, record.id);
      throw error;
    }
    const chat = describeChat(record);
    this.chats.subscribersOf(userId).tell({ type: 'chat.created', chat });
    return chat;
  }

  /** It is gone for good once this resolves. Its rows follow, bit by bit. */
  async delete(userId: string, id: string, ...alongside: Query[]): Promise<void> {
    void this.chats.get(userId, id).abort({ status: 'stopped' });
    await this.folder.store.turn(userId, (db) => this.hide(db, userId, [id], doubtStepsBeside(id), ...alongside));
    this.eraseSoon(userId, id);
  }

  /** Deletes all of a user's chats, and resolves when their rows are gone. */
  async purge(userId: string): Promise<void> {
    for (const conversation of this.chats.conversations(userId)) void conversation.abort({ status: 'stopped' });
    const ids = await this.folder.store.turn(userId, async (db) => {
      const rows = await db.read(tables.selectFrom('chats').select('id').where('userId', '=', userId));
      const ids = rows.map(({ id }) => id);
      await this.hide(db, userId, ids);
      return ids;
    });
    this.chats.readiness.forget(userId);
    await this.stored.erase(userId, ids);
  }

  /** At the start, for the imports and deletions that a crash, a shutdown or a full disk cut short. */
  async eraseHidden(): Promise<void> {
    for (const { userId, id } of await this.stored.hidden()) this.eraseSoon(userId, id);
  }

  private eraseSoon(userId: string, id: string): void {
    this.stored.erase(userId, [id]).catch((error) => this.chats.explain(error));
  }

  private async hide(db: Turn, userId: string, ids: string[], ...alongside: Query[]): Promise<void> {
    const { chats } = this;
    await db.free(markStoresDue(userId, ids), hideChats(ids), ...alongside);
    await chats.discard(userId, ids);
    chats
      .roomOf(userId)
      .measure()
      .catch((error) => chats.explain(error));
    chats.review.stores.prune(userId);
  }

  /** Stores a hidden chat. Resolves with the queries that finish it. */
  private async storePast(record: ChatRecord, past: PastMessage[]): Promise<Query[]> {
    const { id, userId, cwd } = record;
    const room = this.chats.roomOf(userId);
    await room.measure();
    room.check();
    let [queries, bytes] = [[insertChat(record, true)], 0];
    for (const [index, { message, ...attachments }] of past.entries()) {
      const added = newMessage(id, message, attachments);
      queries.push(...added.queries);
      bytes += added.bytes;
      if (queries.length < IMPORTED_AT_ONCE && bytes < SLICE_BYTES && index < past.length - 1) continue;
      await this.folder.store.write(userId, ...queries, room.charge(id, bytes));
      [queries, bytes] = [[], 0];
    }
    const hasUsedTools = past.some(({ message }) => message.role === 'tool_use');
    return [finishImport(id), ...(hasUsedTools ? [importedStep(id, cwd)] : [])];
  }

  private async checkCount(db: Turn, userId: string): Promise<void> {
    const limit = this.folder.config.limits.chatsPerUser;
    if ((await countChats(db, userId)) < limit) return;
    throw new SandtermError('LIMIT_REACHED', `You have ${limit} chats, which is the limit. Delete one first.`);
  }
}

// The chats that are in use: finding them, carrying them over a restart, and the limit on their processes.

import { EventEmitter } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import type { Principal } from '../auth/credentials.ts';
import type { DriverName } from '../config/schema.ts';
import type { DataFolder } from '../data-folder.ts';
import type { MemoryBudget } from '../memory/budget.ts';
import type { Chat, RequestOf } from '../protocol/chat.ts';
import { SandtermError, userError } from '../protocol/errors.ts';
import type { Sandboxes } from '../sandbox/sandboxes.ts';
import { UserRows } from '../store/user-rows.ts';
import type { Backend, BuiltInBackend, Outcome } from './backend.ts';
import { Backends } from './backends.ts';
import { Catalog } from './catalog.ts';
import { Completions } from './completions.ts';
import { Conversation } from './conversation.ts';
import { noSuchChat, shuttingDown } from './errors.ts';
import { Folders } from './folders.ts';
import { leave, takeUp } from './handover.ts';
import { History } from './history.ts';
import { Imports } from './imports.ts';
import { findUnfinishedChats, type Leftover, readLeftover, sendersOf } from './leftovers.ts';
import { readProgress, type StoredProgress } from './progress.ts';
import { Readiness } from './readiness.ts';
import { Recorder } from './recorder.ts';
import { Review } from './review/review.ts';
import { Room } from './room.ts';
import { MessageSearch } from './search.ts';
import { type ChatRecord, findChat } from './store.ts';
import { Subscribers } from './subscribers.ts';

/** Of a purge's thousands of deletions, in one turn of the event loop. */
const TOLD_AT_ONCE = 100;

interface UserChats {
  subscribers: Subscribers;
  room: Room;
  /** Those used since the server started. */
  conversations: Map<string, Conversation>;
}

/** The chats that the server before left unfinished, and which of their credentials no longer hold. */
interface Leftovers {
  byConversation: Map<Conversation, Leftover>;
  revoked: Set<string>;
}

export class Chats {
  readonly changes = new EventEmitter<{ runEnded: [userId: string, chatId: string, outcome: Outcome] }>();
  readonly folders: Folders;
  readonly readiness: Readiness;
  readonly completions: Completions;
  readonly search: MessageSearch;
  readonly imports = new Imports(this);
  readonly review: Review;
  readonly catalog: Catalog;
  private readonly byUser = new Map<string, UserChats>();
  private readonly stateListeners = new Set<(userId: string) => void>();
  private isClosed = false;

  private constructor(
    private readonly folder: DataFolder,
    private readonly sandboxes: Sandboxes,
    readonly memory: MemoryBudget,
    private readonly driver: DriverName,
    readonly builtIn: BuiltInBackend,
    readonly backends: Backends,
  ) {
    this.catalog = new Catalog(this, folder, driver);
    this.review = new Review(folder, sandboxes, driver);
    this.folders = new Folders(sandboxes.driver.isolated);
    this.readiness = new Readiness(builtIn);
    this.completions = new Completions(this.folders);
    this.search = new MessageSearch(folder.store);
  }

  static async load(
    folder: DataFolder,
    sandboxes: Sandboxes,
    memory: MemoryBudget,
    driver: DriverName,
    builtIn: BuiltInBackend,
    configured: Backend[] = [],
  ): Promise<Chats> {
    const backends = new Backends(folder.store, await UserRows.load(folder.store, 'chatOffers'), [
      builtIn,
      ...configured,
    ]);
    const chats = new Chats(folder, sandboxes, memory, driver, builtIn, backends);
    await chats.catalog.eraseHidden();
    return chats;
  }

  async findLeftovers(): Promise<Leftovers> {
    const { store, credentials } = this.folder;
    const byConversation = new Map<Conversation, Leftover>();
    for (const { userId, id } of await findUnfinishedChats(store)) {
      const conversation = (await this.load(userId, id)) as Conversation;
      conversation.chat.hasReply = await conversation.chat.history.hasReply();
      byConversation.set(conversation, await store.turn(userId, (db) => readLeftover(db, id)));
    }
    return { byConversation, revoked: await credentials.revokedAmong([...byConversation.values()].flatMap(sendersOf)) };
  }

  /**
   * Takes over from the server before. Call it before any sandbox is adopted, which ends unclaimed programs.
   * A server that stands apart leaves the chats of other drivers to the next that has theirs.
   */
  restore({ byConversation, revoked }: Leftovers, { standsApart = false } = {}): void {
    for (const [conversation, leftover] of byConversation) {
      const { driver, backend, updatedAt } = conversation.chat.record;
      if (standsApart && driver !== this.driver) continue;
      takeUp(conversation, leftover, {
        mayResume: driver === this.driver && this.canOutlive && this.backends.has(backend),
        mayStart: Date.now() - updatedAt < this.folder.config.sandbox.outlive,
        isRevoked: (sender) => revoked.has(sender),
      });
    }
  }

  /** After a reload. A process that runs already goes on as it was started. */
  setBackends(configured: Backend[]): void {
    this.backends.all = [this.builtIn, ...configured];
    for (const userId of this.byUser.keys()) this.tellBackends(userId);
  }

  subscribersOf(userId: string): Subscribers {
    return this.of(userId).subscribers;
  }

  roomOf(userId: string): Room {
    return this.of(userId).room;
  }

  /** What is going on now, over all users. */
  activity(): { running: number; processes: number } {
    const all = this.conversations();
    return {
      running: all.filter(({ run }) => run).length,
      processes: all.filter(({ keeper }) => keeper.hasProcess).length,
    };
  }

  /** The user's chats in which an agent works, or waits for an answer. */
  busy(userId: string): Chat[] {
    return this.conversations(userId)
      .map(({ chat }) => chat.describe())
      .filter(({ state, hasBackgroundWork }) => state === 'running' || state === 'waiting' || hasBackgroundWork);
  }

  /** Calls `listener` when the state of one of a user's chats has changed. Returns the way to stop. */
  onStateChange(listener: (userId: string) => void): () => void {
    this.stateListeners.add(listener);
    return () => void this.stateListeners.delete(listener);
  }

  /** One that was used since the server started, unless it has been deleted. */
  findOpen(userId: string, id: string): Conversation | undefined {
    return this.of(userId).conversations.get(id);
  }

  /** Makes a chat of the user's known to `get`, if there is one. */
  async load(userId: string, id: string): Promise<Conversation | undefined> {
    const { conversations, room } = this.of(userId);
    if (conversations.has(id)) return conversations.get(id);
    await room.measure();
    // All in one turn, so that a deletion comes before it or after it.
    return this.folder.store.turn(userId, async (db) => {
      const record = !conversations.has(id) && (await findChat(db, userId, id));
      if (record) conversations.set(id, this.open(record, await readProgress(db, id)));
      return conversations.get(id);
    });
  }

  /** After `load`. Another user's chat is as unknown as one that never was. */
  get(userId: string, id: string): Conversation {
    const conversation = this.findOpen(userId, id);
    if (!conversation) throw noSuchChat();
    return conversation;
  }

  checkNotClosed(): void {
    if (this.isClosed) throw shuttingDown();
  }

  /** A chat that can go on. One made under another driver, or whose backend is gone, can only be read. */
  resumable(userId: string, id: string): Conversation {
    const conversation = this.inThisSandbox(userId, id);
    this.backends.check(conversation.chat.record.backend);
    return conversation;
  }

  /** A chat whose files this server can reach. */
  inThisSandbox(userId: string, id: string): Conversation {
    this.checkNotClosed();
    const conversation = this.get(userId, id);
    const { driver } = conversation.chat.record;
    if (driver === this.driver) return conversation;
    const problem = `This chat was made in the "${driver}" sandbox, and this server uses "${this.driver}".`;
    throw new SandtermError(
      'WRONG_DRIVER',
      `${problem} Start a new chat, or start the server with --sandbox ${driver}.`,
    );
  }

  /** Returns the chat that had the request. */
  answer(who: Principal, request: RequestOf<'permission.respond'>): Conversation {
    const asker = this.conversations(who.userId).find((each) => each.answer(who, request.requestId, request));
    if (asker) return asker;
    throw new SandtermError('PERMISSION_NOT_FOUND', 'That request is not open. It was answered, or its run has ended.');
  }

  /** Once they are deleted. */
  async discard(userId: string, chatIds: string[]): Promise<void> {
    const { conversations, subscribers } = this.of(userId);
    for (const chatId of chatIds) {
      conversations.get(chatId)?.discard();
      conversations.delete(chatId);
    }
    for (const [told, chatId] of chatIds.entries()) {
      if (told > 0 && told % TOLD_AT_ONCE === 0) await setImmediate();
      subscribers.tell({ type: 'chat.deleted', chatId });
    }
  }

  /** Ends a user's runs and processes. Their messages are kept. */
  abortAll(userId: string, cause: SandtermError): void {
    for (const conversation of this.conversations(userId)) void conversation.abort(this.explain(cause));
  }

  /** Removing a user revokes all their credentials, so this covers that too. */
  async stopRevoked(): Promise<void> {
    const busy = this.conversations().filter(({ senders }) => senders.length);
    const revoked = await this.folder.credentials.revokedAmong(busy.flatMap(({ senders }) => senders));
    for (const conversation of this.isClosed ? [] : busy) conversation.dropRevoked((sender) => revoked.has(sender));
  }

  /** Before the sandboxes end their programs, or let go of them. A run that cannot go on is recorded as interrupted. */
  async close(keepPrograms = false): Promise<void> {
    this.isClosed = true;
    for (const conversation of this.conversations()) leave(conversation, keepPrograms && this.canOutlive);
    await Promise.all(this.conversations().map(({ recorder }) => recorder.settled()));
    await Promise.all([...this.byUser.values()].map(({ subscribers }) => subscribers.settled()));
  }

  /** Those used since the server started: one user's, or everyone's. */
  conversations(userId?: string): Conversation[] {
    const users = userId ? [this.of(userId)] : [...this.byUser.values()];
    return users.flatMap(({ conversations }) => [...conversations.values()]);
  }

  /** Logs an unexpected error, and returns what the user is told of any. */
  explain(err: unknown): Outcome {
    const { code, message } = userError(err);
    if (code === 'INTERNAL' || code === 'STORAGE_FAILED') this.folder.log.error({ err }, 'a chat failed');
    return { status: 'error', error: message, errorCode: code };
  }

  private open(record: ChatRecord, progress: StoredProgress): Conversation {
    const { id, userId } = record;
    const [{ backends }, { store, credentials }] = [this, this.folder];
    const { subscribers, room } = this.of(userId);
    return new Conversation(record, progress, {
      history: new History(store, userId, id, this.memory.of(userId)),
      recorder: new Recorder(store, userId, id, subscribers),
      room,
      review: this.review,
      get backend() {
        return backends.get(record.backend);
      },
      sandbox: this.sandboxes.of(userId),
      memory: this.memory.of(userId),
      keepWarmMs: () => this.folder.config.chat.keepWarm,
      variablesRevision: () => this.folder.userSettings.revision(userId),
      makeRoom: () => this.makeRoom(userId),
      isCurrent: async (credentialId) => !!(await credentials.current(credentialId)),
      sendAs: (credentialId, text) => this.resumable(userId, id).send({ credentialId }, text, {}),
      explain: (error) => this.explain(error),
      onOffer: (offer) => backends.noteOffer(userId, record.backend, offer, () => this.tellBackends(userId)),
      onStateChange: () => {
        for (const listener of this.stateListeners) listener(userId);
      },
      onFinished: (outcome) => {
        if (outcome.status === 'error') this.readiness.forget(userId);
        this.changes.emit('runEnded', userId, id, outcome);
      },
    });
  }

  private get canOutlive(): boolean {
    return this.sandboxes.driver.isolated && this.folder.config.sandbox.outlive > 0;
  }

  private tellBackends(userId: string): void {
    this.subscribersOf(userId).tell({ type: 'backends.updated', backends: this.backends.describe(userId) });
  }

  private of(userId: string): UserChats {
    const chats = this.byUser.get(userId) ?? {
      subscribers: new Subscribers((error) => this.explain(error)),
      room: new Room(this.folder.store, userId, this.folder.config.limits),
      conversations: new Map(),
    };
    this.byUser.set(userId, chats);
    return chats;
  }

  /** At the limit, the process that has rested longest gives way. */
  private makeRoom(userId: string): void {
    const limit = this.folder.config.limits.claudeProcessesPerUser;
    const live = this.conversations(userId).filter(({ run, keeper }) => run || keeper.hasProcess);
    if (live.length < limit) return;
    const [stalest] = live
      .filter(({ isResting }) => isResting)
      .sort((a, b) => a.chat.record.updatedAt - b.chat.record.updatedAt);
    if (stalest) return void stalest.keeper.close();
    const problem = `${limit} of your chats are working, which is the limit. Wait for one, or stop one.`;
    throw new SandtermError('LIMIT_REACHED', problem);
  }
}

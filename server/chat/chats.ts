// Every user's chats: making, finding and deleting them, and the limits on them and on their processes.

import { EventEmitter } from 'node:events';
import type { Principal } from '../auth/credentials.ts';
import { newId } from '../auth/secrets.ts';
import type { DriverName } from '../config/schema.ts';
import type { DataFolder } from '../data-folder.ts';
import type { MemoryBudget } from '../memory/budget.ts';
import type { Chat, RequestOf } from '../protocol/chat.ts';
import { SandtermError, userError } from '../protocol/errors.ts';
import type { Sandboxes } from '../sandbox/sandboxes.ts';
import type { Backend, BuiltInBackend, Outcome, PastMessage } from './backend.ts';
import { Backends } from './backends.ts';
import { describeChat } from './chat.ts';
import { Checkpoints } from './checkpoints.ts';
import { Completions } from './completions.ts';
import { Conversation } from './conversation.ts';
import { Folders } from './folders.ts';
import { History } from './history.ts';
import { Imports } from './imports.ts';
import { findLeftovers } from './leftovers.ts';
import { ProgressStore } from './progress-store.ts';
import { Readiness } from './readiness.ts';
import { Review } from './review/review.ts';
import { MessageSearch } from './search.ts';
import { type ChatRecord, ChatStore } from './store.ts';
import { Subscribers } from './subscribers.ts';

interface UserChats {
  subscribers: Subscribers;
  /** Those used since the server started. */
  conversations: Map<string, Conversation>;
}

export class Chats {
  readonly changes = new EventEmitter<{ runEnded: [userId: string, chatId: string, outcome: Outcome] }>();
  readonly backends: Backends;
  readonly history: History;
  readonly folders: Folders;
  readonly readiness: Readiness;
  readonly completions: Completions;
  readonly search: MessageSearch;
  readonly imports = new Imports(this);
  readonly review: Review;
  private readonly store: ChatStore;
  private readonly checkpoints: Checkpoints;
  private readonly progress: ProgressStore;
  private readonly byUser = new Map<string, UserChats>();
  private readonly stateListeners = new Set<(userId: string) => void>();
  private isClosed = false;

  constructor(
    private readonly folder: DataFolder,
    private readonly sandboxes: Sandboxes,
    readonly memory: MemoryBudget,
    private readonly driver: DriverName,
    readonly builtIn: BuiltInBackend,
    configured: Backend[] = [],
  ) {
    this.backends = new Backends(folder.db, [builtIn, ...configured]);
    this.store = new ChatStore(folder.db);
    this.history = new History(folder.db, folder.config.limits);
    this.checkpoints = new Checkpoints(folder.db);
    this.progress = new ProgressStore(folder.db);
    this.review = new Review(folder, sandboxes, driver);
    this.folders = new Folders(sandboxes.driver.isolated);
    this.readiness = new Readiness(builtIn);
    this.completions = new Completions(this.folders);
    this.search = new MessageSearch(folder.db);
  }

  /**
   * Takes over from the server before. Call it before any sandbox is adopted, which ends unclaimed programs.
   * A server that stands apart leaves the chats of other drivers to the next that has theirs.
   */
  restore({ standsApart = false } = {}): void {
    for (const leftover of findLeftovers(this.folder.db)) {
      const conversation = this.get(leftover.userId, leftover.chatId);
      const { driver, backend, updatedAt } = conversation.chat.record;
      if (standsApart && driver !== this.driver) continue;
      conversation.restore(leftover, {
        mayResume: driver === this.driver && this.canOutlive && this.backends.has(backend),
        mayStart: Date.now() - updatedAt < this.folder.config.sandbox.outlive,
        isRevoked: this.isRevoked,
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

  /** Stored chats: one user's, or everyone's. */
  count(userId?: string): number {
    return this.store.count(userId);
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

  list(userId: string): Chat[] {
    const { conversations } = this.of(userId);
    return this.store
      .list(userId)
      .map((record) => conversations.get(record.id)?.chat.describe() ?? describeChat(record));
  }

  recentFolders(userId: string): string[] {
    return this.store.recentFolders(userId, this.driver);
  }

  /** From each conversation of a backend's to the user's chat that has it. */
  bySession(userId: string, backend: string): Map<string, string> {
    const records = this.store.list(userId).filter((each) => each.backend === backend && each.driver === this.driver);
    return new Map(records.flatMap(({ sessionId, id }) => (sessionId ? [[sessionId, id]] : [])));
  }

  async create(userId: string, request: RequestOf<'chat.create'>): Promise<Chat> {
    const { backend = this.builtIn.id } = request;
    this.backends.check(backend);
    let cwd = await this.folders.resolve(this.sandboxes.of(userId), request.cwd);
    if (request.worktree) {
      this.checkCount(userId);
      cwd = await this.review.addWorktree(userId, cwd);
    }
    return this.add(userId, { ...request, backend, cwd });
  }

  /** A new chat, saved together with what was said before it was one. */
  add(
    userId: string,
    given: Pick<ChatRecord, 'backend' | 'cwd'> & Partial<ChatRecord>,
    past: PastMessage[] = [],
  ): Chat {
    this.checkCount(userId);
    if (past.length) this.history.checkRoom(userId);
    const { backend, cwd, title = '', model = null, permissionMode = 'default', sessionId = null } = given;
    const now = Date.now();
    const settings = { backend, title, cwd, model, permissionMode, allowedTools: [], sessionId };
    const record = { id: newId(), userId, driver: this.driver, ...settings, createdAt: now, updatedAt: now };
    this.history.together(() => {
      this.store.save(record);
      for (const { message, ...attachments } of past) this.history.add(record.id, message, attachments);
      if (past.some(({ message }) => message.role === 'tool_use')) this.review.noteImport(record.id, cwd);
    });
    const chat = describeChat(record);
    this.subscribersOf(userId).tell({ type: 'chat.created', chat });
    return chat;
  }

  has(userId: string, id: string): boolean {
    return this.store.find(id)?.userId === userId;
  }

  /** One that was used since the server started, unless it has been deleted. */
  findOpen(userId: string, id: string): Conversation | undefined {
    return this.of(userId).conversations.get(id);
  }

  /** Another user's chat is as unknown as one that never was. */
  get(userId: string, id: string): Conversation {
    const { conversations, subscribers } = this.of(userId);
    const known = conversations.get(id);
    if (known) return known;
    const record = this.store.find(id);
    if (record?.userId !== userId) throw new SandtermError('CHAT_NOT_FOUND', 'There is no such chat.');
    const { backends } = this;
    const conversation = new Conversation(record, {
      store: this.store,
      history: this.history,
      checkpoints: this.checkpoints,
      progress: this.progress,
      review: this.review,
      get backend() {
        return backends.get(record.backend);
      },
      audit: this.folder.audit,
      subscribers,
      sandbox: this.sandboxes.of(userId),
      memory: this.memory.of(userId),
      keepWarmMs: () => this.folder.config.chat.keepWarm,
      variablesRevision: () => this.folder.userSettings.revision(userId),
      makeRoom: () => this.makeRoom(userId),
      sendAs: (credentialId, text) =>
        !this.isRevoked(credentialId) && !!this.resumable(userId, id).send({ credentialId }, text, {}),
      explain: (error) => this.explain(error),
      onOffer: (offer) => {
        if (backends.noteOffer(userId, record.backend, offer)) this.tellBackends(userId);
      },
      onStateChange: () => {
        for (const listener of this.stateListeners) listener(userId);
      },
      onFinished: (outcome) => {
        if (outcome.status === 'error') this.readiness.forget(userId);
        this.changes.emit('runEnded', userId, id, outcome);
      },
    });
    conversations.set(id, conversation);
    return conversation;
  }

  /** A chat that can go on. One made under another driver, or whose backend is gone, can only be read. */
  resumable(userId: string, id: string): Conversation {
    const conversation = this.inThisSandbox(userId, id);
    this.backends.check(conversation.chat.record.backend);
    return conversation;
  }

  /** A chat whose files this server can reach. */
  inThisSandbox(userId: string, id: string): Conversation {
    if (this.isClosed) throw new SandtermError('SERVER_STOPPED', 'The server is shutting down.');
    const conversation = this.get(userId, id);
    const { driver } = conversation.chat.record;
    if (driver === this.driver) return conversation;
    const problem = `This chat was made in the "${driver}" sandbox, and this server uses "${this.driver}".`;
    throw new SandtermError(
      'WRONG_DRIVER',
      `${problem} Start a new chat, or start the server with --sandbox ${driver}.`,
    );
  }

  answer(who: Principal, request: RequestOf<'permission.respond'>): void {
    if (this.conversations(who.userId).some((each) => each.answer(who, request.requestId, request))) return;
    throw new SandtermError('PERMISSION_NOT_FOUND', 'That request is not open. It was answered, or its run has ended.');
  }

  delete(userId: string, id: string): void {
    const conversation = this.get(userId, id);
    void conversation.abort({ status: 'stopped' });
    this.review.stores.markDue(userId, id);
    this.review.steps.doubtThoseBeside(id);
    this.store.delete(id);
    this.review.stores.prune(userId);
    conversation.chat.isDeleted = true;
    this.of(userId).conversations.delete(id);
    this.subscribersOf(userId).tell({ type: 'chat.deleted', chatId: id });
  }

  /** Deletes all of a user's chats. */
  purge(userId: string): void {
    for (const { id } of this.store.list(userId)) this.delete(userId, id);
    this.readiness.forget(userId);
  }

  /** Ends a user's runs and processes. Their messages are kept. */
  abortAll(userId: string, cause: SandtermError): void {
    for (const conversation of this.conversations(userId)) void conversation.abort(this.explain(cause));
  }

  /** Removing a user revokes all their credentials, so this covers that too. */
  stopRevoked(): void {
    for (const conversation of this.conversations()) conversation.dropRevoked(this.isRevoked);
  }

  /** Before the sandboxes end their programs, or let go of them. A run that cannot go on is recorded as interrupted. */
  close(keepPrograms = false): void {
    this.isClosed = true;
    for (const conversation of this.conversations()) conversation.leave(keepPrograms && this.canOutlive);
  }

  private readonly isRevoked = (credentialId: string) => !this.folder.credentials.current(credentialId);

  private get canOutlive(): boolean {
    return this.sandboxes.driver.isolated && this.folder.config.sandbox.outlive > 0;
  }

  private tellBackends(userId: string): void {
    this.subscribersOf(userId).tell({ type: 'backends.updated', backends: this.backends.describe(userId) });
  }

  private of(userId: string): UserChats {
    const chats = this.byUser.get(userId) ?? { subscribers: new Subscribers(), conversations: new Map() };
    this.byUser.set(userId, chats);
    return chats;
  }

  private conversations(userId?: string): Conversation[] {
    const users = userId ? [this.of(userId)] : [...this.byUser.values()];
    return users.flatMap(({ conversations }) => [...conversations.values()]);
  }

  private checkCount(userId: string): void {
    const limit = this.folder.config.limits.chatsPerUser;
    if (this.count(userId) < limit) return;
    throw new SandtermError('LIMIT_REACHED', `You have ${limit} chats, which is the limit. Delete one first.`);
  }

  /** At the limit, the process that has rested longest gives way. */
  private makeRoom(userId: string): void {
    const limit = this.folder.config.limits.claudeProcessesPerUser;
    const live = this.conversations(userId).filter(({ keeper }) => keeper.hasProcess);
    if (live.length < limit) return;
    const [stalest] = live
      .filter(({ isResting }) => isResting)
      .sort((a, b) => a.chat.record.updatedAt - b.chat.record.updatedAt);
    if (stalest) return void stalest.keeper.close();
    const problem = `${limit} of your chats are working, which is the limit. Wait for one, or stop one.`;
    throw new SandtermError('LIMIT_REACHED', problem);
  }

  private explain(err: unknown): Outcome {
    const { code, message } = userError(err);
    if (code === 'INTERNAL' || code === 'STORAGE_FAILED') this.folder.log.error({ err }, 'a chat failed');
    return { status: 'error', error: message, errorCode: code };
  }
}

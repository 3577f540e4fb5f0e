// What users ask about the changes of their chats: the list, one file's diff, undo, and worktrees.

import { posix } from 'node:path';
import type { DriverName } from '../../config/schema.ts';
import type { DataFolder } from '../../data-folder.ts';
import type { UserMemory } from '../../memory/budget.ts';
import type { RequestOf } from '../../protocol/chat.ts';
import { SandtermError } from '../../protocol/errors.ts';
import { KeyedQueues } from '../../queues.ts';
import type { Sandboxes } from '../../sandbox/sandboxes.ts';
import type { Conversation } from '../conversation.ts';
import { noSuchChat } from '../errors.ts';
import type { ChatRecord } from '../store.ts';
import { type Change, describeChange, isCovered, sumOf } from './changes.ts';
import { type Step, Steps } from './steps.ts';
import { Stores } from './stores.ts';
import { undo } from './undo.ts';
import { addWorktree, canHaveWorktree } from './worktrees.ts';

/** Per user. They take turns, so that a view of many files does not use up the sandbox's processes. */
const MAX_WAITING_REQUESTS = 100;

const notesOf = (steps: Step[]) => [...new Set(steps.flatMap(({ problem }) => problem || []))];

export class Review {
  readonly stores: Stores;
  private readonly requests = new KeyedQueues();

  constructor(
    private readonly data: DataFolder,
    private readonly sandboxes: Sandboxes,
    private readonly driver: DriverName,
  ) {
    this.stores = new Stores(data, sandboxes, driver);
  }

  get isClosed(): boolean {
    return this.data.store.isClosed;
  }

  stepsOf({ id, userId }: ChatRecord, memory: UserMemory): Steps {
    return new Steps(this.data.store, userId, id, memory);
  }

  /** The database has them, so a stopped sandbox is started only for a run that was cut short. */
  async changes({ chat, tracker }: Conversation, runId?: string) {
    const { id: chatId, userId, cwd, driver } = chat.record;
    const messageId = await tracker.steps.firstMessageId(runId);
    if (driver === this.driver) await tracker.catchUp(() => this.sandboxes.of(userId).ensureRunning());
    const steps = await tracker.steps.list(runId);
    return {
      chatId,
      messageId,
      files: sumOf(steps).map((change) => describeChange(change, cwd)),
      notes: notesOf(steps),
    };
  }

  diff({ chat, tracker }: Conversation, { runId, path }: RequestOf<'chat.diff'>) {
    const { id, userId, cwd } = chat.record;
    return this.inTurn(userId, async () => {
      // Summing up thousands of files for each one's diff would hold up the server.
      const asciiEnd =
        posix
          .basename(path)
          .split(/[^ -~]/)
          .at(-1) ?? '';
      const isNamed = ([other]: Change) => other.endsWith(asciiEnd);
      const steps = (await tracker.steps.list(runId)).map((step) => ({ ...step, files: step.files.filter(isNamed) }));
      const change = sumOf(steps).find((each) => describeChange(each, cwd).path === path);
      if (!change) throw new SandtermError('NOT_FOUND', 'That file is not among these changes.');
      if (!isCovered(change))
        throw new SandtermError('TOO_LARGE', 'That file is too large for a snapshot, or unreadable.');
      await this.sandboxes.of(userId).ensureRunning();
      const [before, after] = change.folders;
      const diff = await this.stores
        .of(userId, before)
        .diff(change.before, change.after, this.stores.of(userId, after));
      return { chatId: id, path, ...diff };
    });
  }

  async undo(conversation: Conversation, request: RequestOf<'chat.undo'>) {
    const { chat, tracker, recorder } = conversation;
    const { id: chatId, userId } = chat.record;
    const sandbox = this.sandboxes.of(userId);
    const storeOf = (folder: string) => this.stores.of(userId, folder);
    const checkIdle = () => {
      if (chat.isDeleted) throw noSuchChat();
      if (conversation.run) throw new SandtermError('CHAT_BUSY', 'This chat is working. Wait, or stop it first.');
    };
    const steps = () => tracker.steps.from(request.messageId);
    checkIdle();
    return this.inTurn(userId, async () => {
      await tracker.catchUp(() => sandbox.ensureRunning());
      const known = await steps();
      // In one order, so that two undos cannot wait for each other.
      const folders = [...new Set(known.flatMap(({ folder, files }) => (files.length ? folder : [])))].sort();
      const notes = notesOf(known);
      if (notes.length && !folders.length && !request.dryRun) {
        throw new SandtermError('NOT_FOUND', `These changes cannot be undone. ${notes.join(' ')}`);
      }
      if (folders.length) await sandbox.ensureRunning();
      const inTurns = folders.reduceRight(
        (inner, folder) => () => storeOf(folder).turns.add(inner),
        async () => {
          checkIdle();
          return undo(await steps(), request, { recorder, chat, steps: tracker.steps, storeOf, checkIdle });
        },
      );
      const result = await inTurns();
      // So that an open list of files shows it.
      if (result.undoMessageId) sandbox.activity.noteOutput();
      return { chatId, notes, ...result };
    });
  }

  canHaveWorktree(userId: string, cwd: string): Promise<boolean> {
    return this.inTurn(userId, () => canHaveWorktree(this.sandboxes.of(userId), cwd));
  }

  addWorktree(userId: string, cwd: string): Promise<string> {
    return this.inTurn(userId, () => addWorktree(this.sandboxes.of(userId), cwd));
  }

  private inTurn<Result>(userId: string, work: () => Promise<Result>): Promise<Result> {
    if (this.requests.sizeOf(userId) >= MAX_WAITING_REQUESTS) {
      throw new SandtermError('LIMIT_REACHED', `${MAX_WAITING_REQUESTS} of your diffs and undos are waiting already.`);
    }
    return this.requests.add(userId, work).finally(this.sandboxes.of(userId).activity.hold('working'));
  }
}

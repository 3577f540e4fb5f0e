// One chat at work: a run at a time, a queue behind it, and at most one process.
import type { Principal } from '../auth/credentials.ts';
import { newId } from '../auth/secrets.ts';
import { SandtermError } from '../protocol/errors.ts';
import { hearLine } from './agent-events.ts';
import { AgentKeeper } from './agent-keeper.ts';
import type { Outcome } from './backend.ts';
import { StoredChat } from './chat.ts';
import { ChatRun, type SavedRun } from './chat-run.ts';
import type { ConversationContext } from './context.ts';
import { Delivery } from './delivery.ts';
import { noSuchChat } from './errors.ts';
import { checkpointOf } from './handover.ts';
import { type Answer, Permissions } from './permissions.ts';
import type { StoredProgress } from './progress.ts';
import { MessageQueue } from './queue.ts';
import type { Recorder } from './recorder.ts';
import { RunTracker } from './review/tracker.ts';
import { Standing } from './standing.ts';
import type { ChatRecord } from './store.ts';
import { TerminalLoan } from './terminal-loan.ts';
import { Wakeups } from './wakeups.ts';
import type { Attachments, OpenRun } from './writes.ts';

export class Conversation {
  readonly chat: StoredChat;
  readonly permissions: Permissions;
  readonly keeper: AgentKeeper;
  readonly queue: MessageQueue;
  readonly wakeups: Wakeups;
  readonly tracker: RunTracker;
  readonly recorder: Recorder;
  readonly loan: TerminalLoan;
  run?: ChatRun;
  /** The credential behind the last message that the process had. */
  sender?: string;
  readonly delivery: Delivery;
  readonly standing: Standing;

  constructor(
    record: ChatRecord,
    progress: StoredProgress,
    readonly context: ConversationContext,
  ) {
    const { sandbox, recorder } = context;
    this.recorder = recorder;
    this.delivery = new Delivery(this, context);
    this.standing = new Standing(this, context);
    this.chat = new StoredChat(record, progress, context);
    this.queue = new MessageQueue(this.chat);
    this.loan = new TerminalLoan(this, context);
    this.keeper = new AgentKeeper({
      start: async (onEvents) => {
        await this.loan.follow(sandbox);
        this.delivery.variablesRevision = context.variablesRevision();
        return context.backend.start(sandbox, this.chat.record, onEvents, (message) => this.run?.report({ message }));
      },
      onEvents: (events) => hearLine(this, events),
      // A message that it never had goes to the next process.
      onExit: (outcome) => void (this.run?.isUnderWay === false ? this.closeProcess() : this.abort(outcome)),
      onClose: () => {
        recorder.write(recorder.checkpoints.drop());
        this.chat.progress.tasks.endAll('interrupted');
        return recorder.settled();
      },
    });
    this.wakeups = new Wakeups(this.chat, context, this.keeper);
    this.tracker = new RunTracker(this, context);
    recorder.follow({
      agent: () => this.keeper.agent,
      save: () => checkpointOf(this),
      mark: () => this.mark(),
      onFault: (error, isUnsaved) => {
        // A turn that ended well has still failed, if its end could not be stored.
        if (isUnsaved && this.run) this.run.ending = undefined;
        // An agent must not work on where its work cannot be recorded.
        void this.abort(context.explain(error));
        if (isUnsaved) this.chat.announce();
      },
    });
    this.permissions = new Permissions(this.chat, this.keeper, context, () => this.standing.settle());
  }

  /** Whether its process could be closed without anyone noticing. */
  get isResting(): boolean {
    return !this.run && !this.permissions.prompts.size && !this.chat.progress.needsProcess;
  }

  send(
    { credentialId: sender }: Pick<Principal, 'credentialId'>,
    text: string,
    attachments: Attachments,
  ): { messageId: string; queued: boolean } {
    this.loan.checkNotOut();
    this.context.sandbox.disk.checkWritable();
    this.queue.checkRoom();
    if (!this.run && !this.keeper.hasProcess) this.context.makeRoom();
    const run = this.run ? undefined : this.newRun();
    const { id } = this.chat.accept(text, { ...attachments, credentialId: sender }, run);
    if (run) this.start(run, sender, id);
    else this.queue.add(id, sender);
    return { messageId: id, queued: !run };
  }

  /** False if the request is not open here. The same answer a second time counts as given, and does nothing. */
  answer(who: Principal, requestId: string, decision: Answer): boolean {
    const request = this.permissions.prompts.get(requestId);
    if (request) this.recorder.step(() => this.permissions.answer(who, request, decision));
    return this.permissions.wasAnswered(requestId, decision.allow);
  }

  applySettings(): void {
    this.recorder.tryStep(() => this.keeper.agent?.configure(this.chat.record));
  }

  /** A task that has ended needs neither. */
  tellTask(id: string, order: 'stopTask' | 'refreshTask'): void {
    if (this.chat.progress.tasks.get(id).status !== 'running') return;
    this.recorder.step(() => this.keeper.agent?.[order]?.(id));
  }

  /** Stop means stop, so the queue is cancelled too. */
  stop(): void {
    this.recorder.tryStep(() => {
      const { run } = this;
      if (run?.isStopping || run?.ending) return this.queue.cancelAll();
      if (run?.isUnderWay) {
        this.keeper.agent?.interrupt();
        this.expectStop(run);
      }
      this.permissions.refuseAll();
      this.queue.cancelAll();
      if (run && !run.isUnderWay) this.finish({ status: 'stopped' });
    });
  }

  /** Ends the run, the queue and the process, at once. Resolves when the process is gone. */
  abort(outcome: Outcome): Promise<unknown> {
    return this.endProcess(outcome, () => true);
  }

  /** The credentials behind what it does, or is to do. */
  get senders(): string[] {
    const isAtWork = this.run || this.keeper.hasProcess;
    return [
      ...(isAtWork && this.sender !== undefined ? [this.sender] : []),
      ...this.queue.list().map(([, sender]) => sender),
    ];
  }

  /** Ends what was asked for with a credential that no longer holds. */
  dropRevoked(isRevoked: (sender: string) => boolean): void {
    const error = 'The credential that started this run was revoked.';
    if ((this.run || this.keeper.hasProcess) && this.sender !== undefined && isRevoked(this.sender)) {
      void this.endProcess({ status: 'stopped', error, errorCode: 'UNAUTHORIZED' }, isRevoked);
    } else this.queue.cancelAll(isRevoked);
  }

  /** Once it is deleted. Something may have begun while that was being stored. */
  discard(): void {
    this.chat.isDeleted = true;
    this.recorder.close(noSuchChat());
    void this.abort({ status: 'stopped' });
  }

  /** The next process starts in the new folder. */
  moveTo(cwd: string): void {
    const { name, offer } = this.context.backend;
    if (this.chat.record.sessionId && !offer.features.includes('move')) {
      throw new SandtermError('UNSUPPORTED', `A chat with ${name} stays in its folder. Start a new chat in the other.`);
    }
    this.checkFree();
    this.chat.update({ cwd });
    void this.keeper.close();
    this.standing.settle();
  }

  /** For a change that needs the process closed, which would end what it is doing. */
  checkFree(): void {
    this.loan.checkNotOut();
    const { name } = this.context.backend;
    if (this.run) throw new SandtermError('CHAT_BUSY', `${name} is working in this chat. Wait, or stop it first.`);
    if (!this.chat.hasBackgroundWork) return;
    throw new SandtermError('CHAT_BUSY', 'A command runs in the background of this chat. Wait, or stop it first.');
  }

  newRun(row?: OpenRun, saved?: SavedRun): ChatRun {
    return new ChatRun(this.chat.record.id, this.recorder, row, saved);
  }

  expectStop(run: ChatRun): void {
    run.expectStop(() => void this.endProcess({ status: 'stopped' }));
  }

  private mark(): () => void {
    const { run, chat } = this;
    const [record, ofRun, queue, permissions] = [
      chat.record,
      { partialText: run?.partialText, ending: run?.ending },
      this.queue.list(),
      this.permissions.save(),
    ];
    const restoreProgress = chat.progress.mark();
    return () => {
      restoreProgress();
      if (this.run !== run) this.run?.clearTimers();
      [this.run, chat.record] = [run, record];
      if (run) Object.assign(run, ofRun);
      this.queue.restore(queue);
      this.permissions.restore(permissions);
    };
  }

  private begin(run: ChatRun): void {
    this.run = run;
    this.recorder.tell({ type: 'run.started', chatId: this.chat.record.id, runId: run.id });
    this.standing.settle();
  }

  private start(run: ChatRun, sender: string, messageId: string): void {
    this.sender = sender;
    run.undelivered = messageId;
    this.begin(run);
    void this.delivery.deliver(run, messageId);
  }

  /** For a turn that the agent has begun by itself. */
  beginUnasked(): void {
    const run = this.newRun({ id: newId(), partialText: '', isPending: false });
    this.context.room.check();
    this.chat.addRun(run);
    this.begin(run);
    void this.tracker.before(run);
  }

  private closeProcess(): Promise<unknown> {
    const gone = this.keeper.close();
    this.permissions.withdraw();
    return gone;
  }

  private endProcess(outcome: Outcome, isCancelled?: (sender: string) => boolean): Promise<unknown> {
    return this.recorder.step(() => {
      if (outcome.status === 'stopped') this.chat.progress.tasks.endAll('stopped');
      const gone = this.closeProcess();
      this.finish(outcome, isCancelled);
      return gone;
    });
  }

  /** The run lasts until its snapshot is taken. */
  windUp(outcome: Outcome): void {
    const { run } = this;
    if (!run) return this.finish(outcome);
    run.ending = outcome;
    run.clearTimers();
    void this.tracker.after(run).then(() => {
      if (this.run === run && !this.keeper.hasLetGo) this.recorder.tryStep(() => this.finish(outcome));
    });
  }

  /** The queued messages that end with the run are put below the last of its text. */
  finish(cause: Outcome, isCancelled: (sender: string) => boolean = () => false): void {
    const { run, chat, context } = this;
    const ending = run?.ending ?? cause;
    this.run = undefined;
    if (run) void this.tracker.after(run);
    const outcome = run && chat.endRun(run, ending);
    this.queue.cancelAll(isCancelled);
    if (outcome) {
      chat.lastRunStatus = outcome.status;
      this.recorder.tell({ type: 'run.finished', chatId: chat.record.id, ...outcome });
      context.onFinished(ending);
    }
    const next = this.queue.first;
    if (next) this.startQueued(...next);
    this.standing.settle();
  }

  private startQueued(messageId: string, sender: string): void {
    const run = this.newRun();
    this.queue.take(messageId, run);
    this.start(run, sender, messageId);
  }
}

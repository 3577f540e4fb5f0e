// One chat at work: a run at a time, a queue behind it, and at most one process, here or in a terminal.

import type { Principal } from '../auth/credentials.ts';
import { newId } from '../auth/secrets.ts';
import { SandtermError } from '../protocol/errors.ts';
import { isPassing, noteEvent } from './agent-events.ts';
import { AgentKeeper } from './agent-keeper.ts';
import { type AgentEvent, type Outcome, SERVER_STOPPED } from './backend.ts';
import { StoredChat } from './chat.ts';
import { ChatRun, type SavedRun } from './chat-run.ts';
import type { Checkpoint } from './checkpoints.ts';
import type { ConversationContext } from './context.ts';
import { Delivery } from './delivery.ts';
import { noSuchChat, shuttingDown } from './errors.ts';
import type { Leftover } from './leftovers.ts';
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

interface RestoreRules {
  mayResume: boolean;
  /** Whether a message that no process has had is recent enough to start one. */
  mayStart: boolean;
  isRevoked(sender: string): boolean;
}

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
  private sender?: string;
  private readonly delivery: Delivery;
  private readonly standing: Standing;

  constructor(
    record: ChatRecord,
    progress: StoredProgress,
    private readonly context: ConversationContext,
  ) {
    const { sandbox, recorder } = context;
    this.recorder = recorder;
    this.delivery = new Delivery(this, context);
    this.standing = new Standing(this, context);
    this.chat = new StoredChat(record, progress, context);
    this.queue = new MessageQueue(this.chat);
    this.loan = new TerminalLoan(this.chat, context);
    this.keeper = new AgentKeeper({
      start: async (onEvents) => {
        await this.loan.follow(sandbox);
        this.delivery.variablesRevision = context.variablesRevision();
        return context.backend.start(sandbox, this.chat.record, onEvents, (message) => this.run?.report({ message }));
      },
      onEvents: (events) => this.hearAll(events),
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
      save: () => this.save(),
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
    if (this.chat.progress.tasks.get(id).status === 'running')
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

  /** Carries on where the server before left off, or ends what cannot go on. */
  restore({ runs, queue, checkpoint }: Leftover, { mayResume, mayStart, isRevoked }: RestoreRules): void {
    const { context, chat } = this;
    if (checkpoint) this.recorder.checkpoints.restore(checkpoint);
    const row = runs.at(-1);
    const saved = checkpoint?.run?.id === row?.id ? checkpoint?.run : undefined;
    const run = row && this.newRun(row, saved);
    const isUndelivered = row?.isPending || (saved?.isUndelivered ?? !chat.record.sessionId);
    if (run && isUndelivered) run.undelivered = row.asked?.messageId;
    this.run = run;
    this.sender = row?.asked?.sender ?? checkpoint?.sender;
    this.queue.restore(queue);
    for (const older of runs.slice(0, -1)) chat.endRun(this.newRun(older), SERVER_STOPPED);
    if (!mayResume || !(checkpoint || (row?.isPending && mayStart))) return void this.abort(SERVER_STOPPED);
    if (checkpoint) {
      this.permissions.restore(checkpoint);
      chat.progress.tasks.resume(checkpoint.tasks ?? []);
      this.delivery.variablesRevision = checkpoint.variablesRevision;
      this.keeper.resume((onEvents) =>
        context.backend.resume(context.sandbox, checkpoint.agent, chat.record, onEvents),
      );
    }
    if (run && saved?.isStopping) this.expectStop(run);
    if (saved?.ending) this.windUp(saved.ending);
    if (!run) this.queue.cancelAll();
    this.dropRevoked(isRevoked);
    if (this.run === run && run?.undelivered && !run.isUnderWay) void this.delivery.deliver(run, run.undelivered);
    this.applySettings();
    this.standing.settle();
  }

  /** For a server that shuts down. With `isComingBack`, all that can outlive it is left to the next. */
  leave(isComingBack: boolean): void {
    const { keeper, run } = this;
    this.wakeups.close();
    const outlives = keeper.agent ? keeper.agent.programId : run;
    if (!isComingBack || !outlives) return void this.abort(SERVER_STOPPED);
    keeper.hasLetGo = true;
    this.recorder.tryStep();
    this.recorder.close(shuttingDown());
    run?.clearTimers();
    this.standing.keepProcess();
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

  /** Two processes on one transcript fork it silently. Resolves, once ours is gone, with the way to give it back. */
  async lendToTerminal(): Promise<() => void> {
    this.checkFree();
    await this.loan.follow(this.context.sandbox);
    this.checkFree();
    if (!this.chat.record.sessionId) {
      throw new SandtermError('CONFLICT', 'There is nothing to continue yet. Send a message in this chat first.');
    }
    this.loan.begin();
    const [saved] = await Promise.allSettled([this.recorder.saved(), this.abort({ status: 'stopped' })]);
    const giveBack = this.holdForTerminal();
    if (saved.status === 'fulfilled') return giveBack;
    giveBack();
    throw saved.reason;
  }

  /** Also for a terminal that has outlived the server. Returns the way to give the chat back. */
  holdForTerminal(): () => void {
    this.loan.isOut = true;
    this.standing.settle();
    return () => {
      this.loan.isOut = false;
      this.standing.settle();
      // A stopped sandbox is not woken for it. The next process follows before it starts.
      const { running } = this.context.sandbox;
      if (running) this.loan.follow(running).catch(this.context.explain);
    };
  }

  /** For a change that needs the process closed, which would end what it is doing. */
  private checkFree(): void {
    this.loan.checkNotOut();
    const { name } = this.context.backend;
    if (this.run) throw new SandtermError('CHAT_BUSY', `${name} is working in this chat. Wait, or stop it first.`);
    if (!this.chat.hasBackgroundWork) return;
    throw new SandtermError('CHAT_BUSY', 'A command runs in the background of this chat. Wait, or stop it first.');
  }

  private newRun(row?: OpenRun, saved?: SavedRun): ChatRun {
    return new ChatRun(this.chat.record.id, this.recorder, row, saved);
  }

  private expectStop(run: ChatRun): void {
    run.expectStop(() => void this.endProcess({ status: 'stopped' }));
  }

  private save(): Checkpoint | undefined {
    const [run, agent] = [this.run?.save(), this.keeper.agent?.save()];
    const tasks = this.chat.progress.tasks.runningIds;
    const [{ sender }, { variablesRevision }] = [this, this.delivery];
    return agent && { agent, run, sender, variablesRevision, tasks, ...this.permissions.save() };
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

  /** One line of output is one step, so that a later server finds all of it stored, or none. */
  private hearAll(events: AgentEvent[]): Promise<unknown> | undefined {
    const hear = () => {
      for (const event of events) this.hear(event);
    };
    if (this.keeper.agent?.hasUnsavedInput || !events.every(isPassing)) this.recorder.tryStep(hear);
    else {
      hear();
      this.recorder.saveSoon();
    }
    return this.recorder.backlog;
  }

  private hear(event: AgentEvent): void {
    if (event.type === 'turn.started' && this.run?.ending) this.finish(this.run.ending);
    const { run, chat } = this;
    switch (event.type) {
      case 'turn.started':
        if (!run) return this.beginUnasked();
        this.tracker.hurry();
        if (run.isUnderWay) run.undelivered = undefined;
        return chat.progress.dropFinishedPlan();
      case 'turn.ended':
        if (this.delivery.startOver(event.outcome)) return;
        // The agent began that turn by itself, and the run's message is still to come.
        if (run && !run.isUnderWay && !event.isSpent && event.outcome.status === 'success') return;
        return event.isSpent ? void this.abort(event.outcome) : this.windUp(event.outcome);
      case 'request':
        this.permissions.ask(event.request);
        return run?.isStopping ? this.permissions.refuseAll() : undefined;
      case 'request.withdrawn':
        return this.permissions.withdraw(event.id);
      case 'offer':
        return this.context.onOffer(event.offer);
      case 'task':
        chat.progress.tasks.update(event.task);
        return event.task.status && this.standing.settle();
      case 'wakeup.set':
      case 'wakeup.deleted':
      case 'wakeups':
      case 'woke':
        this.wakeups.hear(event, this.sender);
        return this.standing.settle();
      default:
        return noteEvent(event, chat, run, this.context.sandbox);
    }
  }

  private beginUnasked(): void {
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
  private windUp(outcome: Outcome): void {
    const { run } = this;
    if (!run) return this.finish(outcome);
    run.ending = outcome;
    run.clearTimers();
    void this.tracker.after(run).then(() => {
      if (this.run === run && !this.keeper.hasLetGo) this.recorder.tryStep(() => this.finish(outcome));
    });
  }

  /** The queued messages that end with the run are put below the last of its text. */
  private finish(cause: Outcome, isCancelled: (sender: string) => boolean = () => false): void {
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

// One chat at work: a run at a time, a queue behind it, and at most one process, here or in a terminal.
import type { Principal } from '../auth/credentials.ts';
import { newId } from '../auth/secrets.ts';
import { SandtermError } from '../protocol/errors.ts';
import { isPassing, noteEvent } from './agent-events.ts';
import { AgentKeeper } from './agent-keeper.ts';
import { type AgentEvent, type Outcome, SERVER_STOPPED } from './backend.ts';
import { StoredChat } from './chat.ts';
import { ChatRun, type Prompt, type SavedRun } from './chat-run.ts';
import type { Checkpoint } from './checkpoints.ts';
import type { ConversationContext } from './context.ts';
import type { Attachments, OpenRun } from './history.ts';
import type { Leftover } from './leftovers.ts';
import { type Answer, Permissions } from './permissions.ts';
import { MessageQueue } from './queue.ts';
import { Recorder } from './recorder.ts';
import { RunTracker } from './review/tracker.ts';
import type { ChatRecord } from './store.ts';
import { TerminalLoan } from './terminal-loan.ts';
import { Wakeups } from './wakeups.ts';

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
  run?: ChatRun;
  /** The credential behind the last message that the process had. */
  private sender?: string;
  /** That of the user's variables when the process started. */
  private variablesRevision?: number;
  private readonly recorder: Recorder;
  private readonly loan: TerminalLoan;
  private idleTimer?: NodeJS.Timeout;
  private hold?: { kind: 'working' | 'waiting'; release(): void };

  constructor(
    record: ChatRecord,
    private readonly context: ConversationContext,
  ) {
    const { backend, sandbox } = context;
    this.chat = new StoredChat(record, context);
    this.queue = new MessageQueue(this.chat, context);
    this.loan = new TerminalLoan(this.chat, context);
    this.keeper = new AgentKeeper({
      start: async (onEvents) => {
        await this.loan.follow(sandbox);
        this.variablesRevision = context.variablesRevision();
        return backend.start(sandbox, this.chat.record, onEvents, (message) => this.run?.report({ message }));
      },
      onEvents: (events) => this.hearAll(events),
      // A message that it never had goes to the next process.
      onExit: (outcome) => void (this.run?.isUnderWay === false ? this.closeProcess() : this.abort(outcome)),
      onClose: () => {
        this.recorder.dropCheckpoint();
        this.chat.progress.tasks.endAll('interrupted');
      },
    });
    this.wakeups = new Wakeups(this.chat, context, this.keeper);
    this.tracker = new RunTracker(this, context);
    this.recorder = new Recorder(record.id, context, {
      agent: () => this.keeper.agent,
      save: () => this.save(),
      mark: () => this.mark(),
      onFault: (error) => this.fail(error),
    });
    this.permissions = new Permissions(this.chat, this.keeper, context, () => this.settle());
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
    // What is owed comes before this message in the history.
    this.context.history.catchUp();
    if (!this.run && !this.keeper.hasProcess) this.context.makeRoom();
    const run = this.run ? undefined : this.newRun();
    const { id } = this.chat.accept(text, { ...attachments, credentialId: sender }, run);
    if (run) this.start(run, sender, { text, images: attachments.images ?? [] });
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

  /** Ends what was asked for with a credential that no longer holds. */
  dropRevoked(isRevoked: (sender: string) => boolean): void {
    const error = 'The credential that started this run was revoked.';
    if ((this.run || this.keeper.hasProcess) && this.sender !== undefined && isRevoked(this.sender)) {
      void this.endProcess({ status: 'stopped', error, errorCode: 'UNAUTHORIZED' }, isRevoked);
    } else this.queue.cancelAll(isRevoked);
  }

  /** Carries on where the server before left off, or ends what cannot go on. */
  restore({ runs, queue }: Leftover, { mayResume, mayStart, isRevoked }: RestoreRules): void {
    const { context, chat } = this;
    const checkpoint = this.recorder.load();
    const row = runs.at(-1);
    for (const older of runs.slice(0, -1)) this.newRun(older).finish(SERVER_STOPPED, context.explain);
    const saved = checkpoint?.run?.id === row?.id ? checkpoint?.run : undefined;
    const run = row && this.newRun(row, saved);
    const isUndelivered = row?.isPending || (saved?.isUndelivered ?? !chat.record.sessionId);
    if (run && row.asked && isUndelivered)
      run.undelivered = context.history.promptOf(chat.record.id, row.asked.message);
    this.run = run;
    this.sender = row?.asked?.sender ?? checkpoint?.sender;
    this.queue.restore(queue);
    if (!mayResume || !(checkpoint || (row?.isPending && mayStart))) return void this.abort(SERVER_STOPPED);
    if (checkpoint) {
      this.permissions.restore(checkpoint);
      chat.progress.tasks.resume(checkpoint.tasks ?? []);
      this.variablesRevision = checkpoint.variablesRevision;
      this.keeper.resume((onEvents) =>
        context.backend.resume(context.sandbox, checkpoint.agent, chat.record, onEvents),
      );
    }
    if (run && saved?.isStopping) this.expectStop(run);
    if (saved?.ending) this.windUp(saved.ending);
    if (!run) this.queue.cancelAll();
    this.dropRevoked(isRevoked);
    if (this.run === run && run?.undelivered && !run.isUnderWay) void this.deliver(run, run.undelivered);
    this.applySettings();
    this.settle();
  }

  /** For a server that shuts down. With `isComingBack`, all that can outlive it is left to the next. */
  leave(isComingBack: boolean): void {
    const { keeper, run } = this;
    this.wakeups.close();
    const outlives = keeper.agent ? keeper.agent.programId : run;
    if (!isComingBack || !outlives) return void this.abort(SERVER_STOPPED);
    keeper.hasLetGo = true;
    this.recorder.tryStep();
    run?.clearTimers();
    clearTimeout(this.idleTimer);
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
    this.settle();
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
    await this.abort({ status: 'stopped' });
    return this.holdForTerminal();
  }

  /** Also for a terminal that has outlived the server. Returns the way to give the chat back. */
  holdForTerminal(): () => void {
    this.loan.isOut = true;
    this.settle();
    return () => {
      this.loan.isOut = false;
      this.settle();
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
    return new ChatRun(this.chat.record.id, this.context, row, saved);
  }

  private expectStop(run: ChatRun): void {
    run.expectStop(() => void this.endProcess({ status: 'stopped' }));
  }

  private save(): Checkpoint | undefined {
    const [run, agent] = [this.run?.save(), this.keeper.agent?.save()];
    const tasks = this.chat.progress.tasks.runningIds;
    const { sender, variablesRevision } = this;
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
      [this.run, chat.record] = [run, record];
      if (run) Object.assign(run, ofRun);
      this.queue.restore(queue);
      this.permissions.restore(permissions);
      chat.announce();
    };
  }

  private begin(run: ChatRun): void {
    this.run = run;
    this.context.subscribers.tell({ type: 'run.started', chatId: this.chat.record.id, runId: run.id });
    this.settle();
  }

  private start(run: ChatRun, sender: string, prompt: Prompt): void {
    this.sender = sender;
    run.undelivered = prompt;
    this.begin(run);
    void this.deliver(run, prompt);
  }

  private async deliver(run: ChatRun, { text, images }: Prompt): Promise<void> {
    const { keeper } = this;
    const isWanted = () => this.run === run && !run.isUnderWay && !keeper.hasLetGo;
    try {
      if (keeper.resuming) await keeper.resuming;
      if (!isWanted()) return;
      if (keeper.agent && this.variablesRevision !== this.context.variablesRevision()) this.renewProcess(run);
      if (!keeper.hasProcess && this.context.backend.startsAfresh?.(text)) this.chat.update({ sessionId: null });
      await keeper.open();
      if (isWanted()) await this.tracker.before(run);
      if (!isWanted()) return;
      // The process may have ended during the snapshot.
      const agent = await keeper.open();
      if (isWanted() && agent.whenConfigured) {
        this.applySettings();
        await agent.whenConfigured();
        // It could not resume, and the message has gone to the next process.
        if (keeper.agent !== agent) return;
      }
      if (!isWanted()) return;
      this.recorder.tryStep(() => {
        agent.configure(this.chat.record);
        agent.send(this.tracker.prompt(run, text), images);
        run.isUnderWay = true;
      });
    } catch (error) {
      if (isWanted()) this.fail(error);
    }
  }

  /** Only a new process gets changed variables. Closing this one would end what it does in the background. */
  private renewProcess(run: ChatRun): void {
    if (!this.chat.hasBackgroundWork && !this.permissions.prompts.size) return void this.keeper.close();
    const text = `${this.context.backend.name} gets your changed secrets and time zone once its background commands have ended.`;
    this.chat.add({ role: 'system', text }, run);
  }

  /** A process that died just after naming its session left no transcript, and no reply that would be forgotten. */
  private startOver({ errorCode }: Outcome): boolean {
    const { run, chat } = this;
    if (errorCode !== 'TRANSCRIPT_MISSING' || !run?.undelivered || run.isStopping) return false;
    if (!chat.record.sessionId || this.context.history.hasReply(chat.record.id)) return false;
    void this.keeper.close();
    run.isUnderWay = false;
    chat.update({ sessionId: null });
    const text = `${this.context.backend.name} did not keep the earlier messages, and begins with this one.`;
    chat.add({ role: 'system', text }, run);
    void this.deliver(run, run.undelivered);
    return true;
  }

  /** One line of output is one step, so that a later server finds all of it stored, or none. */
  private hearAll(events: AgentEvent[]): void {
    const hear = () => {
      for (const event of events) this.hear(event);
    };
    if (this.keeper.agent?.hasUnsavedInput || !events.every(isPassing)) return this.recorder.tryStep(hear);
    hear();
    this.recorder.saveSoon();
  }

  private hear(event: AgentEvent): void {
    if (event.type === 'turn.started' && this.run?.ending) this.finish(this.run.ending);
    const { run, chat } = this;
    switch (event.type) {
      case 'turn.started':
        if (!run) return this.beginUnasked();
        this.tracker.hurry();
        run.undelivered = undefined;
        return chat.progress.dropFinishedPlan();
      case 'turn.ended':
        if (this.startOver(event.outcome)) return;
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
        return event.task.status && this.settle();
      case 'wakeup.set':
      case 'wakeup.deleted':
      case 'wakeups':
      case 'woke':
        this.wakeups.hear(event, this.sender);
        return this.settle();
      default:
        return noteEvent(event, chat, run, this.context.sandbox);
    }
  }

  private beginUnasked(): void {
    const run = this.newRun({ id: newId(), partialText: '', isPending: false });
    this.context.history.checkRoom(this.chat.record.userId);
    this.context.history.startRun(this.chat.record.id, run.id, false);
    this.begin(run);
    void this.tracker.before(run);
  }

  private closeProcess(): Promise<unknown> {
    const gone = this.keeper.close();
    this.permissions.withdraw();
    return gone;
  }

  private endProcess(outcome: Outcome, isCancelled?: (sender: string) => boolean): Promise<unknown> {
    if (outcome.status === 'stopped') this.chat.progress.tasks.endAll('stopped');
    const gone = this.closeProcess();
    this.finish(outcome, isCancelled);
    return gone;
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
    const outcome = run?.finish(ending, context.explain);
    this.queue.cancelAll(isCancelled);
    if (outcome) {
      chat.lastRunStatus = outcome.status;
      context.subscribers.tell({ type: 'run.finished', chatId: chat.record.id, ...outcome });
      context.onFinished(ending);
    }
    const next = this.queue.first;
    try {
      if (next) this.startQueued(...next);
    } catch (error) {
      this.fail(error);
    }
    this.settle();
  }

  private startQueued(messageId: string, sender: string): void {
    const run = this.newRun();
    this.start(run, sender, this.queue.takeInto(run, messageId));
  }

  /** An agent must not work on where its work cannot be recorded. */
  private fail(error: unknown): void {
    void this.abort(this.context.explain(error));
  }

  /** Brings the state that clients see, the hold on the sandbox and the idle timer into line with the facts. */
  private settle(): void {
    const { chat, keeper, context } = this;
    const state = this.permissions.prompts.size
      ? 'waiting'
      : this.run
        ? 'running'
        : this.loan.isOut
          ? 'terminal'
          : 'idle';
    // A forgotten server in the background must not keep the sandbox for ever, so only a run holds off both limits.
    const isWaiting = state === 'waiting' || (keeper.hasProcess && chat.progress.needsProcess);
    const kind = state === 'running' ? 'working' : isWaiting ? 'waiting' : undefined;
    if (chat.setState(state) || kind !== this.hold?.kind) {
      this.hold?.release();
      this.hold = kind && { kind, release: context.sandbox.activity.hold(kind) };
      context.onStateChange();
    }
    this.wakeups.watch(state === 'idle');
    clearTimeout(this.idleTimer);
    if (!this.isResting || !this.keeper.hasProcess) return;
    this.idleTimer = setTimeout(() => void this.keeper.close(), this.context.keepWarmMs()).unref();
  }
}

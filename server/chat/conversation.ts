// One chat at work: a run at a time, a queue behind it, and at most one process, here or in a terminal.
import type { Principal } from '../auth/credentials.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { AgentEvent, Outcome } from './backend.ts';
import { StoredChat } from './chat.ts';
import type { ConversationContext } from './context.ts';
import type { Attachments } from './history.ts';
import { Permissions } from './permissions.ts';
import { MessageQueue } from './queue.ts';
import { type Prompt, Run } from './run.ts';
import { Slot } from './slot.ts';
import type { ChatRecord } from './store.ts';
import { TerminalLoan } from './terminal-loan.ts';

export class Conversation {
  readonly chat: StoredChat;
  readonly permissions: Permissions;
  readonly slot: Slot;
  readonly queue: MessageQueue;
  run?: Run;
  /** Whose message the process had last. */
  private sender?: Principal;
  private readonly loan: TerminalLoan;
  private idleTimer?: NodeJS.Timeout;
  private releaseSandbox?: () => void;

  constructor(
    record: ChatRecord,
    private readonly context: ConversationContext,
  ) {
    const { backend, sandbox } = context;
    this.chat = new StoredChat(record, context);
    this.queue = new MessageQueue(this.chat, context);
    this.loan = new TerminalLoan(this.chat, context);
    this.slot = new Slot({
      start: async (onEvent) => {
        await this.loan.follow();
        return backend.start(sandbox, this.chat.record, onEvent, (message) => this.run?.report({ message }));
      },
      onEvent: (event) => this.guard(() => this.hear(event)),
      onExit: (outcome) => void this.abort(outcome),
    });
    this.permissions = new Permissions(this.chat, this.slot, context, () => this.settle());
  }

  /** Whether its process could be closed without anyone noticing. */
  get isResting(): boolean {
    return !this.run && !this.permissions.prompts.size && !this.chat.hasBackgroundWork;
  }

  send(sender: Principal, text: string, attachments: Attachments): { messageId: string; queued: boolean } {
    this.loan.checkNotOut();
    this.queue.checkRoom();
    // What is owed comes before this message in the history.
    this.context.history.catchUp();
    if (!this.run && !this.slot.isTaken) this.context.makeRoom();
    const run = this.run ? undefined : this.newRun();
    const { id } = this.chat.accept(text, attachments, run);
    if (run) this.start(run, sender, { text, images: attachments.images ?? [] });
    else this.queue.add(id, sender);
    return { messageId: id, queued: !run };
  }

  /** Stop means stop, so the queue is cancelled too. */
  stop(): void {
    const { run } = this;
    if (run?.isStopping) return this.queue.cancelAll();
    if (run?.isUnderWay) {
      this.slot.agent?.interrupt();
      run.expectStop(() => void this.endProcess({ status: 'stopped' }));
    }
    this.permissions.refuseAll();
    this.queue.cancelAll();
    if (run && !run.isUnderWay) this.finish({ status: 'stopped' });
  }

  /** Ends the run, the queue and the process, at once. Resolves when the process is gone. */
  abort(outcome: Outcome): Promise<unknown> {
    this.queue.cancelAll();
    return this.endProcess(outcome);
  }

  /** Ends what was asked for with a credential that no longer holds. */
  dropRevoked(isRevoked: (sender: Principal) => boolean): void {
    this.queue.cancelAll(isRevoked);
    if (!this.slot.isTaken || !this.sender || !isRevoked(this.sender)) return;
    const error = 'The credential that started this run was revoked.';
    void this.endProcess({ status: 'stopped', error, errorCode: 'UNAUTHORIZED' });
  }

  /** The next process starts in the new folder. */
  moveTo(cwd: string): void {
    this.checkFree();
    this.chat.update({ cwd });
    void this.slot.close();
  }

  /** Two processes on one transcript fork it silently. Resolves, once ours is gone, with the way to give it back. */
  async lendToTerminal(): Promise<() => void> {
    this.checkFree();
    await this.loan.follow();
    this.checkFree();
    if (!this.chat.record.sessionId) {
      throw new SandtermError('CONFLICT', 'There is nothing to continue yet. Send a message in this chat first.');
    }
    this.loan.begin();
    await this.abort({ status: 'stopped' });
    return () => {
      this.loan.isOut = false;
      this.settle();
      // A stopped sandbox is not woken for it. The next process follows before it starts.
      if (this.context.sandbox.state === 'running') this.loan.follow().catch(this.context.explain);
    };
  }

  /** For a change that needs the process closed, which would end what it is doing. */
  private checkFree(): void {
    this.loan.checkNotOut();
    if (this.run) throw new SandtermError('CHAT_BUSY', 'Claude is working in this chat. Wait, or stop it first.');
    if (!this.chat.hasBackgroundWork) return;
    throw new SandtermError('CHAT_BUSY', 'A command runs in the background of this chat. Wait, or stop it first.');
  }

  private newRun(): Run {
    return new Run(this.chat.record.id, { ...this.context, onFault: (error) => this.fail(error) });
  }

  private begin(run: Run): void {
    this.run = run;
    this.context.audience.tell({ type: 'run.started', chatId: this.chat.record.id, runId: run.id });
    this.settle();
  }

  private start(run: Run, sender: Principal, prompt: Prompt): void {
    this.sender = sender;
    run.undelivered = prompt;
    this.begin(run);
    void this.deliver(run, prompt);
  }

  private async deliver(run: Run, { text, images }: Prompt): Promise<void> {
    try {
      if (!this.slot.isTaken && this.context.backend.startsAfresh(text)) this.chat.update({ sessionId: null });
      const agent = await this.slot.open();
      if (this.run !== run) return;
      agent.configure(this.chat.record);
      agent.send(text, images);
      run.isUnderWay = true;
    } catch (error) {
      if (this.run === run) this.fail(error);
    }
  }

  /** A process that died just after naming its session left no transcript, and no reply that would be forgotten. */
  private startOver({ errorCode }: Outcome): boolean {
    const { run, chat } = this;
    if (errorCode !== 'TRANSCRIPT_MISSING' || !run?.undelivered || run.isStopping) return false;
    if (!chat.record.sessionId || this.context.history.hasReply(chat.record.id)) return false;
    void this.slot.close();
    run.isUnderWay = false;
    chat.update({ sessionId: null });
    chat.add({ role: 'system', text: 'Claude did not keep the earlier messages, and begins with this one.' }, run);
    void this.deliver(run, run.undelivered);
    return true;
  }

  private hear(event: AgentEvent): void {
    const { run, chat } = this;
    switch (event.type) {
      case 'turn.started':
        if (!run) return this.beginUnasked();
        run.undelivered = undefined;
        return;
      case 'turn.ended':
        if (this.startOver(event.outcome)) return;
        return event.isSpent ? void this.abort(event.outcome) : this.finish(event.outcome);
      case 'text':
        return run?.stream(event.delta);
      case 'text.void':
        return run?.voidText();
      case 'status':
        return run?.report(event);
      case 'message':
        // So that an open list of files shows what the tool did.
        if (event.message.role === 'tool_result') this.context.sandbox.activity.noteOutput();
        return chat.add(event.message, run, event.sourceId);
      case 'retracted':
        return chat.retract(run?.takeMessagesFrom(event.sourceIds) ?? []);
      case 'api':
        return run?.awaitApi(event.isAwaited);
      case 'request':
        this.permissions.ask(event.request);
        return run?.isStopping ? this.permissions.refuseAll() : undefined;
      case 'request.withdrawn':
        return this.permissions.withdraw(event.id);
      case 'session':
        return chat.update({ sessionId: event.sessionId });
      case 'mode':
        return chat.update({ permissionMode: event.permissionMode });
      case 'model':
        return chat.update({ model: event.model });
      case 'background':
        this.chat.hasBackgroundWork = event.isBusy;
        return this.settle();
    }
  }

  private beginUnasked(): void {
    const run = Object.assign(this.newRun(), { isUnderWay: true });
    this.context.history.checkRoom(this.chat.record.userId);
    this.context.history.startRun(this.chat.record.id, run.id);
    this.begin(run);
  }

  private endProcess(outcome: Outcome): Promise<unknown> {
    const gone = this.slot.close();
    this.chat.hasBackgroundWork = false;
    this.permissions.withdraw();
    this.finish(outcome);
    return gone;
  }

  private finish(outcome: Outcome): void {
    const { run } = this;
    this.run = undefined;
    if (run) {
      this.chat.lastRunStatus = run.finish(outcome, this.context.explain).status;
      this.context.onFinished(outcome);
    }
    const next = this.queue.first;
    if (next) this.guard(() => this.startQueued(...next));
    this.settle();
  }

  private startQueued(messageId: string, sender: Principal): void {
    const run = this.newRun();
    this.start(run, sender, this.queue.takeInto(run, messageId));
  }

  private guard(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.fail(error);
    }
  }

  /** Claude must not work on where its work cannot be recorded. */
  private fail(error: unknown): void {
    void this.abort(this.context.explain(error));
  }

  /** Brings the state that clients see, the hold on the sandbox and the idle timer into line with the facts. */
  private settle(): void {
    const hold = this.permissions.prompts.size ? 'waiting' : this.run && 'working';
    const state = hold === 'working' ? 'running' : (hold ?? (this.loan.isOut ? 'terminal' : 'idle'));
    if (this.chat.setState(state)) {
      this.releaseSandbox?.();
      this.releaseSandbox = hold && this.context.sandbox.activity.hold(hold);
      this.context.onStateChange();
    }
    clearTimeout(this.idleTimer);
    if (!this.isResting || !this.slot.isTaken) return;
    this.idleTimer = setTimeout(() => void this.slot.close(), this.context.keepWarmMs).unref();
  }
}

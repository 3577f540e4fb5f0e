// One chat at work: a run at a time, a queue behind it, and at most one process, here or in a terminal.
import type { Principal } from '../auth/credentials.ts';
import type { ChatImage } from '../protocol/chat.ts';
import { MAX_QUEUED_MESSAGES } from '../protocol/chat-constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { AgentEvent, Outcome } from './backend.ts';
import { StoredChat } from './chat.ts';
import type { ConversationContext } from './context.ts';
import type { Attachments } from './history.ts';
import { Permissions } from './permissions.ts';
import { Run } from './run.ts';
import { Slot } from './slot.ts';
import type { ChatRecord } from './store.ts';

const inTerminal = () =>
  new SandtermError('CHAT_IN_TERMINAL', 'This chat is open in a terminal. Leave Claude there, or close that terminal.');

export class Conversation {
  readonly chat: StoredChat;
  readonly permissions: Permissions;
  readonly slot: Slot;
  run?: Run;
  /** Whose message the process had last. */
  private sender?: Principal;
  private readonly queue = new Map<string, Principal>();
  private isInTerminal = false;
  private hasBackgroundWork = false;
  private idleTimer?: NodeJS.Timeout;
  private releaseSandbox?: () => void;

  constructor(
    record: ChatRecord,
    private readonly context: ConversationContext,
  ) {
    const { backend, sandbox } = context;
    this.chat = new StoredChat(record, context);
    this.slot = new Slot({
      start: (onEvent) => backend.start(sandbox, this.chat.record, onEvent, (message) => this.run?.report({ message })),
      onEvent: (event) => this.guard(() => this.hear(event)),
      onExit: (outcome) => void this.abort(outcome),
    });
    this.permissions = new Permissions(this.chat, this.slot, context, () => this.settle());
  }

  /** Whether its process could be closed without anyone noticing. */
  get isResting(): boolean {
    return !this.run && !this.permissions.prompts.size && !this.hasBackgroundWork;
  }

  send(sender: Principal, text: string, attachments: Attachments): { messageId: string; queued: boolean } {
    if (this.isInTerminal) throw inTerminal();
    if (this.queue.size >= MAX_QUEUED_MESSAGES) {
      throw new SandtermError('LIMIT_REACHED', `${MAX_QUEUED_MESSAGES} messages are queued, which is the limit.`);
    }
    // What is owed comes before this message in the history.
    this.context.history.catchUp();
    if (!this.run && !this.slot.isTaken) this.context.makeRoom();
    const run = this.run ? undefined : this.newRun();
    const { id } = this.chat.accept(text, attachments, run);
    if (run) void this.deliver(run, sender, text, attachments.images ?? []);
    else this.queue.set(id, sender);
    return { messageId: id, queued: !run };
  }

  cancel(messageId: string): void {
    if (!this.queue.has(messageId)) throw new SandtermError('NOT_FOUND', 'That message is not in the queue.');
    this.chat.dequeue(messageId);
    this.queue.delete(messageId);
  }

  /** Stop means stop, so the queue is cancelled too. */
  stop(): void {
    const { run } = this;
    if (run?.isStopping) return this.cancelQueue();
    if (run?.isUnderWay) {
      this.slot.agent?.interrupt();
      run.expectStop(() => void this.endProcess({ status: 'stopped' }));
    }
    this.permissions.refuseAll();
    this.cancelQueue();
    if (run && !run.isUnderWay) this.finish({ status: 'stopped' });
  }

  /** Ends the run, the queue and the process, at once. Resolves when the process is gone. */
  abort(outcome: Outcome): Promise<unknown> {
    this.cancelQueue();
    return this.endProcess(outcome);
  }

  /** Ends what was asked for with a credential that no longer holds. */
  dropRevoked(isRevoked: (sender: Principal) => boolean): void {
    this.cancelQueue(isRevoked);
    if (!this.slot.isTaken || !this.sender || !isRevoked(this.sender)) return;
    const error = 'The credential that started this run was revoked.';
    void this.endProcess({ status: 'stopped', error, errorCode: 'UNAUTHORIZED' });
  }

  /** Two processes on one transcript fork it silently. Resolves, once ours is gone, with the way to give it back. */
  async lendToTerminal(): Promise<() => void> {
    if (this.isInTerminal) throw inTerminal();
    if (this.run) throw new SandtermError('CHAT_BUSY', 'Claude is working in this chat. Wait, or stop it first.');
    const text = 'Continued in a terminal. Claude remembers what is said there, but it is not shown here.';
    this.chat.add({ role: 'system', text });
    this.isInTerminal = true;
    await this.abort({ status: 'stopped' });
    return () => {
      this.isInTerminal = false;
      this.settle();
    };
  }

  private newRun(): Run {
    return new Run(this.chat.record.id, { ...this.context, onFault: (error) => this.fail(error) });
  }

  private begin(run: Run): void {
    this.run = run;
    this.context.audience.tell({ type: 'run.started', chatId: this.chat.record.id, runId: run.id });
    this.settle();
  }

  private async deliver(run: Run, sender: Principal, text: string, images: ChatImage[]): Promise<void> {
    this.sender = sender;
    this.begin(run);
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

  private hear(event: AgentEvent): void {
    const { run, chat } = this;
    switch (event.type) {
      case 'turn.started':
        return run ? undefined : this.beginUnasked();
      case 'turn.ended':
        return event.isSpent ? void this.abort(event.outcome) : this.finish(event.outcome);
      case 'text':
        return run?.stream(event.delta);
      case 'text.void':
        return run?.voidText();
      case 'status':
        return run?.report(event);
      case 'message':
        return chat.add(event.message, run);
      case 'request':
        this.permissions.ask(event.request);
        return run?.isStopping ? this.permissions.refuseAll() : undefined;
      case 'request.withdrawn':
        return this.permissions.withdraw(event.id);
      case 'session':
        return chat.update({ sessionId: event.sessionId });
      case 'mode':
        return chat.update({ permissionMode: event.permissionMode });
      case 'background':
        this.hasBackgroundWork = event.isBusy;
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
    this.hasBackgroundWork = false;
    this.permissions.withdraw();
    this.finish(outcome);
    return gone;
  }

  private finish(outcome: Outcome): void {
    const { run } = this;
    this.run = undefined;
    run?.finish(outcome, this.context.explain);
    if (run) this.context.onFinished(outcome);
    const [next] = this.queue;
    if (next) this.guard(() => this.startQueued(...next));
    this.settle();
  }

  private startQueued(messageId: string, sender: Principal): void {
    const run = this.newRun();
    const { text, images = [] } = this.chat.dequeue(messageId, run);
    this.queue.delete(messageId);
    const loaded = images.map((_, index) => this.context.history.image(this.chat.record.id, messageId, index));
    void this.deliver(run, sender, text, loaded);
  }

  /** A message that cannot be marked as cancelled is still not sent. */
  private cancelQueue(isAffected: (sender: Principal) => boolean = () => true): void {
    for (const [messageId, sender] of this.queue) {
      if (!isAffected(sender)) continue;
      this.queue.delete(messageId);
      try {
        this.chat.dequeue(messageId);
      } catch (error) {
        this.context.explain(error);
        this.context.history.owe(() => this.chat.dequeue(messageId));
      }
    }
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
    const state = hold === 'working' ? 'running' : (hold ?? (this.isInTerminal ? 'terminal' : 'idle'));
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

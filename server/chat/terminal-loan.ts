// A chat's time in a terminal. Notes in the history mark its start and end, so a restart cannot lose the way back.

import { SandtermError } from '../protocol/errors.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { ConversationContext } from './context.ts';
import type { Conversation } from './conversation.ts';

const LENT = 'IN_TERMINAL';
const RETURNED = 'BACK_FROM_TERMINAL';

const notesFor = (name: string) => ({
  lent: `Continued in a terminal. ${name} remembers what is said there, but it is not shown here.`,
  same: 'Back from the terminal.',
  moved:
    `Back from the terminal, where ${name} was moved to another conversation, as by /clear. ` +
    `This chat goes on with that one, so ${name} does not remember the messages above.`,
  unknown:
    'Back from the terminal. If you used /clear or /resume there, this chat has not followed: ' +
    'it goes on with the conversation above.',
});

export class TerminalLoan {
  isOut = false;
  private following?: Promise<void>;

  constructor(
    private readonly conversation: Conversation,
    private readonly context: Pick<ConversationContext, 'backend' | 'history' | 'sandbox' | 'explain'>,
  ) {}

  checkNotOut(): void {
    if (!this.isOut) return;
    const problem = `This chat is open in a terminal. Leave ${this.context.backend.name} there, or close that terminal.`;
    throw new SandtermError('CHAT_IN_TERMINAL', problem);
  }

  /** Two processes on one transcript fork it silently. Resolves, once ours is gone, with the way to give it back. */
  async lend(): Promise<() => void> {
    const { conversation, context } = this;
    const { chat, recorder } = conversation;
    conversation.checkFree();
    await this.follow(context.sandbox);
    conversation.checkFree();
    if (!chat.record.sessionId) {
      throw new SandtermError('CONFLICT', 'There is nothing to continue yet. Send a message in this chat first.');
    }
    chat.add({ role: 'system', code: LENT, text: notesFor(context.backend.name).lent });
    this.isOut = true;
    const [saved] = await Promise.allSettled([recorder.saved(), conversation.abort({ status: 'stopped' })]);
    const giveBack = this.hold();
    if (saved.status === 'fulfilled') return giveBack;
    giveBack();
    throw saved.reason;
  }

  /** Also for a terminal that has outlived the server. Returns the way to give the chat back. */
  hold(): () => void {
    const { standing } = this.conversation;
    this.isOut = true;
    standing.settle();
    return () => {
      this.isOut = false;
      standing.settle();
      // A stopped sandbox is not woken for it. The next process follows before it starts.
      const { running } = this.context.sandbox;
      if (running) this.follow(running).catch(this.context.explain);
    };
  }

  /** Moves the chat to the conversation that its last terminal was left in, if that is still to do. */
  follow(sandbox: Pick<Sandbox, 'run'>): Promise<void> {
    this.following ??= this.lookUp(sandbox).finally(() => {
      this.following = undefined;
    });
    return this.following;
  }

  private async lookUp(sandbox: Pick<Sandbox, 'run'>): Promise<void> {
    const { backend, history } = this.context;
    const { chat } = this.conversation;
    const before = chat.record.sessionId;
    if ((await history.lastCode([LENT, RETURNED])) !== LENT) return;
    const sessionId = before && (await backend.terminal?.sessionAfter(sandbox, before));
    if (chat.isDeleted) return;
    // A /clear in the chat meanwhile is the later word.
    if (sessionId !== undefined && chat.record.sessionId === before) chat.update({ sessionId });
    const { unknown, same, moved } = notesFor(backend.name);
    const text = sessionId === undefined ? unknown : sessionId === before ? same : moved;
    chat.add({ role: 'system', code: RETURNED, text });
  }
}

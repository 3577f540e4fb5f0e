// A chat's time in a terminal. Notes in the history mark its start and end, so a restart cannot lose the way back.
import { SandtermError } from '../protocol/errors.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { StoredChat } from './chat.ts';
import type { ConversationContext } from './context.ts';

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
    private readonly chat: StoredChat,
    private readonly context: Pick<ConversationContext, 'backend' | 'history'>,
  ) {}

  checkNotOut(): void {
    if (!this.isOut) return;
    const problem = `This chat is open in a terminal. Leave ${this.context.backend.name} there, or close that terminal.`;
    throw new SandtermError('CHAT_IN_TERMINAL', problem);
  }

  begin(): void {
    this.chat.add({ role: 'system', code: LENT, text: notesFor(this.context.backend.name).lent });
    this.isOut = true;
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
    const before = this.chat.record.sessionId;
    if ((await history.lastCode([LENT, RETURNED])) !== LENT) return;
    const sessionId = before && (await backend.terminal?.sessionAfter(sandbox, before));
    if (this.chat.isDeleted) return;
    // A /clear in the chat meanwhile is the later word.
    if (sessionId !== undefined && this.chat.record.sessionId === before) this.chat.update({ sessionId });
    const { unknown, same, moved } = notesFor(backend.name);
    const text = sessionId === undefined ? unknown : sessionId === before ? same : moved;
    this.chat.add({ role: 'system', code: RETURNED, text });
  }
}

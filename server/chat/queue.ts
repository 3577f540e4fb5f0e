// The messages that wait for a chat's run to end, each with the id of the credential that sent it.
import { MAX_QUEUED_MESSAGES } from '../protocol/chat-constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { StoredChat } from './chat.ts';
import type { ChatRun, Prompt } from './chat-run.ts';
import type { ConversationContext } from './context.ts';

export class MessageQueue {
  private senders = new Map<string, string>();

  constructor(
    private readonly chat: StoredChat,
    private readonly context: Pick<ConversationContext, 'history' | 'explain'>,
  ) {}

  get first(): [messageId: string, sender: string] | undefined {
    return this.senders.entries().next().value;
  }

  list(): [messageId: string, sender: string][] {
    return [...this.senders];
  }

  restore(list: [messageId: string, sender: string][]): void {
    this.senders = new Map(list);
  }

  checkRoom(): void {
    if (this.senders.size < MAX_QUEUED_MESSAGES) return;
    throw new SandtermError('LIMIT_REACHED', `${MAX_QUEUED_MESSAGES} messages are queued, which is the limit.`);
  }

  add(messageId: string, sender: string): void {
    this.senders.set(messageId, sender);
  }

  takeInto(run: ChatRun, messageId: string): Prompt {
    const message = this.chat.dequeue(messageId, run);
    this.senders.delete(messageId);
    return this.context.history.promptOf(this.chat.record.id, message);
  }

  cancel(messageId: string): void {
    if (!this.senders.has(messageId)) throw new SandtermError('NOT_FOUND', 'That message is not in the queue.');
    this.chat.dequeue(messageId);
    this.senders.delete(messageId);
  }

  /** A message that cannot be marked as cancelled is still not sent. */
  cancelAll(isAffected: (sender: string) => boolean = () => true): void {
    for (const [messageId, sender] of this.senders) {
      if (!isAffected(sender)) continue;
      this.senders.delete(messageId);
      try {
        this.chat.dequeue(messageId);
      } catch (error) {
        this.context.explain(error);
        this.context.history.owe(() => this.chat.dequeue(messageId));
      }
    }
  }
}

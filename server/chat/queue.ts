// The messages that wait for a chat's run to end, each with who sent it.
import type { Principal } from '../auth/credentials.ts';
import { MAX_QUEUED_MESSAGES } from '../protocol/chat-constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { StoredChat } from './chat.ts';
import type { ConversationContext } from './context.ts';
import type { Prompt, Run } from './run.ts';

export class MessageQueue {
  private readonly senders = new Map<string, Principal>();

  constructor(
    private readonly chat: StoredChat,
    private readonly context: Pick<ConversationContext, 'history' | 'explain'>,
  ) {}

  get first(): [messageId: string, sender: Principal] | undefined {
    return this.senders.entries().next().value;
  }

  checkRoom(): void {
    if (this.senders.size < MAX_QUEUED_MESSAGES) return;
    throw new SandtermError('LIMIT_REACHED', `${MAX_QUEUED_MESSAGES} messages are queued, which is the limit.`);
  }

  add(messageId: string, sender: Principal): void {
    this.senders.set(messageId, sender);
  }

  takeInto(run: Run, messageId: string): Prompt {
    const { text, images = [] } = this.chat.dequeue(messageId, run);
    this.senders.delete(messageId);
    return {
      text,
      images: images.map((_, index) => this.context.history.image(this.chat.record.id, messageId, index)),
    };
  }

  cancel(messageId: string): void {
    if (!this.senders.has(messageId)) throw new SandtermError('NOT_FOUND', 'That message is not in the queue.');
    this.chat.dequeue(messageId);
    this.senders.delete(messageId);
  }

  /** A message that cannot be marked as cancelled is still not sent. */
  cancelAll(isAffected: (sender: Principal) => boolean = () => true): void {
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

// The messages that wait for a chat's run to end, each with the id of the credential that sent it.
import { MAX_QUEUED_MESSAGES } from '../protocol/chat-constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { StoredChat } from './chat.ts';
import type { ChatRun } from './chat-run.ts';

export class MessageQueue {
  private senders = new Map<string, string>();

  constructor(private readonly chat: StoredChat) {}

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

  /** Into `run`, or as cancelled. */
  take(messageId: string, run?: ChatRun): void {
    if (!this.senders.has(messageId)) throw new SandtermError('NOT_FOUND', 'That message is not in the queue.');
    this.chat.dequeue(messageId, run);
    this.senders.delete(messageId);
  }

  cancelAll(isAffected: (sender: string) => boolean = () => true): void {
    for (const [messageId, sender] of this.senders) if (isAffected(sender)) this.take(messageId);
  }
}

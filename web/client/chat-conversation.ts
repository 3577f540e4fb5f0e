// One open chat: its state, kept up to date over lost links, and what a user does in it.
import type { ChatImage, ServerMessage } from '../../server/protocol/chat.ts';
import { MAX_MESSAGE_CHARS } from '../../server/protocol/chat-constants.ts';
import { SandtermError } from '../../server/protocol/errors.ts';
import type { ChatRequests, FieldsOf } from './chat-requests.ts';
import { afterEvent, afterHistory, afterOpen, type ConversationState, NOTHING_LOADED } from './chat-state.ts';
import { Store } from './chat-store.ts';

export type PermissionAnswer = Omit<FieldsOf<'permission.respond'>, 'requestId'>;

const PAGE_MESSAGES = 100;

const isUnreachable = (error: unknown) => (error as SandtermError<string>).code === 'UNREACHABLE';
/** crypto.randomUUID is missing from pages without TLS. */
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join('-');

export class Conversation extends Store<ConversationState> {
  /** Events before the reply to `chat.open` are part of that reply. */
  private isCurrent = false;
  /** From a message's id to its key, between its acknowledgement and its appearance. */
  private readonly acknowledged = new Map<string, string>();
  private loadingOlder?: Promise<void>;
  private unconfirmedStop?: string;

  constructor(
    readonly id: string,
    private readonly requests: ChatRequests,
    /** Stops following the chat. What is on its way is still delivered. */
    readonly close: () => void,
  ) {
    super(NOTHING_LOADED);
  }

  /** Resolves once the server has saved it, exactly once, however often the link drops. */
  async send(text: string, images: ChatImage[] = []): Promise<void> {
    if (text.length > MAX_MESSAGE_CHARS) {
      throw new SandtermError(
        'TOO_LARGE',
        `A message is at most ${MAX_MESSAGE_CHARS.toLocaleString('en')} characters.`,
      );
    }
    const key = newKey();
    this.update({ unsent: [...this.state.unsent, { key, text, images }] });
    try {
      const fields = { chatId: this.id, text, images, idempotencyKey: key };
      this.acknowledged.set((await this.requests.add('message.send', fields)).messageId, key);
    } catch (error) {
      this.update({ unsent: this.state.unsent.filter((message) => message.key !== key) });
      throw error;
    }
  }

  async respond(requestId: string, answer: PermissionAnswer): Promise<void> {
    const mark = (isAnswered: boolean) =>
      this.update({
        permissions: this.state.permissions.map((open) =>
          open.requestId === requestId ? { ...open, isAnswered } : open,
        ),
      });
    mark(true);
    await this.requests.add('permission.respond', { ...answer, requestId }).catch((error) => {
      mark(false);
      throw error;
    });
  }

  /** Ends the run and cancels the queue. After a lost link it is asked again only if that same run goes on. */
  async stop(): Promise<void> {
    const { runId } = this.state;
    await this.requests.add('run.stop', { chatId: this.id }).catch((error) => {
      if (!isUnreachable(error)) throw error;
      this.unconfirmedStop = runId;
    });
  }

  /** Puts the page before the oldest loaded message into `messages`. */
  loadOlder(limit = PAGE_MESSAGES): Promise<void> {
    this.loadingOlder ??= this.fetchOlder(limit).finally(() => {
      this.loadingOlder = undefined;
    });
    return this.loadingOlder;
  }

  /** @internal */
  async catchUp(): Promise<void> {
    this.isCurrent = false;
    try {
      const page = await this.requests.add('chat.open', { chatId: this.id, limit: PAGE_MESSAGES });
      this.isCurrent = true;
      this.update({ ...afterOpen(this.state, page), unsent: this.unsentWithout([...this.acknowledged.keys()]) });
      if (page.runId && page.runId === this.unconfirmedStop) await this.stop();
    } catch (error) {
      if (!isUnreachable(error)) this.update({ error: (error as Error).message });
    }
  }

  /** @internal */
  hear(event: ServerMessage): void {
    if (!this.isCurrent) return;
    const unsent = event.type === 'message.added' ? this.unsentWithout([event.message.id]) : this.state.unsent;
    this.update({ ...afterEvent(this.state, event), unsent });
  }

  private unsentWithout(messageIds: string[]) {
    const keys = messageIds.map((id) => this.acknowledged.get(id));
    for (const id of messageIds) this.acknowledged.delete(id);
    return this.state.unsent.filter(({ key }) => !keys.includes(key));
  }

  private async fetchOlder(limit: number): Promise<void> {
    const before = this.state.messages[0]?.id;
    if (!before || !this.state.hasOlder) return;
    const page = await this.requests.add('chat.history', { chatId: this.id, before, limit });
    if (this.state.messages[0]?.id === before) this.update(afterHistory(this.state, page));
  }
}

// A user's chats, over one socket that comes back by itself.
import type {
  BackendInfo,
  Chat,
  ClaudeStatus,
  ClientMessage,
  ReplyTo,
  RequestType,
  ServerMessage,
} from '../../server/protocol/chat.ts';
import { CLOSE_TRY_AGAIN, CLOSE_UNAUTHORIZED } from '../../server/protocol/constants.ts';
import { SandtermError } from '../../server/protocol/errors.ts';
import type { Api } from './api.ts';
import { Conversation } from './chat-conversation.ts';
import { ChatRequests, type FieldsOf } from './chat-requests.ts';
import { Store } from './chat-store.ts';
import { Link, type Loss } from './link.ts';

export interface ChatClientState {
  /** `failed` is final: the credential was refused, or `close` was called. */
  connection: 'connecting' | 'connected' | 'reconnecting' | 'failed';
  /** Why it is not connected. */
  problem?: string;
  /** Most recently used first. Missing until the server has listed them. */
  chats?: Chat[];
  /** The agents that a chat can use, the default first. */
  backends?: BackendInfo[];
  /** Missing until the sandbox has been asked. */
  claude?: ClaudeStatus;
}

const CLOSE_TOO_LARGE = 1009;
const ASK_AGAIN_MS = 3000;

export class ChatClient extends Store<ChatClientState> {
  private readonly link: Link<ClientMessage>;
  private readonly requests = new ChatRequests((frame) => this.link.send(frame));
  private readonly conversations = new Map<string, Conversation>();
  /** On this link. */
  private isListed = false;
  private askAgainTimer?: ReturnType<typeof setTimeout>;

  constructor({ api }: { api: Api }) {
    super({ connection: 'connecting' });
    this.link = new Link({
      address: () => api.socketUrl('chat'),
      onOpen: () => this.catchUp(),
      onMessage: (data) => this.hear(JSON.parse(data as string)),
      onLost: (loss) => this.explain(loss),
    });
    this.link.open();
  }

  /**
   * Any request of the chat protocol. It waits for a connection, and is sent again after a lost one if that is safe;
   * otherwise it fails with the code `UNREACHABLE`.
   */
  request<Type extends RequestType>(type: Type, fields: FieldsOf<Type>): Promise<ReplyTo<Type>> {
    return this.requests.add(type, fields);
  }

  async create(fields: FieldsOf<'chat.create'>): Promise<Conversation> {
    return this.open((await this.request('chat.create', fields)).chat.id);
  }

  /** Follows a chat. Until that is closed, the same id gives the same object. */
  open(chatId: string): Conversation {
    const known = this.conversations.get(chatId);
    if (known) return known;
    const conversation = new Conversation(chatId, this.requests, () => {
      if (this.conversations.get(chatId) === conversation) this.conversations.delete(chatId);
    });
    this.conversations.set(chatId, conversation);
    if (this.state.connection === 'connected') void conversation.catchUp();
    return conversation;
  }

  close(): void {
    this.fail(new SandtermError('CLOSED', 'The chat client was closed.'));
  }

  private catchUp(): void {
    // What was held goes first, so that the snapshots include it.
    this.requests.resume();
    this.list();
    // It may start the sandbox, which a page that only reconnects must not.
    if (!this.state.claude || this.state.claude.reason === 'sandbox_unavailable')
      this.request('hello', {}).catch(() => {});
    for (const conversation of this.conversations.values()) void conversation.catchUp();
    this.update({ connection: 'connected', problem: undefined });
  }

  /** `hear` takes the reply. */
  private list(): void {
    this.isListed = false;
    this.request('chats.list', {}).catch(() => {});
  }

  /** A list or a chat that the server had no room for would stay out of date until the next link. */
  private askAgainSoon(): void {
    this.askAgainTimer ??= setTimeout(() => {
      this.askAgainTimer = undefined;
      if (this.state.connection !== 'connected') return;
      if (!this.isListed) this.list();
      for (const conversation of this.conversations.values()) if (conversation.state.error) void conversation.catchUp();
    }, ASK_AGAIN_MS);
  }

  private hear(frame: ServerMessage): void {
    if (frame.type === 'chats.list.ok') {
      this.link.noteSuccess();
      this.isListed = true;
      this.update({ chats: frame.chats, backends: frame.backends });
    } else if (frame.type === 'backends.updated') this.update({ backends: frame.backends });
    else if ('claude' in frame) this.update({ claude: frame.claude });
    else if (frame.type === 'chat.deleted') this.forget(frame.chatId);
    else if ('chat' in frame) this.remember(frame.chat);

    if (frame.type === 'error' && frame.code === 'LIMIT_REACHED') this.askAgainSoon();
    if ('reqId' in frame) this.requests.settle(frame.reqId, frame);
    else if ('chatId' in frame) this.conversations.get(frame.chatId)?.hear(frame);
  }

  private remember(chat: Chat): void {
    const others = this.state.chats?.filter(({ id }) => id !== chat.id);
    if (others) this.update({ chats: [chat, ...others].sort((a, b) => b.updatedAt - a.updatedAt) });
  }

  private forget(chatId: string): void {
    this.conversations.delete(chatId);
    this.update({ chats: this.state.chats?.filter(({ id }) => id !== chatId) });
  }

  private explain({ close, error }: Loss): void {
    if (close?.code === CLOSE_UNAUTHORIZED) return this.fail(new SandtermError('UNAUTHORIZED', close.reason));
    if (error?.code === 'UNAUTHORIZED' || error?.code === 'FORBIDDEN') return this.fail(error);
    // A proxy may allow less than the server does, and would refuse the same frame for ever.
    if (close?.code === CLOSE_TOO_LARGE) {
      this.requests.reject(new SandtermError('TOO_LARGE', 'That is too large for this connection.'));
    }
    // Sent again, it would close each new link too, and hold up all that is behind it.
    if (close?.code === CLOSE_TRY_AGAIN) this.requests.rejectLarge(new SandtermError('LIMIT_REACHED', close.reason));
    this.requests.suspend();
    this.update({ connection: 'reconnecting', problem: close?.reason || error?.message || 'The connection was lost.' });
  }

  private fail(error: SandtermError<string>): void {
    this.link.close();
    clearTimeout(this.askAgainTimer);
    this.requests.end(error);
    this.update({ connection: 'failed', problem: error.message });
  }
}

// One chat socket of a known user: reads its requests, and answers each with its reqId.

import type { Principal } from '../auth/credentials.ts';
import { LARGE_BYTES, letKeysPass } from '../pause.ts';
import { type ClientMessage, ClientMessageSchema, ReqIdSchema } from '../protocol/chat.ts';
import { SandtermError } from '../protocol/errors.ts';
import { checkFrame, readJsonFrame } from '../protocol/frames.ts';
import type { Peer } from '../protocol/socket.ts';
import type { Page } from './history.ts';
import { type ChatServices, type Handlers, handlersFor } from './requests.ts';
import type { Reply, Subscribers } from './subscribers.ts';

/** Requests that wait for the sandbox, per socket. All others are answered in order. */
const MAX_WAITING_REQUESTS = 100;
const WAITS_FOR_SANDBOX = new Set<string>([
  'hello',
  'claude.check',
  'chat.create',
  'chat.move',
  'folders.list',
  'chats.search',
  'commands.list',
  'paths.complete',
  'sessions.list',
  'chat.import',
  'chat.changes',
  'chat.diff',
  'chat.undo',
  'worktree.check',
]);

function encode({ storedMessages, ...frame }: Partial<Page> & Record<string, unknown>): Reply {
  const text = JSON.stringify(frame);
  return storedMessages
    ? [Buffer.from(`${text.slice(0, -1)},"messages":[`), ...storedMessages, Buffer.from(']}')]
    : text;
}

export class ChatConnection {
  private readonly handlers: Handlers;
  private readonly subscribers: Subscribers;
  private waiting = 0;

  constructor(
    private readonly services: ChatServices,
    private readonly peer: Peer,
    private readonly principal: Principal,
  ) {
    this.handlers = handlersFor(services, principal);
    this.subscribers = services.chats.subscribersOf(principal.userId);
  }

  /** From now on it gets the user's events. */
  subscribe(): void {
    this.subscribers.join(this.peer);
  }

  /** Resolves when the next request may be read: this one is answered, or waits for the sandbox. Never rejects. */
  async receive(data: Uint8Array): Promise<{ answered: Promise<void> } | undefined> {
    const { peer, subscribers } = this;
    let reqId: unknown;
    const refusal = (error: unknown) => {
      const { code, message } = peer.report(error);
      return encode({ type: 'error', reqId, code, message });
    };
    const replyTo = (request: ClientMessage, fields: Promise<object>) =>
      fields.then((given) => encode({ type: `${request.type}.ok`, reqId, ...given })).catch(refusal);
    try {
      const value = readJsonFrame(data);
      reqId = ReqIdSchema.safeParse((value as { reqId?: unknown } | null)?.reqId).data;
      if (data.length > LARGE_BYTES) await letKeysPass();
      const request = checkFrame(ClientMessageSchema, value);
      if (request.type !== 'ping') await this.services.requestRate.count(this.principal);
      if ('chatId' in request) await this.services.chats.load(this.principal.userId, request.chatId);
      if (WAITS_FOR_SANDBOX.has(request.type)) {
        return {
          answered: replyTo(request, this.handleSlowly(request)).then((reply) => subscribers.reply(peer, reply)),
        };
      }
      await subscribers.answer(peer, () => replyTo(request, this.handle(request)));
    } catch (error) {
      subscribers.reply(peer, refusal(error));
    }
    return undefined;
  }

  private async handle(request: ClientMessage): Promise<object> {
    if (request.type !== 'ping') this.services.chats.checkNotClosed();
    return (this.handlers[request.type] as (request: ClientMessage) => object)(request);
  }

  private async handleSlowly(request: ClientMessage): Promise<object> {
    if (this.waiting >= MAX_WAITING_REQUESTS) {
      throw new SandtermError('LIMIT_REACHED', `${MAX_WAITING_REQUESTS} requests are waiting for the sandbox already.`);
    }
    this.waiting++;
    try {
      return await this.handle(request);
    } finally {
      this.waiting--;
    }
  }
}

// One chat socket of a known user: reads its requests, and answers each with its reqId.

import type { Principal } from '../auth/credentials.ts';
import { type ClientMessage, ClientMessageSchema, ReqIdSchema } from '../protocol/chat.ts';
import { SandtermError } from '../protocol/errors.ts';
import { checkFrame, readJsonFrame } from '../protocol/frames.ts';
import type { Peer } from '../protocol/socket.ts';
import { SerialQueue } from '../queues.ts';
import type { Page } from './history.ts';
import { type ChatServices, type Handlers, handlersFor } from './requests.ts';
import type { Subscribers } from './subscribers.ts';

/** Requests that wait for the sandbox, per socket. All others are answered at once, in order. */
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

function encode({ storedMessages, ...frame }: Partial<Page> & Record<string, unknown>): string {
  const text = JSON.stringify(frame);
  return storedMessages ? `${text.slice(0, -1)},"messages":[${storedMessages.join(',')}]}` : text;
}

export class ChatConnection {
  private readonly handlers: Handlers;
  private readonly subscribers: Subscribers;
  /** Counting a request is asynchronous, and none may overtake another meanwhile. */
  private readonly arrivals = new SerialQueue();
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
    this.subscribers.flush();
    this.subscribers.join(this.peer);
  }

  /** Resolves when the request is answered. Never rejects. */
  async receive(data: Uint8Array): Promise<void> {
    let reqId: unknown;
    const read = async () => {
      const value = readJsonFrame(data);
      reqId = ReqIdSchema.safeParse((value as { reqId?: unknown } | null)?.reqId).data;
      const request = checkFrame(ClientMessageSchema, value);
      if (request.type !== 'ping') await this.services.requestRate.count(this.principal);
      return request;
    };
    try {
      const request = await this.arrivals.add(read);
      // Older events go first: a reply must not overtake what it already includes.
      this.subscribers.flush();
      const fields = WAITS_FOR_SANDBOX.has(request.type) ? await this.handleSlowly(request) : this.handle(request);
      this.subscribers.reply(this.peer, encode({ type: `${request.type}.ok`, reqId, ...fields }));
    } catch (error) {
      const { code, message } = this.peer.report(error);
      this.subscribers.reply(this.peer, encode({ type: 'error', reqId, code, message }));
    }
  }

  private handle(request: ClientMessage): object {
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

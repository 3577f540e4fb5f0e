// The chat's requests that have no reply yet, kept over a lost link.
import type { ClientMessage, ReplyTo, RequestOf, RequestType, ServerMessage } from '../../server/protocol/chat.ts';
import { MAX_FRAME_BYTES } from '../../server/protocol/constants.ts';
import { SandtermError } from '../../server/protocol/errors.ts';

export type FieldsOf<Type extends RequestType> = Omit<RequestOf<Type>, 'type' | 'reqId'>;

interface Pending {
  frame: ClientMessage;
  bytes: number;
  resolve(reply: ServerMessage): void;
  reject(error: Error): void;
}

/** A second time these would do something else than the first; or each new link makes them afresh. */
const NEVER_REPEATED = new Set<RequestType>([
  'chat.create',
  'chat.delete',
  'chat.undo',
  'message.cancel',
  'run.stop',
  'hello',
  'chats.list',
  'chat.open',
]);

/** A server that is short of memory takes a smaller frame all the same. */
const LARGE_BYTES = 128 * 1024;

const isRepeatable = (frame: ClientMessage) =>
  frame.type === 'message.send' ? frame.idempotencyKey !== undefined : !NEVER_REPEATED.has(frame.type);

export class ChatRequests {
  private readonly pending = new Map<unknown, Pending>();
  private lastId = 0;
  private isLinked = false;
  private failure?: Error;

  constructor(private readonly write: (frame: ClientMessage) => void) {}

  async add<Type extends RequestType>(type: Type, fields: FieldsOf<Type>): Promise<ReplyTo<Type>> {
    if (this.failure) throw this.failure;
    const frame = { ...fields, type, reqId: ++this.lastId } as ClientMessage;
    const bytes = new Blob([JSON.stringify(frame)]).size;
    if (bytes > MAX_FRAME_BYTES) {
      throw new SandtermError('TOO_LARGE', `That is too large to send: the limit is ${MAX_FRAME_BYTES / 2 ** 20} MiB.`);
    }
    return new Promise((resolve, reject) => {
      this.pending.set(frame.reqId, { frame, bytes, resolve: resolve as Pending['resolve'], reject });
      if (this.isLinked) this.write(frame);
    });
  }

  settle(reqId: unknown, reply: ServerMessage): void {
    const request = this.pending.get(reqId);
    // A server that is shutting down refuses it, and the next link asks again.
    if (request && reply.type === 'error' && reply.code === 'SERVER_STOPPED' && isRepeatable(request.frame)) return;
    this.pending.delete(reqId);
    if (reply.type === 'error') request?.reject(new SandtermError<string>(reply.code, reply.message));
    else request?.resolve(reply);
  }

  resume(): void {
    this.isLinked = true;
    for (const { frame } of this.pending.values()) this.write(frame);
  }

  /** Nobody knows which of the requests under way have arrived. */
  suspend(): void {
    if (!this.isLinked) return;
    this.isLinked = false;
    const error = new SandtermError('UNREACHABLE', 'The connection was lost before the server answered.');
    this.reject(error, (frame) => !isRepeatable(frame));
  }

  reject(error: Error, isAffected: (frame: ClientMessage) => boolean = () => true): void {
    for (const [reqId, { frame, reject }] of this.pending) {
      if (!isAffected(frame)) continue;
      this.pending.delete(reqId);
      reject(error);
    }
  }

  /** Only the newest, since one before it may have arrived. If not, the next link is refused too. */
  rejectLarge(error: Error): void {
    const large = [...this.pending.values()].findLast(({ bytes }) => bytes > LARGE_BYTES);
    this.reject(error, (frame) => frame === large?.frame);
  }

  end(error: Error): void {
    this.failure = error;
    this.reject(error);
  }
}

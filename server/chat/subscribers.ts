// One user's chat sockets: sends them events and replies in one order, and drops those that do not read.
import { nextTick } from 'node:process';
import type { ServerMessage } from '../protocol/chat.ts';
import { CLOSE_TOO_SLOW } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Peer } from '../protocol/socket.ts';
import { SerialQueue } from '../queues.ts';

const MIB = 1024 * 1024;
/** Per socket. Replies do not count: a long history must not cost a slow link its place. */
const MAX_UNSENT_EVENT_CHARS = 16 * MIB;
/** Over all of the user's sockets, closing ones included. */
const MAX_UNSENT_REPLY_CHARS = 128 * MIB;
/** What a frame that waits costs in memory, beside its text. */
const FRAME_OVERHEAD = 256;
/** Of events that wait for the disk or for a reply. Past it, the user's agents are not read. */
const MAX_HELD_EVENTS = 500;

/** A frame's text, or the parts of a long one in UTF-8. */
export type Reply = string | Uint8Array[];

export class Subscribers {
  private readonly unsentEvents = new Map<Peer, { chars: number }>();
  private unsentReplyChars = 0;
  private readonly requests = new SerialQueue();
  private readonly outbox = new SerialQueue();

  constructor(private readonly onFault: (error: unknown) => void) {}

  get backlog(): Promise<void> | undefined {
    return this.outbox.size > MAX_HELD_EVENTS ? this.settled() : undefined;
  }

  join(peer: Peer): void {
    this.unsentEvents.set(peer, { chars: 0 });
    peer.onClose(() => this.unsentEvents.delete(peer));
  }

  /** It keeps its place while it waits for `isTrue`, and then while it is read, if it is a function. */
  tell(event: ServerMessage | (() => Promise<ServerMessage>), isTrue?: Promise<boolean>): void {
    const text = JSON.stringify(event);
    const send = async () => {
      if ((await isTrue) === false) return;
      const ready = typeof event === 'function' ? JSON.stringify(await event()) : text;
      // After the work in hand, so that the reply to a slow request goes before the events that it causes too.
      await new Promise(nextTick);
      this.broadcast(ready);
    };
    this.outbox.add(send).catch(this.onFault);
  }

  /**
   * One request at a time. Its reply takes its place among the events: behind those that it includes,
   * and before those that it causes. `handle` may not reject.
   */
  answer(peer: Peer, handle: () => Promise<Reply>): Promise<void> {
    return this.requests.add(async () => {
      const sent = this.outbox.add(async () => this.reply(peer, await reply));
      const reply = handle();
      await sent;
    });
  }

  /** Resolves when all that was told so far has been sent. */
  settled(): Promise<void> {
    return this.outbox.settled();
  }

  /** For a request whose reply may be large. */
  checkReading(): void {
    if (this.unsentReplyChars <= MAX_UNSENT_REPLY_CHARS) return;
    throw new SandtermError(
      'LIMIT_REACHED',
      'Too many earlier replies are still on their way to you. Read them first.',
    );
  }

  /** At once, whatever events wait. */
  reply(peer: Peer, reply: Reply): void {
    if (this.unsentReplyChars > MAX_UNSENT_REPLY_CHARS && peer.backlog > 0) {
      return peer.close(CLOSE_TOO_SLOW, 'This client asks for more than it reads.');
    }
    const cost = [reply].flat().reduce((sum, part) => sum + part.length, FRAME_OVERHEAD);
    this.unsentReplyChars += cost;
    peer.send(reply, () => {
      this.unsentReplyChars -= cost;
    });
  }

  private broadcast(text: string): void {
    const cost = text.length + FRAME_OVERHEAD;
    for (const [peer, unsent] of this.unsentEvents) {
      if (unsent.chars > MAX_UNSENT_EVENT_CHARS) {
        peer.close(CLOSE_TOO_SLOW, 'This client fell too far behind. Reconnect, and catch up with chat.open.');
        continue;
      }
      unsent.chars += cost;
      peer.send(text, () => {
        unsent.chars -= cost;
      });
    }
  }
}

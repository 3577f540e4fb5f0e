// One user's chat sockets: sends them events and replies, and drops those that do not read.
import type { ServerMessage } from '../protocol/chat.ts';
import { CLOSE_TOO_SLOW } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Peer } from '../protocol/socket.ts';

const MIB = 1024 * 1024;
/** Per socket. Replies do not count: a long history must not cost a slow link its place. */
const MAX_UNSENT_EVENT_CHARS = 16 * MIB;
/** Over all of the user's sockets, closing ones included. */
const MAX_UNSENT_REPLY_CHARS = 128 * MIB;
/** What a frame that waits costs in memory, beside its text. */
const FRAME_OVERHEAD = 256;

export class Subscribers {
  private readonly unsentEvents = new Map<Peer, { chars: number }>();
  private unsentReplyChars = 0;
  private outbox: string[] = [];

  join(peer: Peer): void {
    this.unsentEvents.set(peer, { chars: 0 });
    peer.onClose(() => this.unsentEvents.delete(peer));
  }

  /** Held until the work in hand is done, so that a request's reply goes before the events that it causes. */
  tell(event: ServerMessage): void {
    if (this.outbox.push(JSON.stringify(event)) === 1) process.nextTick(() => this.flush());
  }

  /** Returns the way to take back all that is told from now on, within the work in hand. */
  mark(): () => void {
    const { length } = this.outbox;
    return () => void this.outbox.splice(length);
  }

  flush(): void {
    for (const text of this.outbox.splice(0)) {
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

  /** For a request whose reply may be large. */
  checkReading(): void {
    if (this.unsentReplyChars <= MAX_UNSENT_REPLY_CHARS) return;
    throw new SandtermError(
      'LIMIT_REACHED',
      'Too many earlier replies are still on their way to you. Read them first.',
    );
  }

  reply(peer: Peer, text: string): void {
    if (this.unsentReplyChars > MAX_UNSENT_REPLY_CHARS && peer.backlog > 0) {
      return peer.close(CLOSE_TOO_SLOW, 'This client asks for more than it reads.');
    }
    const cost = text.length + FRAME_OVERHEAD;
    this.unsentReplyChars += cost;
    peer.send(text, () => {
      this.unsentReplyChars -= cost;
    });
  }
}

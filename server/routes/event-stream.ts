// One socket of /events. It queues no frames: it notes which kinds are out of date, and reads them when it can send.
import type { Principal } from '../auth/credentials.ts';
import { CLOSE_TRY_AGAIN } from '../protocol/constants.ts';
import {
  type EventKind,
  type EventOf,
  EventSchema,
  EventsClientFrameSchema,
  type PresenceReport,
} from '../protocol/events.ts';
import { checkFrame, readJsonFrame } from '../protocol/frames.ts';
import type { Peer } from '../protocol/socket.ts';

/** Changes within this time go out together. */
const COALESCE_MS = 100;
const MAX_CLIENT_FRAME_BYTES = 1024;
const CLOSE_BAD_FRAME = 1008;
const CLOSE_TOO_LARGE = 1009;
const PONG = JSON.stringify({ type: 'pong' });

/** Reads one kind's present value, if it is for this user. One that changes with time alone calls `recheckIn`. */
export type Readers = {
  [Kind in EventKind]: (who: Principal, recheckIn: (ms: number) => void) => Omit<EventOf<Kind>, 'type'> | undefined;
};

export class EventStream {
  private readonly stale = new Set<EventKind>();
  private readonly lastSent = new Map<EventKind, string>();
  private readonly rechecks = new Map<EventKind, NodeJS.Timeout>();
  private flushTimer?: NodeJS.Timeout;
  private unsentFrames = 0;
  private isClosed = false;

  constructor(
    private readonly peer: Peer,
    private readonly readers: Readers,
    /** Asked each time, since a name or role can change. Undefined once the credential is revoked. */
    private readonly identify: () => Promise<Principal | undefined>,
    private readonly onPresence: (report: PresenceReport) => void,
  ) {
    peer.onMessage(
      (data) => this.receive(data),
      (error) => peer.close(CLOSE_BAD_FRAME, peer.report(error).message),
    );
    peer.onClose(() => {
      this.isClosed = true;
      for (const timer of [this.flushTimer, ...this.rechecks.values()]) clearTimeout(timer);
    });
    for (const kind of Object.keys(readers)) this.stale.add(kind as EventKind);
    this.flushIn(0);
  }

  noteChange(kind: EventKind): void {
    this.stale.add(kind);
    this.schedule();
  }

  private receive(data: Uint8Array): void {
    if (data.length > MAX_CLIENT_FRAME_BYTES) {
      return this.peer.close(CLOSE_TOO_LARGE, `The frame is too large: the limit is ${MAX_CLIENT_FRAME_BYTES} bytes.`);
    }
    const frame = checkFrame(EventsClientFrameSchema, readJsonFrame(data));
    if (frame.type === 'presence') return this.onPresence(frame);
    // Behind a backlog, whatever arrives is sign of life enough.
    if (this.peer.backlog === 0) this.peer.send(PONG);
  }

  /** A client that does not read is owed one frame of each kind at most. */
  private schedule(): void {
    if (this.isClosed || this.unsentFrames > 0 || this.stale.size === 0) return;
    this.flushIn(COALESCE_MS);
  }

  /** The timer stays set until its flush has read what is out of date. */
  private flushIn(ms: number): void {
    this.flushTimer ??= setTimeout(() => void this.flush(), ms);
  }

  private async flush(): Promise<void> {
    try {
      const who = await this.identify();
      const kinds = [...this.stale];
      this.stale.clear();
      this.flushTimer = undefined;
      if (who && !this.isClosed) for (const kind of kinds) this.send(kind, who);
    } catch (error) {
      this.peer.close(CLOSE_TRY_AGAIN, this.peer.report(error).message);
    }
  }

  private send(kind: EventKind, who: Principal): void {
    clearTimeout(this.rechecks.get(kind));
    const recheck = () => this.noteChange(kind);
    const value = this.readers[kind](who, (ms) => this.rechecks.set(kind, setTimeout(recheck, ms)));
    // The schema drops the fields that are the server's own.
    const text = value && JSON.stringify(EventSchema.parse({ type: kind, ...value }));
    if (!text || text === this.lastSent.get(kind)) return;
    this.lastSent.set(kind, text);
    this.unsentFrames++;
    this.peer.send(text, () => {
      this.unsentFrames--;
      this.schedule();
    });
  }
}

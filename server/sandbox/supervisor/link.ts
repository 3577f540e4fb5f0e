// One connection to a supervisor: requests, a heartbeat, and limits on what the other end can cost.

import { ProtocolError } from '../../../supervisor/frames.ts';
import { Mux, type Stream } from '../../../supervisor/mux.ts';
import { type Ping, type Reply, type Request, VERSION } from '../../../supervisor/protocol.ts';
import type { Holding, UserMemory } from '../../memory/budget.ts';
import { NoSupervisor, type Transport } from './door.ts';
import { check, ReplySchema, ReportSchema } from './schemas.ts';

/** Beats are counted in place of time, so that a server which was itself held up blames nobody. */
const BEAT_MS = 1500;
const SILENT_AFTER_BEATS = 2;
/** A pipe can stall in the engine. A socket cannot, so its supervisor is short of CPU or memory, and a new link is no quicker. */
const DEAD_AFTER_BEATS = { pipe: 14, direct: 40 };
/** Frames, for the most part. A hundred terminals that all flood stay below it, and one who does more has to wait. */
const MAX_WORK_PER_SLICE = 4000;
const SLICE_MS = 100;
/** A user has one link, however many programs flood it. After this long, everyone else has their turn. */
const TURN_MS = 1;
/** Windows keep what waits for a supervisor that reads far below this. */
const MAX_UNREAD_BYTES = 128 * 1024 * 1024;
/** The same, for a user who has no room in the memory budget. */
const TIGHT_UNREAD_BYTES = 32 * 1024 * 1024;

/** `ended`: the other end closed it. `closed`: this one did. */
export type LinkEnd = { why: 'ended' | 'closed' | 'silent' } | { why: 'junk'; detail: string };

export class LinkLost extends Error {}

export interface LinkOwner {
  memory: UserMemory;
  outliveMs(): number;
  onSilence(isSilent: boolean): void;
  onMemoryKills(count: number): void;
}

export class Link {
  /** The programs that it held when the link opened. Rejects if the link ends first. */
  readonly hello: Promise<string[]>;
  readonly ended: Promise<LinkEnd>;
  readonly memory: UserMemory;
  private readonly mux: Mux;
  private readonly unsent: Holding;
  private readonly heartbeat = setInterval(() => this.beat(), BEAT_MS).unref();
  /** One for each ping that is unanswered. */
  private readonly pongs: ((memoryKills?: number) => void)[] = [];
  private missedBeats = 0;
  private slice = { endsAt: 0, work: 0 };
  /** When it was first read in this turn of the event loop. */
  private turnBeganAt?: number;
  private onEnd: (end: LinkEnd) => void = () => {};

  constructor(
    readonly transport: Transport,
    private readonly owner: LinkOwner,
  ) {
    this.memory = owner.memory;
    this.unsent = this.memory.hold();
    this.mux = new Mux((bytes) => this.send(bytes));
    this.ended = new Promise((resolve) => {
      this.onEnd = resolve;
    });
    this.hello = new Promise((resolve, reject) => {
      this.mux.control.onClose = () => reject(new LinkLost());
      this.mux.control.onMessage = (message) => {
        const hello = check(ReportSchema, message);
        if (hello.type !== 'hello') throw new ProtocolError('no greeting');
        if (hello.version > VERSION) return reject(new NoSupervisor('It is newer than this server.', 'none'));
        this.mux.control.onMessage = (next) => this.hearPong(next);
        void this.ping();
        resolve(hello.programs);
      };
    });
    const noteEnded = () => this.close({ why: 'ended' });
    transport.output.on('end', noteEnded).on('close', noteEnded);
    transport.output.on('data', (chunk) => this.receive(chunk)).resume();
  }

  get isOpen(): boolean {
    return !this.mux.control.isClosed;
  }

  /**
   * Opens a stream. `onReply` runs before the next frame is read, so it can take the stream over and miss nothing.
   * Rejects with LinkLost if no reply comes.
   */
  request<T>(request: Request, onReply: (reply: Reply, stream: Stream) => T): Promise<T> {
    return new Promise((resolve, reject) => {
      if (!this.isOpen) throw new LinkLost();
      const stream = this.mux.open();
      stream.onClose = () => reject(new LinkLost());
      stream.onMessage = (message) => {
        const reply = check(ReplySchema, message);
        stream.onMessage = stream.onClose = () => {};
        try {
          resolve(onReply(reply, stream));
        } catch (error) {
          stream.close();
          reject(error);
        }
      };
      stream.say(request);
    });
  }

  /** A request with nothing to follow. False if it was refused, or the link was lost. */
  order(request: Request): Promise<boolean> {
    const isDone = (reply: Reply, stream: Stream) => {
      stream.close();
      return reply.type === 'done';
    };
    return this.request(request, isDone).catch(() => false);
  }

  /** Resolves with how many programs the kernel has killed for want of memory, unless the link ends first. */
  ping(): Promise<number | undefined> {
    this.mux.control.say({ type: 'ping', outliveMs: this.owner.outliveMs() } satisfies Ping);
    return new Promise((resolve) => (this.isOpen ? this.pongs.push(resolve) : resolve(undefined)));
  }

  close(end: LinkEnd = { why: 'closed' }): void {
    if (!this.isOpen) return;
    clearInterval(this.heartbeat);
    this.onEnd(end);
    this.mux.close();
    this.transport.close();
    this.unsent.set(0);
    for (const pong of this.pongs.splice(0)) pong();
  }

  private send(bytes: Buffer): void {
    const { input } = this.transport;
    const recount = () => this.unsent.set(this.isOpen ? input.writableLength : 0);
    const limit = this.memory.hasRoom() ? MAX_UNREAD_BYTES : TIGHT_UNREAD_BYTES;
    if (input.writableLength > limit) this.close({ why: 'silent' });
    else if (input.writable) input.write(bytes, recount);
    recount();
  }

  private hearPong(message: unknown): void {
    const pong = check(ReportSchema, message);
    const asker = this.pongs.shift();
    if (pong.type !== 'pong' || !asker) throw new ProtocolError('an answer to no question');
    asker(pong.memoryKills);
    this.owner.onMemoryKills(pong.memoryKills);
  }

  private beat(): void {
    if (this.missedBeats === SILENT_AFTER_BEATS) this.owner.onSilence(true);
    if (++this.missedBeats > DEAD_AFTER_BEATS[this.transport.isDirect ? 'direct' : 'pipe'])
      this.close({ why: 'silent' });
    else if (this.pongs.length === 0) void this.ping();
  }

  /** Any bytes count: on a busy server, a pong waits behind the output that came before it. */
  private noteLife(): void {
    const wasSilent = this.missedBeats > SILENT_AFTER_BEATS;
    this.missedBeats = 0;
    if (wasSilent) this.owner.onSilence(false);
  }

  private receive(chunk: Buffer): void {
    if (!this.isOpen) return;
    this.noteLife();
    const now = performance.now();
    if (now >= this.slice.endsAt) this.slice = { endsAt: now + SLICE_MS, work: 0 };
    if (this.turnBeganAt === undefined) this.beginTurn(now);
    try {
      this.slice.work += this.mux.receive(chunk);
    } catch (error) {
      return this.close({ why: 'junk', detail: (error as Error).message });
    }
    if (this.isSliceUsedUp || performance.now() - (this.turnBeganAt ?? now) >= TURN_MS) this.transport.output.pause();
  }

  private get isSliceUsedUp(): boolean {
    return this.slice.work >= MAX_WORK_PER_SLICE;
  }

  private beginTurn(now: number): void {
    this.turnBeganAt = now;
    setImmediate(() => {
      this.turnBeganAt = undefined;
      const { output } = this.transport;
      if (this.isSliceUsedUp) setTimeout(() => output.resume(), Math.max(0, this.slice.endsAt - performance.now()));
      else output.resume();
    });
  }
}

// The input of one run: queued until the program has room, and counted for each client so that it arrives exactly once.

import { randomUUID } from 'node:crypto';
import { PIECE_BYTES } from '../../supervisor/mux.ts';
import { MAX_MARKS, type Mark } from '../../supervisor/protocol.ts';
import { type Holding, UNCOUNTED, type UserMemory } from '../memory/budget.ts';
import { CLOSE_TRY_AGAIN } from '../protocol/constants.ts';
import type { Peer } from '../protocol/socket.ts';
import type { PtyProcess } from '../sandbox/process.ts';

/** Past this, a socket is no longer read. Below it, pings and kills get through while the longest paste waits. */
const MAX_QUEUED_BYTES = 17 * 1024 * 1024;
/** The same, for a user who has no room in the memory budget. */
const TIGHT_QUEUED_BYTES = 256 * 1024;
/** What a queued piece weighs beyond its bytes. */
const PIECE_OVERHEAD = 200;
const NOT_READING = 'The program is not reading its input, and too much is waiting for it. Try again later.';
/** A paused socket's pings go unanswered, and the page takes 4.5 s of silence for a lost link. */
const TELL_STALL_EVERY_MS = 2000;
/** A program that asks and never reads gets no more answers. */
const MAX_QUEUED_FOR_ANSWERS = 2 * 1024 * 1024;
/** Counts kept for clients that may come back. One that is forgotten sees a new epoch. */
const MAX_CLIENTS_REMEMBERED = 200;

/** One client's input. Its counts begin at `base`, which is what an earlier server had delivered. */
export class Writer {
  base = 0;
  accepted = 0;
  handedOver = 0;
  confirmed = 0;
  private waiting: { until: number; done(): void }[] = [];

  constructor(
    /** Undefined for a socket that gave no name, and so cannot come back. */
    readonly client: string | undefined,
    /** Set where its count may not be the one that the run has under its name. */
    public ownEpoch?: string,
  ) {}

  /** Calls `done` once the supervisor has all that is on its way now, which is at once if there is none. */
  afterConfirmation(done: () => void): void {
    if (this.confirmed >= this.handedOver) done();
    else this.waiting.push({ until: this.handedOver, done });
  }

  confirm(upTo: number): void {
    this.confirmed = upTo;
    while (this.waiting[0] && this.waiting[0].until <= upTo) this.waiting.shift()?.done();
  }
}

interface Queued {
  bytes: Uint8Array;
  writer?: Writer;
  mark?: Mark;
  holding: Holding;
}

export class Input {
  private epoch: string = randomUUID();
  private process?: PtyProcess;
  private readonly clients = new Map<string, Writer>();
  private readonly paused = new Set<Peer>();
  private queue: Queued[] = [];
  private queuedBytes = 0;
  /** While it is full: the weight at which senders go on. */
  private resumesAt?: number;
  private state: 'waiting' | 'ready' | 'writing' | 'closed' = 'waiting';
  private hasForgotten = false;
  private stallTimer?: NodeJS.Timeout;

  /** `onStalled` is called again and again for a sender who stays paused. */
  constructor(private readonly onStalled?: (sender: Peer) => void) {}

  knows(client: string): boolean {
    return this.clients.has(client);
  }

  /** For a new socket. What the client's last one left in the queue is dropped, since it will be told to send it again. */
  writerFor(client?: string): Writer {
    if (!client) return new Writer(undefined, randomUUID());
    const writer = this.clients.get(client) ?? this.introduce(new Writer(client));
    if (writer.accepted > writer.handedOver) this.keepOnly((queued) => queued.writer !== writer);
    writer.accepted = writer.handedOver;
    this.clients.delete(client);
    this.clients.set(client, writer);
    const [oldest = ''] = this.clients.keys();
    if (this.clients.size > MAX_CLIENTS_REMEMBERED) this.hasForgotten = this.clients.delete(oldest);
    return writer;
  }

  /** Where a client is to go on from. */
  countOf({ base, accepted, ownEpoch }: Writer): { inputBytes: number; inputEpoch: string } {
    return { inputBytes: base + accepted, inputEpoch: ownEpoch ?? this.epoch };
  }

  /** Pausing bounds what one socket adds, but not what one new socket after another would. */
  refusalOf(from: Peer): string | undefined {
    return this.resumesAt === undefined || this.paused.has(from) ? undefined : NOT_READING;
  }

  add(bytes: Uint8Array, writer: Writer, from: Peer): void {
    if (this.state === 'closed') return;
    const refusal = this.refusalOf(from);
    if (refusal) return from.close(CLOSE_TRY_AGAIN, refusal);
    writer.accepted += bytes.length;
    // Cut from the frame's start, as the client cuts a paste, so that a count never falls inside one of its frames.
    for (let at = 0; at < bytes.length; at += PIECE_BYTES)
      this.enqueue(bytes.subarray(at, at + PIECE_BYTES), from.memory, { writer });
    const limit = from.memory.hasRoom() ? MAX_QUEUED_BYTES : TIGHT_QUEUED_BYTES;
    if (this.queuedBytes <= limit) return;
    this.resumesAt = limit / 2;
    from.pause();
    this.paused.add(from);
    this.stallTimer ??= setInterval(() => {
      for (const peer of this.paused) this.onStalled?.(peer);
    }, TELL_STALL_EVERY_MS).unref();
  }

  /** The emulator's answer to a query. */
  answer(bytes: Uint8Array, mark: Mark): void {
    const memory = this.process?.memory ?? UNCOUNTED;
    const limit = memory.hasRoom() ? MAX_QUEUED_FOR_ANSWERS : TIGHT_QUEUED_BYTES;
    if (this.state !== 'closed' && this.queuedBytes < limit) this.enqueue(bytes, memory, { mark });
  }

  connect(process: PtyProcess): void {
    this.process = process;
    this.epoch = process.journal?.id ?? this.epoch;
    for (const writer of this.clients.values()) this.introduce(writer);
    this.state = 'ready';
    this.flush();
  }

  /** Nobody will read any more, and the senders must not stay paused. */
  close(): void {
    this.state = 'closed';
    this.keepOnly(() => false);
  }

  private introduce(writer: Writer): Writer {
    const marks = this.process?.journal?.marks;
    const delivered = marks?.get(`${writer.client}`);
    const mayBeForgotten = this.hasForgotten || (delivered === undefined && marks?.size === MAX_MARKS);
    return Object.assign(writer, { base: delivered ?? 0, ownEpoch: mayBeForgotten ? randomUUID() : undefined });
  }

  private enqueue(bytes: Uint8Array, memory: UserMemory, source: Pick<Queued, 'writer' | 'mark'>): void {
    const holding = memory.hold();
    holding.set(bytes.length + PIECE_OVERHEAD);
    // A copy, since a part would keep its whole frame in memory.
    this.queue.push({ ...source, bytes: new Uint8Array(bytes), holding });
    this.queuedBytes += bytes.length + PIECE_OVERHEAD;
    this.flush();
  }

  private keepOnly(isKept: (queued: Queued) => boolean): void {
    const dropped = this.queue.filter((queued) => !isKept(queued));
    this.queue = this.queue.filter(isKept);
    for (const queued of dropped) this.release(queued);
  }

  private release({ bytes, holding }: Queued): void {
    holding.set(0);
    this.queuedBytes -= bytes.length + PIECE_OVERHEAD;
    if (this.resumesAt === undefined || this.queuedBytes > this.resumesAt) return;
    this.resumesAt = undefined;
    this.stallTimer = void clearInterval(this.stallTimer);
    for (const peer of this.paused) peer.resume();
    this.paused.clear();
  }

  private flush(): void {
    if (this.state !== 'ready' || !this.process || !this.queue[0]) return;
    const queued = this.queue.shift() as Queued;
    const { bytes, writer, mark } = queued;
    const { journal, input } = this.process;
    if (writer) writer.handedOver += bytes.length;
    const upTo = writer?.handedOver ?? 0;
    const onReceived = () => writer?.confirm(upTo);
    const onSent = () => {
      if (this.state === 'writing') this.state = 'ready';
      this.flush();
    };
    this.state = 'writing';
    this.release(queued);
    if (journal)
      return journal.write(
        bytes,
        { mark: writer?.client ? [writer.client, writer.base + upTo] : mark, onReceived },
        onSent,
      );
    input.write(bytes, onSent);
    onReceived();
  }
}

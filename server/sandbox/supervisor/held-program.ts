// A program that a supervisor holds, as a Channel. One that may outlive its link carries on over the next, unnoticed.

import { PassThrough, Readable, Writable } from 'node:stream';
import { ProtocolError } from '../../../supervisor/frames.ts';
import { PIECE_BYTES, type Piece, type Stream } from '../../../supervisor/mux.ts';
import type { InputNote, OutputNote, ProgramMessage, Reply } from '../../../supervisor/protocol.ts';
import type { Holding, UserMemory } from '../../memory/budget.ts';
import type { SandtermError } from '../../protocol/errors.ts';
import type { Size } from '../../protocol/terminal.ts';
import type { Delivery, Journal, PipedProcess, Pty } from '../driver.ts';
import { check, OutputNoteSchema, ReceiptSchema } from './schemas.ts';

type Attached = Extract<Reply, { type: 'attached' }>;

interface Received {
  bytes: Buffer;
  note?: OutputNote;
  /** Of what follows it. */
  offset: number;
  grant(): void;
}

interface Outgoing {
  bytes: Uint8Array;
  note?: InputNote;
  onReceived?(): void;
  onSent?(): void;
}

/** Standard error that nobody reads is dropped past this. */
const MAX_UNREAD_ERROR_BYTES = 64 * 1024;
/** A supervisor confirms input within moments, so twice a window means that it does not. */
const MAX_UNCONFIRMED_BYTES = 32 * 1024 * 1024;
/** The same, for a user who has no room in the memory budget. */
const TIGHT_UNCONFIRMED_BYTES = 256 * 1024;
/** What a piece that waits weighs beyond its bytes. */
const PIECE_OVERHEAD = 200;

export class HeldProgram implements Pty, PipedProcess, Journal {
  /** With no buffer of its own, so that sizes and gaps are told in their place between the bytes. */
  readonly output = new Readable({ highWaterMark: 0, read: () => this.want() });
  readonly errors = new PassThrough();
  readonly input = new Writable({
    write: (bytes, _encoding, done) => this.write(bytes, {}, done),
    final: (onSent) => this.enqueue({ bytes: Buffer.alloc(0), note: { end: true }, onSent }),
  });
  readonly exited: Promise<number | null>;
  pid = 0;
  backlogEnd = 0;
  marks = new Map<string, number>();
  /** Why it is gone with no exit code, where that is known. */
  lostBy?: SandtermError;
  onSize: (size: Size) => void = () => {};
  onGap = () => {};
  /** The offset to attach from. */
  receivedTo: number;
  private deliveredTo: number;
  private stream?: Stream;
  private isOver = false;
  private isWanted = false;
  private onExit: (code: number | null) => void = () => {};
  private readonly unread: Received[] = [];
  private readonly unsent: Outgoing[] = [];
  private readonly unconfirmed: Outgoing[] = [];
  /** The supervisor's count of input before `unconfirmed`, and after it. Unknown until it first answers. */
  private count?: { confirmed: number; sent: number };
  private wantedSize?: Size;
  private safeOffset = 0;
  private readonly holding: Holding;
  /** The weight of `unread`, and that of `unsent` and `unconfirmed`. */
  private readonly held = { output: 0, input: 0 };

  constructor(
    readonly id: string,
    offset: number,
    private readonly memory: UserMemory,
  ) {
    this.holding = memory.hold();
    this.receivedTo = this.deliveredTo = offset;
    this.exited = new Promise((resolve) => {
      this.onExit = resolve;
    });
  }

  get offset(): number {
    return this.deliveredTo - this.output.readableLength;
  }

  /** Follows it on a stream that was opened at `receivedTo`. */
  connect(stream: Stream, { pid, end, inputBytes, marks }: Attached): void {
    if (this.isOver) return stream.close();
    if (!this.count) Object.assign(this, { pid, backlogEnd: end, marks: new Map(marks) });
    this.count ??= { confirmed: inputBytes, sent: inputBytes };
    this.stream = stream;
    stream.onPiece = (piece) => this.receive(stream, piece);
    stream.onMessage = (message) => this.noteReceived(check(ReceiptSchema, message).inputBytes);
    stream.onCredit = () => this.flush();
    this.noteReceived(inputBytes);
    this.unsent.unshift(...this.unconfirmed.splice(0));
    this.count.sent = this.count.confirmed;
    if (this.safeOffset) this.confirm(this.safeOffset);
    if (this.wantedSize) this.resize(this.wantedSize);
    this.flush();
  }

  write(bytes: Uint8Array, { mark, onReceived }: Delivery, onSent: () => void): void {
    if (bytes.length === 0) return onSent();
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      const after = Math.max(0, bytes.length - at - PIECE_BYTES);
      const note: InputNote | undefined = mark && { mark: [mark[0], mark[1] - after] };
      this.enqueue({ bytes: bytes.subarray(at, at + PIECE_BYTES), note, ...(after === 0 && { onReceived, onSent }) });
    }
  }

  readonly resize = (size: Size): void => {
    this.wantedSize = size;
    this.stream?.say({ type: 'resize', size } satisfies ProgramMessage);
  };

  confirm(offset: number): void {
    this.safeOffset = offset;
    this.stream?.say({ type: 'safe', offset } satisfies ProgramMessage);
  }

  /** The program is gone, or out of reach for good. What has arrived can still be read. */
  lose(cause?: SandtermError): void {
    if (this.isOver) return;
    this.lostBy = cause;
    this.finish(null);
  }

  readonly close = (): void => {
    this.unread.length = 0;
    this.weigh('output', -this.held.output);
    this.finish(null);
  };

  private finish(code: number | null): void {
    const wasOver = this.isOver;
    this.isOver = true;
    this.onExit(code);
    this.stream?.close();
    if (!wasOver) this.errors.end();
    this.unconfirmed.length = 0;
    this.weigh('input', -this.held.input);
    for (const { onSent } of this.unsent.splice(0)) onSent?.();
    this.deliver();
  }

  private enqueue(outgoing: Outgoing): void {
    if (this.isOver) return outgoing.onSent?.();
    this.unsent.push(outgoing);
    this.weigh('input', outgoing.bytes.length + PIECE_OVERHEAD);
    this.flush();
  }

  private flush(): void {
    const { stream, count } = this;
    const limit = this.memory.hasRoom() ? MAX_UNCONFIRMED_BYTES : TIGHT_UNCONFIRMED_BYTES;
    while (stream?.hasRoom && count && this.unsent[0] && count.sent - count.confirmed < limit) {
      const { onSent, ...outgoing } = this.unsent.shift() as Outgoing;
      stream.send(outgoing.bytes, outgoing.note);
      this.unconfirmed.push(outgoing);
      count.sent += outgoing.bytes.length;
      // A writer goes on only once there is room again, so that all which it has handed over is on its way.
      if (onSent) this.unsent.length === 0 && !stream.hasRoom ? this.awaitRoom(onSent) : queueMicrotask(onSent);
    }
  }

  private awaitRoom(onSent: () => void): void {
    this.unsent.push({ bytes: Buffer.alloc(0), onSent });
    this.weigh('input', PIECE_OVERHEAD);
  }

  private weigh(side: 'output' | 'input', change: number): void {
    this.held[side] += change;
    this.holding.set(this.held.output + this.held.input);
  }

  private noteReceived(inputBytes: number): void {
    const { count, unconfirmed } = this;
    // The end of input has no length, and so is never confirmed. Sending it twice does no harm.
    while (count && unconfirmed[0] && !unconfirmed[0].note?.end) {
      if (count.confirmed + unconfirmed[0].bytes.length > inputBytes) break;
      const { bytes, onReceived } = unconfirmed.shift() as Outgoing;
      count.confirmed += bytes.length;
      this.weigh('input', -bytes.length - PIECE_OVERHEAD);
      onReceived?.();
    }
    if (this.stream?.hasRoom) queueMicrotask(() => this.flush());
  }

  private receive(stream: Stream, { bytes, note: raw, cost }: Piece): void {
    const note = raw === undefined ? undefined : check(OutputNoteSchema, raw);
    if (note?.type === 'exit') return this.finish(note.code);
    if (note?.type === 'errors') {
      if (this.errors.writableLength < MAX_UNREAD_ERROR_BYTES) this.errors.write(bytes);
      return stream.grant(cost);
    }
    if (note?.type === 'gap' && note.offset <= this.receivedTo) throw new ProtocolError('a gap that goes back');
    this.receivedTo = note?.type === 'gap' ? note.offset : this.receivedTo + (note ? 1 : bytes.length);
    this.unread.push({ bytes, note, offset: this.receivedTo, grant: () => stream.grant(cost) });
    this.weigh('output', bytes.length + PIECE_OVERHEAD);
    this.deliver();
  }

  private want(): void {
    this.isWanted = true;
    // Node asks before it has handed out the last chunk.
    if (this.unread.length > 0 || this.isOver) queueMicrotask(() => this.deliver());
  }

  private deliver(): void {
    while (this.isWanted && this.unread[0]) {
      const { bytes, note, offset, grant } = this.unread.shift() as Received;
      this.deliveredTo = offset;
      this.weigh('output', -bytes.length - PIECE_OVERHEAD);
      grant();
      if (note?.type === 'gap') this.onGap();
      if (note && 'size' in note && note.size) this.onSize(note.size);
      if (note || bytes.length === 0) continue;
      this.isWanted = false;
      this.output.push(bytes);
    }
    if (this.isOver && this.isWanted) {
      this.isWanted = false;
      this.output.push(null);
    }
  }
}

// Many streams over one link. Each has its own window, so that one which is not read holds up no other.
import { CLOSE, CREDIT, DATA, type Frame, FrameReader, frameHeader, MESSAGE, ProtocolError } from './frames.ts';

/** The most that one `send` takes. */
export const PIECE_BYTES = 64 * 1024;
/** A stream may send while less than this is unread at the other end. */
export const WINDOW_BYTES = 1024 * 1024;
/** Added to each piece's cost, so that a window also bounds the number of pieces. */
const PIECE_OVERHEAD = 64;
const GRANT_AT_BYTES = 32 * 1024;
const MAX_NOTE_BYTES = 1024;
const NO_BYTES = Buffer.alloc(0);

/** Bytes, with a note about them. Pieces keep their order and count against the window; messages do neither. */
export interface Piece {
  bytes: Buffer;
  note?: unknown;
  /** What to grant once it has been read. */
  cost: number;
}

function parseJson(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    throw new ProtocolError('text that is not JSON');
  }
}

export class Stream {
  /** The sender may narrow it, so that little stands between a program and its reader. */
  window = WINDOW_BYTES;
  isClosed = false;
  onMessage: (message: unknown) => void = () => {};
  onPiece: (piece: Piece) => void = () => {};
  /** The other end has read more, which may have made room. */
  onCredit: () => void = () => {};
  /** Called once, whichever end closes it or the link. */
  onClose: () => void = () => {};
  private unreadThere = 0;
  private unreadHere = 0;
  private ungranted = 0;

  constructor(
    private readonly write: (type: number, ...parts: Uint8Array[]) => void,
    private readonly forget: () => void,
  ) {}

  get hasRoom(): boolean {
    return !this.isClosed && this.unreadThere < this.window;
  }

  say(message: object): void {
    if (!this.isClosed) this.write(MESSAGE, Buffer.from(JSON.stringify(message)));
  }

  /** Only while it `hasRoom`. */
  send(bytes: Uint8Array = NO_BYTES, note?: object): void {
    const text = note ? Buffer.from(JSON.stringify(note)) : NO_BYTES;
    this.unreadThere += bytes.length + text.length + PIECE_OVERHEAD;
    this.write(DATA, Buffer.of(text.length >> 8, text.length & 0xff), text, bytes);
  }

  /** Small grants are gathered. */
  grant(cost: number): void {
    this.ungranted += cost;
    if (this.isClosed || this.ungranted < GRANT_AT_BYTES) return;
    const credit = Buffer.allocUnsafe(4);
    credit.writeUInt32BE(this.ungranted);
    this.write(CREDIT, credit);
    this.unreadHere -= this.ungranted;
    this.ungranted = 0;
  }

  close(): void {
    if (!this.isClosed) this.write(CLOSE);
    this.noteClosed();
  }

  noteClosed(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.forget();
    this.onClose();
  }

  receive({ type, payload }: Frame): void {
    if (type === MESSAGE) this.onMessage(parseJson(payload));
    else if (type === DATA) this.receivePiece(payload);
    else if (type === CREDIT) this.receiveCredit(payload);
    else this.noteClosed();
  }

  private receivePiece(payload: Buffer): void {
    const noteBytes = payload.length < 2 ? Number.POSITIVE_INFINITY : payload.readUInt16BE(0);
    const bytes = payload.subarray(2 + noteBytes);
    if (noteBytes > MAX_NOTE_BYTES || bytes.length > PIECE_BYTES) throw new ProtocolError('a malformed piece');
    if (this.unreadHere >= WINDOW_BYTES) throw new ProtocolError('more than its window');
    const cost = payload.length - 2 + PIECE_OVERHEAD;
    // One that has to wait would keep the whole chunk that it came in.
    const isCopied = this.unreadHere > this.ungranted && bytes.length < bytes.buffer.byteLength / 2;
    this.unreadHere += cost;
    this.onPiece({
      bytes: isCopied ? Buffer.from(new Uint8Array(bytes).buffer) : bytes,
      cost,
      note: noteBytes ? parseJson(payload.subarray(2, 2 + noteBytes)) : undefined,
    });
  }

  private receiveCredit(payload: Buffer): void {
    const cost = payload.length === 4 ? payload.readUInt32BE() : Number.POSITIVE_INFINITY;
    if (cost > this.unreadThere) throw new ProtocolError('credit for what was never sent');
    this.unreadThere -= cost;
    this.onCredit();
  }
}

/** Stream 0 is always there. Only the server opens others, so a supervisor cannot make it hold anything. */
export class Mux {
  readonly control: Stream;
  private readonly streams = new Map<number, Stream>();
  private readonly reader = new FrameReader();
  private newest = -1;
  private unwritten: Uint8Array[] = [];

  constructor(
    private readonly write: (bytes: Buffer) => void,
    /** Hears of a stream that the other end opens, before its first frame. */
    private readonly onStream?: (stream: Stream) => void,
  ) {
    this.control = this.open();
  }

  open(): Stream {
    const id = ++this.newest;
    const stream = new Stream(
      (type, ...parts) => this.queue(type, id, parts),
      () => this.streams.delete(id),
    );
    this.streams.set(id, stream);
    return stream;
  }

  /** Returns a measure of the work that no window limits. Throws a ProtocolError. */
  receive(chunk: Buffer): number {
    let work = 0;
    for (const frame of this.reader.read(chunk)) {
      if (frame.stream === this.newest + 1 && this.onStream) this.onStream(this.open());
      if (frame.stream > this.newest) throw new ProtocolError('a frame for a stream that was never opened');
      // A frame may cross the close of its stream.
      const stream = this.streams.get(frame.stream);
      work += stream && frame.type === DATA ? 1 : 1 + (frame.payload.length >> 6);
      stream?.receive(frame);
    }
    return work;
  }

  /** The link has gone. */
  close(): void {
    for (const stream of this.streams.values()) stream.noteClosed();
  }

  /** The frames of one turn leave in one write. */
  private queue(type: number, id: number, parts: Uint8Array[]): void {
    if (this.unwritten.length === 0) queueMicrotask(() => this.write(Buffer.concat(this.unwritten.splice(0))));
    const length = parts.reduce((sum, part) => sum + part.length, 0);
    this.unwritten.push(frameHeader(type, id, length), ...parts);
  }
}

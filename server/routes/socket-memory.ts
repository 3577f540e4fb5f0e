// Counts what one WebSocket holds: the frame that is arriving, frames that wait to be handled, and unsent bytes.
import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import { UNCOUNTED, type UserMemory } from '../memory/budget.ts';

/** Keys, acks and the page's pieces of a paste are below this, and arrive whatever else their user holds. */
const SMALL_FRAME_BYTES = 192 * 1024;
/** What the objects around one chunk, or one frame that waits, weigh. */
const OVERHEAD_BYTES = 256;
/** Of a client's ping or pong. */
const CONTROL_HEADER_BYTES = 6;

export class SocketMemory {
  user = UNCOUNTED;
  /** A reason to take no large frame, other than the budget. */
  objection: () => string | undefined = () => undefined;
  private holding = UNCOUNTED.hold();
  /** Since the last whole message. ws does not tell how much of the next it has. */
  private arriving = { bytes: 0, chunks: 0 };
  private waitingBytes = 0;

  constructor(
    private readonly socket: WebSocket,
    connection: Duplex,
    private readonly refuse: (reason: string) => void,
  ) {
    // Before ws reads the chunk, and tells of the frames that it completes.
    connection.prependListener('data', (chunk: Buffer) => this.noteChunk(chunk));
    const noteControl = ({ length }: Buffer) => this.noteUsed(length + CONTROL_HEADER_BYTES);
    socket.on('ping', noteControl).on('pong', noteControl);
    socket.on('message', () => this.noteUsed(Number.POSITIVE_INFINITY));
    socket.on('close', () => this.recount());
  }

  chargeTo(user: UserMemory): void {
    this.user = user;
    this.holding = user.hold(({ message }) => {
      this.refuse(message);
      this.socket.terminate();
    });
  }

  /** Counts a whole frame until the function returned is called. */
  keep({ length }: Buffer): () => void {
    const change = (sign: number) => {
      this.waitingBytes += sign * (length + OVERHEAD_BYTES);
      this.recount();
    };
    change(1);
    return () => change(-1);
  }

  recount(): void {
    const { socket, arriving, waitingBytes } = this;
    const inSocket = arriving.bytes + arriving.chunks * OVERHEAD_BYTES + socket.bufferedAmount;
    this.holding.set(waitingBytes + (socket.readyState === socket.CLOSED ? 0 : inSocket));
  }

  /** Pausing would not do: half-read frames could then fill the user's share, and none of them ever finish. */
  private noteChunk({ length }: Buffer): void {
    this.arriving.bytes += length;
    this.arriving.chunks++;
    this.recount();
    if (this.arriving.bytes <= SMALL_FRAME_BYTES) return;
    const { socket, user } = this;
    // One that is closing would only drop the frame.
    if (socket.readyState !== socket.OPEN) return this.refuse('');
    const reason = user.hasRoom() ? this.objection() : user.refusal().message;
    if (reason) this.refuse(reason);
  }

  private noteUsed(bytes: number): void {
    this.arriving.bytes -= bytes;
    if (this.arriving.bytes <= 0) this.arriving = { bytes: 0, chunks: 0 };
    this.recount();
  }
}

// A WebSocket as one TCP connection, with backpressure and half-close. The server and the command line both use it.
import { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import { SandtermError } from '../protocol/errors.ts';
import { CLOSE_RESET, END_FRAME } from '../protocol/remote.ts';

/** Enough that a bulk transfer does not stop at every frame. */
const BUFFER_BYTES = 256 * 1024;
const CLOSE_INVALID = 1008;
/** 1005 is a close that gave no code. */
const CLEAN_CLOSE_CODES = [1000, 1005];

interface Options {
  /** Without it, the end of what is written closes the socket. */
  halfClose?: boolean;
  /** Told how many bytes wait in it, while that holds the sender back. */
  onFull?(bytes: number): void;
}

/** Any close but a clean one is an error. */
export function streamOf(socket: WebSocket, { halfClose = true, onFull }: Options = {}): Duplex {
  let hasEnded = false;
  const isOpen = () => socket.readyState === socket.OPEN;

  function close(code: number, reason?: string): void {
    // The answering close frame must be read.
    socket.resume();
    socket.close(code, reason);
  }

  function endInput(): void {
    if (!hasEnded) stream.push(null);
    hasEnded = true;
    socket.resume();
  }

  const stream: Duplex = new Duplex({
    highWaterMark: BUFFER_BYTES,
    read() {
      onFull?.(0);
      socket.resume();
    },
    // A failure shows as the close, which may still have bytes for the reader before it.
    write: (bytes, _encoding, done) => socket.send(bytes, () => done()),
    final(done) {
      if (halfClose) return socket.send(END_FRAME, () => done());
      close(1000);
      done();
    },
    destroy(error, done) {
      onFull?.(0);
      if (stream.writableFinished) close(1000);
      else close(CLOSE_RESET, 'The connection was reset.');
      done(error);
    },
  });

  socket.on('message', (data: Buffer, isBinary) => {
    if (stream.destroyed) return;
    if (isBinary && !hasEnded) {
      if (stream.push(data)) return;
      onFull?.(stream.readableLength);
      if (isOpen()) socket.pause();
    } else if (!isBinary && isEndFrame(data)) endInput();
    else {
      close(CLOSE_INVALID, `Send binary frames, and after them at most ${END_FRAME}.`);
      stream.destroy();
    }
  });
  socket.on('close', (code, reason) => {
    if (!CLEAN_CLOSE_CODES.includes(code)) {
      return stream.destroy(new SandtermError('CLOSED', `${reason}` || 'The connection to the server was lost.'));
    }
    endInput();
    if (stream.readableEnded) stream.destroy();
    else stream.once('end', () => stream.destroy());
  });
  return stream.on('error', () => {});
}

function isEndFrame(data: Buffer): boolean {
  return data.length < 100 && data.toString().replace(/\s/g, '') === END_FRAME;
}

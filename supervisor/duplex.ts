// A stream of the link as an ordinary Node.js stream, for one TCP connection. Both ends use this file.
import { Duplex } from 'node:stream';
import { PIECE_BYTES, type Piece, type Stream } from './mux.ts';

/** What a bulk transfer has on the link stands before every keystroke's echo. */
const CONNECTION_WINDOW_BYTES = 256 * 1024;

/**
 * Each direction ends by itself, with a note. A close before both have ended is a reset.
 * `onHeld` is told how many bytes wait in it, either way.
 */
export function duplexOf(stream: Stream, onHeld?: (bytes: number) => void): Duplex {
  const held = { unread: 0, unsent: 0 };
  const unread: Piece[] = [];
  let isWanted = false;
  let hasEnded = false;
  let onRoom = () => {};
  stream.window = CONNECTION_WINDOW_BYTES;

  const tellHeld = () => onHeld?.(duplex.destroyed ? 0 : held.unread + held.unsent + duplex.readableLength);

  function deliver(): void {
    while (isWanted && unread[0]) {
      const { bytes, note, cost } = unread.shift() as Piece;
      held.unread -= cost;
      stream.grant(cost);
      if (note || bytes.length) isWanted = duplex.push(note ? null : bytes);
    }
    tellHeld();
  }

  function send(bytes: Buffer | undefined, done: (error?: Error) => void): void {
    onRoom = () => {};
    let rest = bytes;
    while (stream.hasRoom) {
      stream.send(rest?.subarray(0, PIECE_BYTES), rest ? undefined : { end: true });
      rest = rest?.subarray(PIECE_BYTES);
      if (!rest?.length) return done();
    }
    if (stream.isClosed) done(bytes && new Error('The connection was reset.'));
    else onRoom = () => send(rest, done);
  }

  const duplex: Duplex = new Duplex({
    read() {
      isWanted = true;
      deliver();
    },
    write(bytes, _encoding, done) {
      held.unsent = bytes.length;
      tellHeld();
      send(bytes, (error) => {
        held.unsent = 0;
        tellHeld();
        done(error);
      });
    },
    final: (done) => send(undefined, done),
    destroy(error, done) {
      stream.close();
      tellHeld();
      done(error);
    },
  });
  stream.onPiece = (piece) => {
    if (hasEnded) return;
    hasEnded = !!piece.note;
    unread.push(piece);
    held.unread += piece.cost;
    deliver();
  };
  stream.onCredit = () => onRoom();
  stream.onClose = () => {
    onRoom();
    // What has arrived whole is still the reader's.
    if (hasEnded && !duplex.readableEnded) duplex.once('end', () => duplex.destroy());
    else duplex.destroy();
  };
  return duplex.on('error', () => {});
}

/** Joins two connections. Each direction ends by itself, and a reset of one resets the other. */
export function splice(a: Duplex, b: Duplex): void {
  for (const [from, to] of [[a, b] as const, [b, a] as const]) {
    from.on('error', () => {}).pipe(to);
    from.on('close', () => (from.readableEnded && !to.writableFinished ? to.once('finish', to.destroy) : to.destroy()));
  }
}

// A ws socket as a Peer, with a heartbeat. Its frames are handled in order.

import type { Duplex } from 'node:stream';
import type { FastifyBaseLogger } from 'fastify';
import type { WebSocket } from 'ws';
import type { UserMemory } from '../memory/budget.ts';
import { letKeysPass } from '../pause.ts';
import { CLOSE_TRY_AGAIN } from '../protocol/constants.ts';
import { userError } from '../protocol/errors.ts';
import type { Peer } from '../protocol/socket.ts';
import { SerialQueue } from '../queues.ts';
import { SocketMemory } from './socket-memory.ts';

const MAX_REASON_BYTES = 123;
/** A pong waits behind all earlier output, so a slow link needs a few beats. */
const MISSED_BEATS_ALLOWED = 4;
/** No protocol here queues this much for a client that reads. */
const MAX_BACKLOG_BYTES = 128 * 1024 * 1024;
/** A frame of this size takes milliseconds to put together, and as long again to parse. */
const LARGE_FRAME_BYTES = 1024 * 1024;
/** How long a client that is no longer read gets to read why. */
const CLOSE_GRACE_MS = 1000;

export interface SocketPeer extends Peer {
  /** From now on, its buffers count as this user's. */
  chargeTo(memory: UserMemory): void;
}

/** Over all sockets, so that large frames are never parsed back to back. */
const largeFrames = new SerialQueue();

function fitReason(reason: string): string {
  return reason.slice(0, new TextEncoder().encodeInto(reason, new Uint8Array(MAX_REASON_BYTES)).read);
}

/** `connection` is what the socket runs on. */
export function createPeer(
  socket: WebSocket,
  connection: Duplex,
  heartbeatMs: number,
  log: FastifyBaseLogger,
): SocketPeer {
  const closeListeners: (() => void)[] = [];
  const frames = new SerialQueue(() => holdBack('frames', false));
  const reasonsToWait = new Set<'owner' | 'frames' | 'memory'>();
  const memory = new SocketMemory(socket, connection, refuse);
  let closed = false;
  let missedBeats = 0;
  const noteAlive = () => {
    missedBeats = 0;
  };
  const heartbeat = setInterval(() => {
    // While paused, pongs are not read; the ping still finds a peer that has gone.
    if (!socket.isPaused && ++missedBeats > MISSED_BEATS_ALLOWED) socket.terminate();
    else socket.ping();
  }, heartbeatMs);

  function noteClosed(): void {
    closed = true;
    clearInterval(heartbeat);
    for (const listener of closeListeners.splice(0)) listener();
  }

  function holdBack(reason: 'owner' | 'frames' | 'memory', isHeld: boolean): void {
    if (isHeld) {
      reasonsToWait.add(reason);
      socket.pause();
    } else if (reasonsToWait.delete(reason) && reasonsToWait.size === 0) socket.resume();
  }

  function close(code: number, reason: string): void {
    // The peer's answering close frame must be read.
    if (!reasonsToWait.has('memory')) socket.resume();
    socket.close(code, fitReason(reason));
    noteClosed();
  }

  /** The answer to the close would come only after the rest of the frame that there is no room for. */
  function refuse(reason: string): void {
    if (!reasonsToWait.has('memory')) setTimeout(() => socket.terminate(), CLOSE_GRACE_MS).unref();
    holdBack('memory', true);
    close(CLOSE_TRY_AGAIN, reason);
  }

  // One at a time, or a client that pings and never reads would fill the server's memory.
  let isPonging = false;
  socket.on('ping', (data) => {
    if (isPonging) return;
    isPonging = true;
    socket.pong(data, false, () => {
      isPonging = false;
    });
  });
  // What the peer sent before it left is still handled.
  const noteGone = () => (frames.size ? void frames.add(noteClosed) : noteClosed());
  socket.on('pong', noteAlive).on('message', noteAlive).on('close', noteGone).on('error', noteGone);

  return {
    get backlog() {
      return socket.bufferedAmount;
    },
    get memory() {
      return memory.user;
    },
    chargeTo: (user) => memory.chargeTo(user),
    onMessage(listener, onFault) {
      const handle = (data: Buffer, isBinary: boolean) => {
        try {
          const result = closed || listener(data, isBinary);
          // A listener that waits, as for the store, still holds the frame.
          return result instanceof Promise ? result.catch(onFault).finally(memory.keep(data)) : undefined;
        } catch (error) {
          return onFault(error);
        }
      };
      socket.on('message', (data: Buffer, isBinary) => {
        const isLarge = data.length >= LARGE_FRAME_BYTES;
        if (closed || (!frames.size && !isLarge)) {
          // Keys and acks are handled at once, and never pay for the queue.
          const handling = handle(data, isBinary);
          return void (handling && frames.add(() => handling));
        }
        holdBack('frames', true);
        const release = memory.keep(data);
        void frames.add(async () => {
          if (isLarge) await largeFrames.add(letKeysPass);
          release();
          await handle(data, isBinary);
        });
      });
    },
    onClose: (listener) => void (closed ? listener() : closeListeners.push(listener)),
    send(data, done) {
      if (socket.bufferedAmount > MAX_BACKLOG_BYTES) socket.terminate();
      const wasBackedUp = socket.bufferedAmount > 0;
      // As fragments of one message, since joining a long text would stop the event loop.
      const parts = [data].flat();
      const binary = data instanceof Uint8Array;
      for (const part of parts.slice(0, -1)) socket.send(part, { binary, fin: false });
      socket.send(parts.at(-1) ?? '', { binary }, () => {
        // A backlog that moves shows that the peer reads, though its pong is stuck behind it.
        if (wasBackedUp) noteAlive();
        memory.recount();
        done?.();
      });
      memory.recount();
    },
    refuseLargeFrames(why) {
      memory.objection = why;
    },
    pause: () => holdBack('owner', true),
    resume: () => holdBack('owner', false),
    close,
    report(error) {
      const told = userError(error);
      if (told.httpStatus >= 500 && !/^(SERVER_STOPPED|SANDBOX_IDLE)$/.test(told.code))
        log[told.code === 'INTERNAL' ? 'error' : 'warn']({ err: error }, 'a socket request failed');
      return told;
    },
  };
}

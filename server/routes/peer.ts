// A ws socket as a Peer, with a heartbeat.

import type { FastifyBaseLogger } from 'fastify';
import type { WebSocket } from 'ws';
import { userError } from '../protocol/errors.ts';
import type { Peer } from '../protocol/socket.ts';
import { SerialQueue } from '../queues.ts';

const MAX_REASON_BYTES = 123;
/** A pong waits behind all earlier output, so a slow link needs a few beats. */
const MISSED_BEATS_ALLOWED = 4;
/** No protocol here queues this much for a client that reads. */
const MAX_BACKLOG_BYTES = 128 * 1024 * 1024;

function fitReason(reason: string): string {
  return reason.slice(0, new TextEncoder().encodeInto(reason, new Uint8Array(MAX_REASON_BYTES)).read);
}

export function createPeer(socket: WebSocket, heartbeatMs: number, log: FastifyBaseLogger): Peer {
  const closeListeners: (() => void)[] = [];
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
  const noteClosed = () => {
    closed = true;
    clearInterval(heartbeat);
    for (const listener of closeListeners.splice(0)) listener();
  };
  // One at a time, or a client that pings and never reads would fill the server's memory.
  let isPonging = false;
  socket.on('ping', (data) => {
    if (isPonging) return;
    isPonging = true;
    socket.pong(data, false, () => {
      isPonging = false;
    });
  });
  socket.on('pong', noteAlive).on('message', noteAlive).on('close', noteClosed).on('error', noteClosed);

  return {
    get backlog() {
      return socket.bufferedAmount;
    },
    onMessage(listener, onFault) {
      const frames = new SerialQueue();
      socket.on('message', (data: Buffer, isBinary) => {
        frames.add(() => closed || listener(data, isBinary)).catch(onFault);
      });
    },
    onClose: (listener) => void (closed ? listener() : closeListeners.push(listener)),
    send(data, done) {
      if (socket.bufferedAmount > MAX_BACKLOG_BYTES) socket.terminate();
      const wasBackedUp = socket.bufferedAmount > 0;
      socket.send(data, () => {
        // A backlog that moves shows that the peer reads, though its pong is stuck behind it.
        if (wasBackedUp) noteAlive();
        done?.();
      });
    },
    pause: () => socket.pause(),
    resume: () => socket.resume(),
    close(code, reason) {
      // The peer's answering close frame must be read.
      socket.resume();
      socket.close(code, fitReason(reason));
      noteClosed();
    },
    report(error) {
      const told = userError(error);
      if (told.httpStatus >= 500 && !/^(SERVER_STOPPED|SANDBOX_IDLE)$/.test(told.code))
        log[told.code === 'INTERNAL' ? 'error' : 'warn']({ err: error }, 'a socket request failed');
      return told;
    },
  };
}

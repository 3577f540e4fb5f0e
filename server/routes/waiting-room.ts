// Bounds the connections that nobody answers for: idle ones, slow ones, and those with no credential.
import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { App } from './types.ts';

/** Past it the oldest goes, so that a flood can neither use up the descriptors nor lock out a real client. */
const MAX_WAITING_CONNECTIONS = 1000;

/** Under TLS, a request's socket is another object than the one that was accepted. */
const keyOf = ({ remoteAddress, remotePort, localAddress }: Socket) => `${remoteAddress} ${remotePort} ${localAddress}`;

export interface WaitingRoom {
  /** Someone answers for this connection, until that response is over, or else for good. */
  excuse(socket: Socket, until?: ServerResponse): void;
}

export function installWaitingRoom(app: App): WaitingRoom {
  const open = new Map<string, Socket>();
  const waiting = new Set<Socket>();

  function wait(socket: Socket): void {
    if (waiting.add(socket).size <= MAX_WAITING_CONNECTIONS) return;
    const [oldest = socket] = waiting;
    waiting.delete(oldest);
    oldest.destroy();
  }

  app.server.on('connection', (socket: Socket) => {
    const key = keyOf(socket);
    open.set(key, socket);
    socket.once('close', () => {
      if (open.get(key) === socket) open.delete(key);
      waiting.delete(socket);
    });
    wait(socket);
  });

  function excuse(from: Socket, until?: ServerResponse): void {
    const socket = open.get(keyOf(from));
    if (!socket) return;
    waiting.delete(socket);
    until?.once('close', () => socket.destroyed || wait(socket));
  }

  // By now the gate has passed it and a JSON body has arrived. Sockets and transfers have limits of their own.
  app.addHook('preHandler', async (request, reply) => {
    if (request.principal || request.ws) excuse(request.socket, request.ws ? undefined : reply.raw);
  });
  return { excuse };
}

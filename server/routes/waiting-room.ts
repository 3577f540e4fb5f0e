// Bounds the connections that nobody answers for: idle ones, slow ones, and those with no credential.
import type { Socket } from 'node:net';
import type { App } from './types.ts';

/** Past it the oldest goes, so that a flood can neither use up the descriptors nor lock out a real client. */
const MAX_WAITING_CONNECTIONS = 1000;

/** Under TLS, a request's socket is another object than the one that was accepted. */
const keyOf = ({ remoteAddress, remotePort, localAddress }: Socket) => `${remoteAddress} ${remotePort} ${localAddress}`;

export function installWaitingRoom(app: App): void {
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

  // By now the gate has passed it and a JSON body has arrived. Sockets and transfers have limits of their own.
  app.addHook('preHandler', async (request, reply) => {
    const socket = open.get(keyOf(request.socket));
    if (!socket || !(request.principal || request.ws)) return;
    waiting.delete(socket);
    if (!request.ws) reply.raw.once('close', () => socket.destroyed || wait(socket));
  });
}

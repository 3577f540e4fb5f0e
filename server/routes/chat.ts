// The chat sockets: `/chat`, with a token before the upgrade, and `/`, with the key in a first `hello`.
import type { FastifyRequest } from 'fastify';
import type { WebSocket } from 'ws';
import { ChatConnection } from '../chat/connection.ts';
import { ClientMessageSchema, type ServerMessage } from '../protocol/chat.ts';
import { HELLO_TIMEOUT_MS } from '../protocol/chat-constants.ts';
import { CLOSE_TRY_AGAIN, CLOSE_UNAUTHORIZED } from '../protocol/constants.ts';
import { readJsonFrame } from '../protocol/frames.ts';
import type { Services } from '../services.ts';
import type { Gate } from './gate.ts';
import { admit, peerOf } from './sockets.ts';
import type { App } from './types.ts';

/** Sockets of `/` that have not said hello. Past it the oldest goes, so that a flood cannot lock out a real client. */
const MAX_STRANGERS = 200;
/** What a stranger may send. A hello is about 100 bytes; the rest is room for requests sent right behind it. */
const MAX_STRANGER_BYTES = 256 * 1024;
/** How long a refused stranger gets to read why. */
const CLOSE_GRACE_MS = 1000;

function helloIn(data: Uint8Array) {
  try {
    const frame = ClientMessageSchema.parse(readJsonFrame(data));
    return frame.type === 'hello' ? frame : undefined;
  } catch {
    return undefined;
  }
}

/** Returns the handler of `/`, which shares its route with the page. */
export function chatRoutes(app: App, services: Services, gate: Gate) {
  const strangers = new Set<() => void>();

  app.get(
    '/chat',
    { config: { access: 'user', socket: true }, websocket: true, schema: { hide: true } },
    (socket, request) => {
      const peer = peerOf(services, socket, request);
      if (!admit(services, peer, request.principal)) return;
      const connection = new ChatConnection(services, peer, request.principal);
      connection.subscribe();
      peer.onMessage((data) => connection.receive(data), peer.report);
    },
  );

  return function greet(socket: WebSocket, request: FastifyRequest): void {
    const peer = peerOf(services, socket, request);
    const dismiss = (code: number, reason: string) => {
      peer.close(code, reason);
      setTimeout(() => socket.terminate(), CLOSE_GRACE_MS).unref();
    };
    const refuse = (message: string, reqId?: string | number) => {
      peer.send(JSON.stringify({ type: 'auth.error', reqId, message } satisfies ServerMessage));
      dismiss(CLOSE_UNAUTHORIZED, message);
    };

    const timer = setTimeout(() => refuse('Handshake timed out'), HELLO_TIMEOUT_MS);
    const evict = () => dismiss(CLOSE_TRY_AGAIN, 'Too many connections have not said hello. Try again.');
    const startBytes = request.socket.bytesRead;
    const checkSize = () => request.socket.bytesRead - startBytes > MAX_STRANGER_BYTES && socket.terminate();
    const endHandshake = () => {
      clearTimeout(timer);
      strangers.delete(evict);
    };
    if (strangers.add(evict).size > MAX_STRANGERS) strangers.values().next().value?.();
    request.socket.on('data', checkSize);
    peer.onClose(endHandshake);

    let receive = async (data: Uint8Array): Promise<unknown> => {
      receive = async () => {};
      const hello = helloIn(data);
      if (!hello) return refuse('The first frame must be a hello with the pairing key.');
      const principal = await gate.identifySocket(hello.key ?? '');
      if (!principal) {
        return void gate.refuse(request, 'Invalid pairing key').then(({ message }) => refuse(message, hello.reqId));
      }
      if (principal.role === 'guest') return refuse('A share link does not allow this.', hello.reqId);
      endHandshake();
      request.socket.off('data', checkSize);
      if (!admit(services, peer, principal)) return;

      // `hello.ok` is the first frame that the client gets, so what it sends meanwhile waits.
      const connection = new ChatConnection(services, peer, principal);
      await (await connection.receive(data))?.answered;
      connection.subscribe();
      receive = (frame) => connection.receive(frame);
    };
    peer.onMessage(
      (data) => receive(data),
      (error) => refuse(peer.report(error).message),
    );
  };
}

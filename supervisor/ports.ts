// TCP between the sandbox's loopback and the server.
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { duplexOf, splice } from './duplex.ts';
import { Refusal } from './launch.ts';
import type { Stream } from './mux.ts';
import type { Reply } from './protocol.ts';

const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true };

interface Listener {
  /** Connections wait here for a server to accept them, also while there is none. */
  waiting: Socket[];
  /** Told of each one. */
  stream: Stream;
}

const listeners = new Map<number, Listener>();

function carry(stream: Stream, socket: Socket): void {
  if (stream.isClosed) return void socket.destroy();
  stream.say({ type: 'done' } satisfies Reply);
  splice(duplexOf(stream), socket);
}

export async function dial(stream: Stream, host: string, port: number): Promise<void> {
  const socket = connect({ host, port, ...SOCKET_OPTIONS });
  await once(socket, 'connect');
  carry(stream, socket);
}

/** The port stays open for as long as the supervisor runs. */
export async function listen(stream: Stream, port: number, maxConnections: number): Promise<void> {
  const listener = listeners.get(port) ?? { waiting: [], stream };
  if (!listeners.has(port)) {
    const server = createServer({ ...SOCKET_OPTIONS, pauseOnConnect: true }, (socket) => {
      listener.waiting.push(socket.on('error', () => {}));
      listener.stream.say({ type: 'connection' });
    });
    server.maxConnections = maxConnections;
    await once(server.listen(port, '127.0.0.1'), 'listening');
    server.on('error', () => {});
    listeners.set(port, listener);
  }
  listener.stream = stream;
  stream.say({ type: 'done' } satisfies Reply);
  for (const _ of listener.waiting) stream.say({ type: 'connection' });
}

export function accept(stream: Stream, port: number): void {
  const socket = listeners.get(port)?.waiting.shift();
  if (!socket) throw new Refusal('unknown', `${port}`);
  carry(stream, socket);
}

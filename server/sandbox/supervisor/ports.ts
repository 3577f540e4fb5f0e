// TCP through a link: to a port on the sandbox's loopback, and from one to a service of the server's.
import type { Duplex } from 'node:stream';
import { duplexOf } from '../../../supervisor/duplex.ts';
import type { Stream } from '../../../supervisor/mux.ts';
import type { Reply } from '../../../supervisor/protocol.ts';
import type { SandboxId } from '../driver.ts';
import type { Link } from './link.ts';

/** For each service, while the user has no room in the memory budget. Further ones wait in the sandbox. */
const TIGHT_CONNECTIONS = 16;
/** The budget does not say when a user has room again. */
const RECHECK_MS = 1000;

/** Something of the server's that every sandbox finds on its own loopback, with or without a network. */
export interface LoopbackService {
  port: number;
  /** For each sandbox. Both ends keep to it. */
  maxConnections: number;
  /** Asked at each new link. Without it, always. */
  isOffered?(sandbox: SandboxId): boolean;
  /** Whose it is follows from the link that it came by. */
  serve(connection: Duplex, sandbox: SandboxId): void;
}

function expectDone(reply: Reply): void {
  if (reply.type !== 'done') throw new Error(reply.type === 'refused' ? reply.detail : 'It made no sense.');
}

function connectionOn({ memory }: Link) {
  return (reply: Reply, stream: Stream): Duplex => {
    expectDone(reply);
    const holding = memory.hold((cause) => connection.destroy(cause));
    const connection = duplexOf(stream, (bytes) => holding.set(bytes));
    return connection;
  };
}

export async function dial(link: Link, host: string, port: number): Promise<Duplex> {
  link.memory.check();
  return link.request({ op: 'dial', host, port }, connectionOn(link));
}

/** Resolves once the port is open. It is served for as long as the link lasts. */
export function serveOnLoopback(
  link: Link,
  { port, maxConnections }: LoopbackService,
  onConnection: (connection: Duplex) => void,
): Promise<void> {
  let [waiting, open] = [0, 0];
  let recheck: NodeJS.Timeout | undefined;
  function acceptWaiting(): void {
    clearTimeout(recheck);
    const limit = link.memory.hasRoom() ? maxConnections : Math.min(maxConnections, TIGHT_CONNECTIONS);
    for (; waiting > 0 && open < limit && link.isOpen; waiting--, open++) {
      link
        .request({ op: 'accept', port }, connectionOn(link))
        .then((connection) => onConnection(connection.on('close', noteClosed)), noteClosed);
    }
    if (waiting > 0 && open < maxConnections && link.isOpen) recheck = setTimeout(acceptWaiting, RECHECK_MS).unref();
  }
  function noteClosed(): void {
    open--;
    acceptWaiting();
  }
  return link.request({ op: 'listen', port, maxConnections }, (reply, stream) => {
    expectDone(reply);
    stream.onMessage = () => {
      waiting = Math.min(waiting + 1, maxConnections);
      acceptWaiting();
    };
  });
}

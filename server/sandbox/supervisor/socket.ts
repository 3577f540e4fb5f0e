// The quicker link, for an engine on this machine: the supervisor dials a socket of the server's. The sandbox has its
// folder read-only, and the server only ever listens, so a sandbox cannot lead it to another socket.
import { once } from 'node:events';
import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { type Transport, transportOf } from './door.ts';
import { SOCKET_NAME } from './pipe.ts';

/** Linux cuts a socket's path after this. */
export const MAX_SOCKET_PATH_BYTES = 107;

/** The folder to mount, if a socket can be made there. The data folder above it keeps the host's other users out. */
export function makeSocketFolder(folder: string): string | undefined {
  if (process.platform !== 'linux' || Buffer.byteLength(join(folder, SOCKET_NAME)) > MAX_SOCKET_PATH_BYTES) return;
  mkdirSync(folder, { recursive: true });
  chmodSync(folder, 0o755);
  return folder;
}

/** Listens while the pipe is opened, and takes whichever of the two the supervisor chooses. */
export async function offerSocket(
  folder: string,
  openPipe: (signal: AbortSignal) => Promise<Transport>,
  signal: AbortSignal,
): Promise<Transport> {
  // A later try may be listening there by now.
  signal.throwIfAborted();
  const path = join(folder, SOCKET_NAME);
  const chosen = new AbortController();
  const server = createServer();
  server.maxConnections = 1;
  try {
    makeSocketFolder(folder);
    rmSync(path, { force: true });
    await once(server.listen({ path, writableAll: true }), 'listening');
  } catch {
    // A full disk, or a file system with no sockets.
    return openPipe(signal);
  }
  const either = AbortSignal.any([signal, chosen.signal]);
  const dialled = once(server, 'connection', { signal: either }).then(([socket]) => transportOf(socket));
  return Promise.race([dialled, openPipe(either)]).finally(() => {
    chosen.abort();
    server.close();
  });
}

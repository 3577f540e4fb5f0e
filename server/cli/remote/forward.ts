// Ports on this machine's loopback that lead to ports on the sandbox's.
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { splice } from '../../../supervisor/duplex.ts';
import { SandtermError } from '../../protocol/errors.ts';
import { PortSchema } from '../../protocol/remote.ts';
import { printable, type RemoteServer } from './server.ts';

/** Keep-alive finds a client that has gone after a half-close. */
const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 };
/** A browser tries again and again, and one line says it all. */
const SAME_PROBLEM_EVERY_MS = 5000;

function parseRoute(text: string): { local: number; port: number } {
  const [first, second = first, ...more] = text.split(':');
  const [local, port] = [first === '0' ? 0 : PortSchema.safeParse(first).data, PortSchema.safeParse(second).data];
  if (local !== undefined && port && more.length === 0) return { local, port };
  throw new SandtermError('INVALID_REQUEST', `"${text}" is not PORT or LOCAL:PORT, with ports from 1 to 65535.`);
}

/** Runs until the server no longer takes the token, and rejects with that. */
export async function forward(server: RemoteServer, texts: string[]): Promise<never> {
  const routes = texts.map(parseRoute);
  // It is refused to those who may not forward, who should hear that now and not at their first connection.
  await server.request('GET', 'api/ports');
  const refused = new AbortController();
  const said = new Set<string>();

  async function carry(socket: Socket, port: number): Promise<void> {
    const fail = (error: Error) => {
      // A plain close would pass for the end of the data.
      if (!socket.destroyed) socket.resetAndDestroy();
      if (/^(UNAUTHORIZED|FORBIDDEN)$/.test((error as SandtermError).code)) return refused.abort(error);
      const line = `Port ${port}: ${printable(error.message)}`;
      if (said.has(line)) return;
      said.add(line);
      setTimeout(() => said.delete(line), SAME_PROBLEM_EVERY_MS);
      console.error(line);
    };
    socket.on('error', () => {});
    const tunnel = await server.connect('tunnel', { port, halfClose: true }).catch(fail);
    if (socket.destroyed) tunnel?.destroy();
    else if (tunnel) splice(socket, tunnel.on('error', fail));
  }

  for (const { local, port } of routes) {
    const listener = createServer(SOCKET_OPTIONS, (socket) => void carry(socket, port));
    await once(listener.listen(local, '127.0.0.1'), 'listening').catch(({ code }) => {
      const fix = `Choose another local port, as in 0:${port} for any free one.`;
      throw new SandtermError('CONFLICT', `Cannot listen on port ${local} of this machine (${code}). ${fix}`);
    });
    console.log(`127.0.0.1:${(listener.address() as AddressInfo).port} -> port ${port} in the sandbox`);
  }
  await once(refused.signal, 'abort');
  throw refused.signal.reason;
}

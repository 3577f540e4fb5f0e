// Brings the gateway to a port on a sandbox's own loopback, through a process's input and output.
// The sandbox then needs no network at all, and it does not matter where the engine or the server runs.
import { once } from 'node:events';
import { createServer, type ServerHttp2Stream } from 'node:http2';
import { type AddressInfo, connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { SandboxDriver } from '../sandbox/driver.ts';
import { keepTail } from '../sandbox/run.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { MAX_CONNECTIONS_PER_SANDBOX } from './listener.ts';

const PORT = 7778;
export const RELAY_URL = `http://127.0.0.1:${PORT}`;
/** How long a sandbox's start waits for its relay. */
const READY_TIMEOUT_MS = 10_000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 30_000;

// Each connection becomes one HTTP/2 stream, which gives it flow control of its own. The session opens once the
// port is bound, and so tells the server that it is. The title keeps it clear of a user's `pkill node`.
const PROGRAM = `process.title = 'sandterm-relay';
const link = require('node:stream').Duplex.from({ readable: process.stdin, writable: process.stdout });
let session;
const server = require('node:net').createServer({ noDelay: true }, (socket) => {
  const stream = session.request({ ':method': 'POST' });
  stream.on('error', () => socket.destroy()).on('aborted', () => socket.end());
  socket.on('error', () => {}).on('close', () => stream.destroy());
  socket.pipe(stream).pipe(socket);
});
server.maxConnections = ${MAX_CONNECTIONS_PER_SANDBOX};
server.listen(${PORT}, '127.0.0.1', () => {
  session = require('node:http2').connect('http://gateway', { createConnection: () => link });
  session.on('close', () => process.exit());
});`;
const START = `command -v node >/dev/null || { echo 'The image has no node. Add it, or set gateway.url.' >&2; exit 127; }
exec node -e "$1"`;

export class Relays {
  /** One for each sandbox; aborting it ends that relay for good. */
  private readonly lifetimes = new Map<string, AbortController>();
  /**
   * Splits a relay's bytes into connections again. The relay is the user's to replace, so the limit is held here too.
   * It is fed through a real socket: over any other stream, Node's HTTP/2 can crash the process as that stream ends.
   */
  private readonly splitter = createServer({ settings: { maxConcurrentStreams: MAX_CONNECTIONS_PER_SANDBOX } });

  constructor(
    private readonly driver: SandboxDriver,
    private readonly gateway: { host: string; port: number },
    private readonly log: Logger,
  ) {
    this.splitter.on('stream', (stream) => this.connect(stream));
  }

  async listen(): Promise<void> {
    await once(this.splitter.listen(0, '127.0.0.1'), 'listening');
  }

  /** Resolves when the relay listens, or has failed once. It is restarted for as long as the sandbox runs. */
  async open(sandbox: Sandbox): Promise<void> {
    const lifetime = new AbortController();
    this.lifetimes.get(sandbox.id)?.abort();
    this.lifetimes.set(sandbox.id, lifetime);
    await new Promise<void>((onSettled) => {
      setTimeout(onSettled, READY_TIMEOUT_MS).unref();
      void this.keepUp(sandbox, lifetime.signal, onSettled);
    });
  }

  close(): void {
    for (const lifetime of this.lifetimes.values()) lifetime.abort();
    this.splitter.close();
  }

  private async keepUp(sandbox: Sandbox, signal: AbortSignal, onSettled: () => void): Promise<void> {
    const isWanted = () => !signal.aborted && ['starting', 'running'].includes(sandbox.state);
    let retryMs = FIRST_RETRY_MS;
    let lastCause: string | undefined;
    while (isWanted()) {
      const startedAt = Date.now();
      const cause = await this.run(sandbox.id, signal, onSettled).catch(String);
      onSettled();
      if (Date.now() - startedAt > LAST_RETRY_MS) retryMs = FIRST_RETRY_MS;
      if (cause && cause !== lastCause && isWanted()) {
        this.log.warn({ sandbox: sandbox.id, cause }, "the gateway's relay in a sandbox failed");
      }
      lastCause = cause;
      await sleep(retryMs, undefined, { ref: false });
      retryMs = Math.min(retryMs * 2, LAST_RETRY_MS);
    }
    onSettled();
  }

  /** Resolves when the relay has ended, with what it said on standard error. */
  private async run(id: string, signal: AbortSignal, onReady: () => void): Promise<string> {
    const relay = await this.driver.spawn(id, { argv: ['sh', '-c', START, 'sh', PROGRAM] });
    const errorText = keepTail(relay.errors);
    const { port } = this.splitter.address() as AddressInfo;
    const link = connect({ host: '127.0.0.1', port, noDelay: true }).on('error', () => {});
    const end = () => link.destroy();
    signal.addEventListener('abort', end);
    if (signal.aborted) end();
    relay.output.once('data', onReady).on('end', end).pipe(link).pipe(relay.input);
    await new Promise((resolve) => link.on('end', resolve).on('close', resolve));
    signal.removeEventListener('abort', end);
    end();
    relay.close();
    relay.output.resume();
    return errorText().trim();
  }

  private connect(stream: ServerHttp2Stream): void {
    const socket = connect({ ...this.gateway, noDelay: true });
    socket.on('error', () => stream.destroy());
    stream.on('error', () => {}).on('close', () => socket.destroy());
    if (stream.destroyed || stream.closed) return;
    stream.respond();
    stream.pipe(socket).pipe(stream);
  }
}

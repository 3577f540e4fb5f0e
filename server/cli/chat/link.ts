// The terminal chat's socket: to the running server, or to one that it starts for itself.

import { once } from 'node:events';
import WebSocket from 'ws';
import type { ConfigSources } from '../../config/load.ts';
import { HelperServer } from '../../helper-server.ts';
import type { ReplyTo, RequestOf, RequestType, ServerMessage } from '../../protocol/chat.ts';
import { SandtermError } from '../../protocol/errors.ts';
import { lookUpOwnServer, trustOnly } from '../own-server.ts';

type ServerOptions = Omit<ConfigSources, 'settings'>;
export type ServerFacts = NonNullable<Awaited<ReturnType<typeof lookUpOwnServer>>['server']>;

const CONNECT_TIMEOUT_MS = 10_000;

async function startOwnServer(sources: ServerOptions): Promise<HelperServer> {
  const settings = { host: '127.0.0.1', port: 0, logLevel: 'error', sandbox: { driver: 'local' } } as const;
  const server = new HelperServer({ ...sources, ...settings, remember: false });
  await server.start();
  return server;
}

async function dial({ url, cert }: ServerFacts, key: string): Promise<WebSocket> {
  const options = {
    ...trustOnly(cert),
    headers: { authorization: `Bearer ${key}` },
    handshakeTimeout: CONNECT_TIMEOUT_MS,
  };
  const socket = new WebSocket(`${url}/chat`, options as WebSocket.ClientOptions);
  await once(socket, 'open').catch((cause: Error) => {
    throw new SandtermError('SERVER_STOPPED', `Cannot join the server at ${url}: ${cause.message}. Try again.`);
  });
  return socket;
}

export class Link {
  /** Resolves with the reason. */
  readonly closed: Promise<string>;
  private readonly waiting = new Map<unknown, (reply: ServerMessage) => void>();
  private requests = 0;

  /** `beforeOwnServer` is given the driver that `sandterm start` would use, and may refuse by throwing. */
  static async open(
    options: ServerOptions,
    onEvent: (event: ServerMessage) => void,
    beforeOwnServer: (usualDriver?: string) => Promise<void>,
  ): Promise<Link> {
    const sources = { dataDir: options.dataDir, config: options.config, env: options.env };
    const { isRunning, config } = await lookUpOwnServer(sources);
    if (!isRunning) await beforeOwnServer(config.sandbox.driver);
    const own = isRunning ? undefined : await startOwnServer(sources);
    try {
      const { server, key } = await lookUpOwnServer(sources);
      if (!server) throw new SandtermError('CONFLICT', 'A server is just starting on this data folder. Try again.');
      return new Link(await dial(server, key), server, own, onEvent);
    } catch (error) {
      await own?.stop();
      throw error;
    }
  }

  private constructor(
    private readonly socket: WebSocket,
    readonly server: ServerFacts,
    readonly ownServer: HelperServer | undefined,
    onEvent: (event: ServerMessage) => void,
  ) {
    socket.on('error', () => {});
    socket.on('message', (data) => {
      const frame: ServerMessage = JSON.parse(`${data}`);
      (('reqId' in frame && this.waiting.get(frame.reqId)) || onEvent)(frame);
    });
    this.closed = new Promise((resolve) => {
      socket.on('close', (_, reason) => resolve(`${reason}` || 'The link to the server was lost.'));
    });
  }

  get isOpen(): boolean {
    return this.socket.readyState === WebSocket.OPEN;
  }

  async call<Type extends RequestType>(type: Type, fields: Omit<RequestOf<Type>, 'type'>): Promise<ReplyTo<Type>> {
    const reqId = ++this.requests;
    const answered = new Promise<ServerMessage>((resolve) => this.waiting.set(reqId, resolve));
    this.socket.send(JSON.stringify({ type, reqId, ...fields }));
    const reply = await Promise.race([answered, this.closed]);
    this.waiting.delete(reqId);
    if (typeof reply === 'string') throw new SandtermError('SERVER_STOPPED', reply);
    if (reply.type === 'error') throw new SandtermError(reply.code, reply.message);
    return reply as ReplyTo<Type>;
  }

  async close(): Promise<void> {
    this.socket.terminate();
    await this.ownServer?.stop();
  }
}

// The server that a command on the user's own machine talks to, and as whom.

import { existsSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { json } from 'node:stream/consumers';
import { Agent, install, setGlobalDispatcher } from 'undici';
import WebSocket from 'ws';
import { Api, type Query } from '../../../web/client/api.ts';
import { isLoopback } from '../../auth/site.ts';
import { tokenFromEnvironment } from '../../config/client.ts';
import { type ConfigSources, dataDirOf } from '../../config/load.ts';
import { SandtermError } from '../../protocol/errors.ts';
import { streamOf } from '../../remote/socket-stream.ts';
import { isServerRunning } from '../../store/locks.ts';
import { lookUpOwnServer, trustOnly } from '../own-server.ts';
import { readLogin } from './saved-login.ts';

export interface ServerOptions extends Pick<ConfigSources, 'dataDir' | 'config'> {
  server?: string;
  /** This data folder's server, even if a login is saved. */
  owner?: boolean;
}

const CONNECT_TIMEOUT_MS = 10_000;
/** While its reader is slow, a socket does not read the server's pings, so it answers unasked. */
const PONG_EVERY_MS = 1000;

/** What a server says may quote its sandbox, which must not get to drive the user's terminal. */
export const printable = (text: string): string => text.replace(/\p{Cc}+/gu, ' ');

/** A pasted link may have a key in its fragment, and a typed name no scheme. */
export function serverUrl(given: string): string {
  const text = given.includes('://') ? given : `https://${given}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === 'https:' || url?.protocol === 'http:') return url.origin + url.pathname.replace(/\/+$/, '');
  throw new SandtermError('INVALID_REQUEST', "Give the server's address, such as https://term.example.com.");
}

export class RemoteServer {
  readonly api: Api;
  private readonly trust;

  /** `own` is set for this data folder's server. */
  constructor(
    readonly url: string,
    token?: string,
    readonly own?: { flags: string[]; cert?: string },
  ) {
    this.api = new Api({ url, token });
    this.trust = trustOnly(own?.cert);
    // web/client is written for a browser's fetch and WebSocket.
    install();
    setGlobalDispatcher(new Agent({ connect: this.trust }));
  }

  static async find({ server, owner, dataDir, config }: ServerOptions): Promise<RemoteServer> {
    const token = tokenFromEnvironment();
    if (server && token) return new RemoteServer(serverUrl(server), token);
    const saved = owner ? undefined : readLogin();
    if (server && saved?.url !== serverUrl(server)) {
      throw new SandtermError('UNAUTHORIZED', `Run sandterm login ${serverUrl(server)}, or set SANDTERM_TOKEN.`);
    }
    return saved ? new RemoteServer(saved.url, saved.token) : RemoteServer.ofDataFolder({ dataDir, config });
  }

  private static async ofDataFolder(options: ConfigSources): Promise<RemoteServer> {
    const none = 'No server runs on this data folder. Start one, or run sandterm login URL for one elsewhere.';
    const dataDir = dataDirOf(options);
    if (!existsSync(dataDir) || !isServerRunning(dataDir)) throw new SandtermError('SERVER_STOPPED', none);
    const { config, server, key } = await lookUpOwnServer(options);
    if (!server) throw new SandtermError('SERVER_STOPPED', none);
    const flags = ['--owner', '--data-dir', config.dataDir, ...(config.file ? ['--config', config.file] : [])];
    return new RemoteServer(server.url, key, { flags, cert: server.cert });
  }

  /** The options that make another command reach this same server, whatever is saved by then. */
  get flags(): string[] {
    return this.own?.flags ?? ['--server', this.url];
  }

  /** Plain HTTP, beyond this machine. */
  get isExposed(): boolean {
    const { protocol, hostname } = new URL(this.url);
    return protocol === 'http:' && !isLoopback(hostname.replace(/[[\]]/g, ''));
  }

  request<Reply = void>(method: string, path: string, body?: unknown): Promise<Reply> {
    return this.api.request<Reply>(method, path, { body }).catch((error) => Promise.reject(this.explain(error)));
  }

  /** One connection through /tunnel or /ssh. */
  connect(path: string, query: Query): Promise<Duplex> {
    const options = { ...this.trust, headers: this.api.headers(), handshakeTimeout: CONNECT_TIMEOUT_MS };
    // Masking protects caches that read plain HTTP on the way, and is most of an upload's CPU. A zero mask is skipped.
    const masking = this.isExposed ? {} : { generateMask: (mask: Buffer) => mask.fill(0) };
    const socket = new WebSocket(this.api.url(path, query), { ...options, ...masking } as WebSocket.ClientOptions);
    return new Promise((resolve, reject) => {
      socket.on('error', (cause) => reject(this.explain(new SandtermError('UNREACHABLE', cause.message))));
      socket.on('unexpected-response', async (_, response) => {
        reject(this.explain(await refusalIn(response)));
        socket.terminate();
      });
      socket.on('open', () => {
        const pongs = setInterval(() => socket.isPaused && socket.pong(), PONG_EVERY_MS).unref();
        socket.on('close', () => clearInterval(pongs));
        resolve(streamOf(socket));
      });
    });
  }

  private explain({ code, message, cause }: SandtermError<string>): SandtermError<string> {
    const reason = ((cause as Error | undefined)?.cause as Error | undefined)?.message || message;
    if (code === 'UNREACHABLE') return new SandtermError(code, `Cannot reach ${this.url}: ${printable(reason)}`);
    const advice = code === 'UNAUTHORIZED' && !this.own ? ` Run sandterm login ${this.url}` : '';
    return new SandtermError(code, printable(message) + advice);
  }
}

async function refusalIn(response: IncomingMessage): Promise<SandtermError<string>> {
  const body = (await json(response).catch(() => undefined)) as { code?: string; message?: string } | undefined;
  return new SandtermError(body?.code ?? 'UNREACHABLE', body?.message ?? `the answer was HTTP ${response.statusCode}`);
}

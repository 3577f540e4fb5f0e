// The HTTP proxy that sandboxes speak to: CONNECT for a tunnel, and whole URLs for plain HTTP. It never opens TLS.
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { type Duplex, pipeline } from 'node:stream';
import { splice } from '../../supervisor/duplex.ts';
import { canonicalHost, formatRule, splitPort, type Target } from '../config/egress.ts';
import { ProxyRefusal } from './company-proxy.ts';
import type { Route } from './dial.ts';
import { Refused } from './policy.ts';

export const CONNECT_TIMEOUT_MS = 30_000;
/** Requests that one connection may send ahead of their answers. apt sends 10. */
const MAX_PIPELINED_REQUESTS = 64;
const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade|expect|host)$/i;
const TEXT = 'text/plain; charset=utf-8';

export type Open = (userId: string, target: Target, isPlainHttp: boolean, signal: AbortSignal) => Promise<Route>;

class Malformed extends Error {}

function targetOf(writtenHost = '', port = 0): Target {
  const host = canonicalHost(writtenHost);
  if (host && port) return { host, port };
  throw new Malformed('This is a proxy. Ask for an http:// URL, or for a tunnel with CONNECT HOST:PORT.');
}

/** The text is the reason phrase too, since that is all that most clients show of a refused tunnel. */
function explain(error: NodeJS.ErrnoException, target?: Target): [status: number, text: string] {
  if (error instanceof Refused) return [403, `Sandterm: ${error.message}`];
  if (error instanceof Malformed || !target) return [400, `Sandterm: ${error.message}`];
  const failure = `Sandterm: could not reach ${formatRule(target)}`;
  if (error.name === 'AbortError') return [504, `${failure}: no answer in ${CONNECT_TIMEOUT_MS / 1000} seconds.`];
  return [502, `${failure}: ${error instanceof ProxyRefusal ? error.message : (error.code ?? 'it failed')}.`];
}

function endToEnd({ rawHeaders }: IncomingMessage, alsoDropped?: string): string[] {
  return rawHeaders.filter((_, index) => {
    const name = rawHeaders[index - (index % 2)] ?? '';
    return !HOP_BY_HOP.test(name) && name.toLowerCase() !== alsoDropped;
  });
}

/** Returns what takes each connection from a sandbox. */
export function createProxy(open: Open): (connection: Duplex, userId: string) => void {
  const clients = new WeakMap<Duplex, { userId: string; unanswered: number }>();

  /** It gives up when the client does, or takes too long. */
  async function openFor(connection: Duplex, target: Target, isPlainHttp: boolean): Promise<Route> {
    const waiting = new AbortController();
    const giveUp = () => waiting.abort();
    const timer = setTimeout(giveUp, CONNECT_TIMEOUT_MS);
    connection.once('close', giveUp);
    try {
      const route = await open(clients.get(connection)?.userId ?? '', target, isPlainHttp, waiting.signal);
      if (connection.destroyed) route.socket.destroy();
      return route;
    } finally {
      clearTimeout(timer);
      connection.off('close', giveUp);
    }
  }

  async function tunnel({ url = '' }: IncomingMessage, connection: Duplex, early: Buffer): Promise<void> {
    let target: Target | undefined;
    connection.unshift(early);
    try {
      const written = splitPort(url);
      target = targetOf(written?.host, written?.port);
      const { socket } = await openFor(connection, target, false);
      connection.write('HTTP/1.1 200 Connection established\r\n\r\n');
      splice(connection, socket);
    } catch (error) {
      const [status, text] = explain(error as Error, target);
      const head = `HTTP/1.1 ${status} ${text}\r\ncontent-type: ${TEXT}\r\ncontent-length: ${text.length + 1}`;
      connection.resume().end(`${head}\r\nconnection: close\r\n\r\n${text}\n`);
    }
  }

  async function forward(asked: IncomingMessage, reply: ServerResponse): Promise<void> {
    let target: Target | undefined;
    try {
      // One at a time, so that a sandbox's connection never costs more than one of the server's.
      if (!reply.socket) await once(reply, 'socket');
      const [, authority = '', rest = ''] = /^http:\/\/(?:[^/?#]*@)?([^/?#]*)(.*)$/i.exec(asked.url ?? '') ?? [];
      const written = splitPort(authority);
      target = targetOf(written?.host, written?.port ?? 80);
      const { socket, proxyHeaders } = await openFor(asked.socket, target, true);
      // The client's Host header could name another site at the same address.
      const host = formatRule({ host: target.host, port: written?.port });
      const path = (proxyHeaders ? `http://${host}` : '') + (rest.startsWith('/') ? rest : `/${rest}`);
      const added = Object.entries({ Host: host, Connection: 'close', ...proxyHeaders }).flat();
      reply.once('close', () => socket.destroy());
      const headers = [...added, ...endToEnd(asked)];
      const onward = request({ method: asked.method, path, headers, createConnection: () => socket });
      asked.pipe(onward.on('error', () => asked.resume()));
      const answer = await new Promise<IncomingMessage>((resolve, reject) => {
        onward.on('response', resolve).on('error', reject);
        onward.on('close', () => reject(new Error('It gave no answer.')));
      });
      reply.writeHead(answer.statusCode ?? 502, answer.statusMessage, endToEnd(answer, 'transfer-encoding'));
      reply.flushHeaders();
      pipeline(answer, reply, () => {});
    } catch (error) {
      if (reply.headersSent) return void reply.destroy();
      const [status, text] = explain(error as Error, target);
      reply.writeHead(status, text, { 'content-type': TEXT, 'content-length': text.length + 1 }).end(`${text}\n`);
    }
  }

  const server = createServer({ requireHostHeader: false }, (asked, reply) => {
    const client = clients.get(asked.socket);
    if (!client || ++client.unanswered > MAX_PIPELINED_REQUESTS) return void asked.socket.destroy();
    reply.once('close', () => client.unanswered--);
    void forward(asked, reply);
  });
  server.on('connect', tunnel);

  return (connection, userId) => {
    clients.set(connection, { userId, unanswered: 0 });
    server.emit('connection', connection);
  };
}

// Carries one request to an app and its answer back, as streams.
import {
  Agent,
  type ClientRequest,
  type ClientRequestArgs,
  type IncomingMessage,
  type ServerResponse,
  request as send,
} from 'node:http';
import type { Duplex } from 'node:stream';
import { splice } from '../../supervisor/duplex.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { RunningSandbox } from '../sandbox/running.ts';
import { headersForApp, headersForBrowser, type Passage } from './headers.ts';
import { connectLoopback } from './loopback.ts';

/** Below the 5 s after which Node.js and uvicorn close a connection themselves. */
const KEEP_IDLE_MS = 4000;
const MAX_IDLE_PER_PORT = 16;

/** Gives each request a new connection to one sandbox's app. They are streams of its link, not sockets. */
class FreshAgent extends Agent {
  constructor(private readonly running: RunningSandbox) {
    super({ keepAlive: true, maxFreeSockets: MAX_IDLE_PER_PORT });
  }

  override createConnection({ port }: ClientRequestArgs, done: (error: Error | null, stream: Duplex) => void) {
    connectLoopback(this.running, Number(port)).then(
      (connection) => done(null, Object.assign(connection, { allowHalfOpen: false })),
      done as (error: Error) => void,
    );
    return undefined;
  }

  override keepSocketAlive(_connection: Duplex): boolean {
    return false;
  }
}

/** Keeps connections open between requests. */
export class SandboxAgent extends FreshAgent {
  readonly fresh: Agent;
  private readonly idle = new WeakMap<Duplex, NodeJS.Timeout>();

  constructor(running: RunningSandbox) {
    super(running);
    this.fresh = new FreshAgent(running);
  }

  override keepSocketAlive(connection: Duplex): boolean {
    this.idle.set(connection, setTimeout(() => connection.destroy(), KEEP_IDLE_MS).unref());
    return true;
  }

  /** Node.js takes its listener off, marks the request, and calls `ref`, which only a socket has. */
  override reuseSocket(connection: Duplex, request: ClientRequest): void {
    clearTimeout(this.idle.get(connection));
    super.reuseSocket(Object.assign(connection, { ref() {} }), request);
  }
}

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  /** For a WebSocket: the browser's connection. */
  upgrade?: Duplex;
}

function switchProtocols(browser: Duplex, app: Duplex, answer: IncomingMessage, passage: Passage): void {
  const headers = { ...headersForBrowser(answer, passage), connection: 'Upgrade', upgrade: 'websocket' };
  const lines = Object.entries(headers).flatMap(([name, values]) =>
    [values].flat().map((one) => `${name}: ${one}\r\n`),
  );
  browser.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1');
  splice(browser, app);
}

/** Resolves once the app's answer has begun. Until then, the response is untouched. */
export function forward(exchange: Exchange, agent: SandboxAgent, passage: Passage, onBytes: (count: number) => void) {
  const { request, response, upgrade } = exchange;
  const { method, url: path } = request;
  const headers = {
    ...headersForApp(request, passage),
    ...(upgrade && { connection: 'Upgrade', upgrade: 'websocket' }),
  };
  const hasBody = !upgrade && !!(headers['transfer-encoding'] || Number(headers['content-length']));
  // The app may close a kept connection just as it is used again. Only a request that can be sent twice takes that risk.
  const isRepeatable = method === 'GET' && !hasBody;
  const meter = (chunk: Buffer) => onBytes(chunk.length);

  return new Promise<void>((resolve, reject) => {
    const outgoing = send({ agent: isRepeatable ? agent : agent.fresh, port: passage.port, method, path, headers });
    const abort = () => outgoing.destroy();
    const fail = (cause?: Error) => {
      const why = `The program on port ${passage.port} gave no HTTP answer.`;
      reject(cause instanceof SandtermError ? cause : new SandtermError('SANDBOX_UNAVAILABLE', why, { cause }));
    };
    let isAnswered = false;
    response.once('close', abort);
    outgoing.on('error', (error) => {
      const isWorthRetry = outgoing.reusedSocket && !isAnswered && !response.destroyed;
      response.off('close', abort);
      if (isWorthRetry) resolve(forward(exchange, agent, passage, onBytes));
      else fail(error);
    });
    outgoing.on('close', () => {
      // An app that answers early leaves the rest of an upload to be dropped.
      request.unpipe(outgoing).resume();
      if (!isAnswered) fail();
    });
    outgoing.on('upgrade', (answer, app, head) => {
      if (!upgrade) return app.destroy();
      isAnswered = true;
      app.unshift(head);
      switchProtocols(upgrade, app, answer, passage);
      for (const side of [upgrade, app]) side.on('data', meter);
      resolve();
    });
    outgoing.on('response', (answer) => {
      const { statusCode = 0 } = answer;
      if (statusCode < 200) return abort();
      isAnswered = true;
      try {
        response.writeHead(statusCode, headersForBrowser(answer, passage));
      } catch (error) {
        // Node.js need not send every header that it reads, and a throw here would end the server.
        return outgoing.destroy(error as Error);
      }
      // An event stream may say nothing for a long time.
      if (!answer.headers['content-length']) response.flushHeaders();
      answer.on('error', () => response.destroy()).pipe(response);
      answer.on('data', meter);
      resolve();
    });
    if (hasBody) request.on('data', meter).pipe(outgoing);
    else outgoing.end();
  });
}

// Passes one request to the Messages API under the organisation's key, and streams the reply back.
import { once } from 'node:events';
import http, {
  type ClientRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
} from 'node:http';
import https from 'node:https';
import type { Environment } from '../config/schema.ts';
import type { TokenCounts } from './ledger.ts';
import { Meter } from './meter.ts';
import { Refusal } from './refusal.ts';

/** The API's own limit. */
export const MAX_REQUEST_BYTES = 32 * 1024 * 1024;
const MAX_ERROR_BYTES = 64 * 1024;
/** The API gives a request that does not stream ten minutes. */
const SILENCE_TIMEOUT_MS = 11 * 60_000;

/** Whatever credential the client sent is not among these, and so goes no further. */
const REQUEST_HEADERS =
  /^(accept|content-(type|length|encoding)|user-agent|anthropic-(version|beta)|x-(app|stainless-.+|claude-code-.+))$/;
const REPLY_HEADERS = /^(content-type|request-id|retry-after(-ms)?|x-should-retry|anthropic-ratelimit-.+)$/;

const only = (names: RegExp, headers: IncomingHttpHeaders) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => names.test(name)));
const tooLarge = () => new Refusal(413, "The request is larger than 32 MiB, which is the gateway's limit.");

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  /** Ends it at once. Its reason is thrown. */
  signal: AbortSignal;
  onUsage(counts: TokenCounts): void;
}

export class Upstream {
  constructor(
    private readonly baseUrl: string,
    private readonly apiKey: string,
    _env: Environment,
  ) {}

  async forward(exchange: Exchange): Promise<void> {
    const { request, response, signal } = exchange;
    if (Number(request.headers['content-length']) > MAX_REQUEST_BYTES) throw tooLarge();
    const outgoing = (this.baseUrl.startsWith('https:') ? https : http).request(this.baseUrl + request.url, {
      method: 'POST',
      headers: { ...only(REQUEST_HEADERS, request.headers), 'accept-encoding': 'identity', 'x-api-key': this.apiKey },
      timeout: SILENCE_TIMEOUT_MS,
      signal,
    });
    outgoing.on('error', () => {}).on('timeout', () => outgoing.destroy(new Error('silent for 11 minutes')));
    sendBody(request, outgoing);
    try {
      const [reply] = (await once(outgoing, 'response')) as [IncomingMessage];
      await (reply.statusCode === 200 ? passReply(reply, exchange) : this.passError(reply, response));
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof Refusal) throw error;
      const { code, message } = error as NodeJS.ErrnoException;
      if (!response.destroyed) throw new Refusal(502, `The gateway's upstream failed: ${code ?? message}.`, 1);
    } finally {
      if (!outgoing.writableEnded) outgoing.destroy();
      // A client that is still sending would otherwise never read its answer.
      request.unpipe().resume();
    }
  }

  /** Some upstreams quote the key in an error, whole or in part. */
  private async passError(reply: IncomingMessage, response: ServerResponse): Promise<void> {
    let body = Buffer.alloc(0);
    for await (const bytes of reply) {
      body = Buffer.concat([body, bytes]);
      if (body.length > MAX_ERROR_BYTES) throw new Error(`status ${reply.statusCode}, with more than 64 KiB of text`);
    }
    if (reply.statusCode === 401) {
      throw new Refusal(502, "The upstream refused the organisation's API key. Ask an admin to replace it.");
    }
    response.writeHead(reply.statusCode ?? 502, only(REPLY_HEADERS, reply.headers));
    response.end(body.toString().replaceAll(this.apiKey, '[key]'));
  }
}

function sendBody(request: IncomingMessage, outgoing: ClientRequest): void {
  let length = 0;
  request.pipe(outgoing);
  request.on('data', (bytes: Buffer) => {
    length += bytes.length;
    if (length > MAX_REQUEST_BYTES) outgoing.destroy(tooLarge());
  });
  request.on('error', (error) => outgoing.writableEnded || outgoing.destroy(error));
}

/** A client that hangs up still pays: the reply is read on until its input has been counted. */
async function passReply(reply: IncomingMessage, { response, signal, onUsage }: Exchange): Promise<void> {
  const meter = new Meter(reply.headers['content-type']?.includes('text/event-stream') ?? false);
  response.on('close', () => meter.hasCounts && reply.destroy());
  response.writeHead(200, only(REPLY_HEADERS, reply.headers));
  try {
    for await (const bytes of reply) {
      meter.write(bytes);
      if (response.destroyed && meter.hasCounts) break;
      if (!response.destroyed && !response.write(bytes)) await drained(response, signal);
    }
  } finally {
    const counts = meter.finish();
    if (counts) onUsage(counts);
  }
  response.end();
}

function drained(response: ServerResponse, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      response.off('drain', done).off('close', done);
      signal.removeEventListener('abort', done);
      resolve();
    };
    response.on('drain', done).on('close', done);
    signal.addEventListener('abort', done);
  });
}

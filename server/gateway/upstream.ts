// Passes one request to the Messages API under the organisation's key, and streams the reply back.

import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { finished, type Readable, Transform } from 'node:stream';
import type { Dispatcher } from 'undici';
import { proxyDispatcher } from '../config/proxy-dispatcher.ts';
import type { Environment } from '../config/schema.ts';
import type { Holding, UserMemory } from '../memory/budget.ts';
import type { TokenCounts } from './ledger.ts';
import { Meter } from './meter.ts';
import { Refusal } from './refusal.ts';

/** The API's own limit. */
export const MAX_REQUEST_BYTES = 32 * 1024 * 1024;
/** The buffers of the streams that one request and its reply pass through. */
const EXCHANGE_BYTES = 256 * 1024;
const RETRY_FOR_MEMORY_SECONDS = 5;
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
  memory: UserMemory;
  onUsage(counts: TokenCounts): void;
}

export class Upstream {
  private dispatcher?: Promise<Dispatcher>;

  constructor(
    private readonly baseUrl: string,
    private readonly apiKey: string,
    private readonly hostEnv: Environment,
  ) {}

  async forward(exchange: Exchange): Promise<void> {
    const { request, response, signal, memory } = exchange;
    if (Number(request.headers['content-length']) > MAX_REQUEST_BYTES) throw tooLarge();
    const { origin, pathname, search } = new URL(this.baseUrl + request.url);
    if (!memory.hasRoom()) throw new Refusal(429, memory.refusal().message, RETRY_FOR_MEMORY_SECONDS);
    const holding = memory.hold();
    holding.set(EXCHANGE_BYTES);
    try {
      this.dispatcher ??= proxyDispatcher(this.hostEnv);
      const dispatcher = await this.dispatcher;
      const reply = await dispatcher.request({
        origin,
        path: pathname + search,
        method: 'POST',
        headers: { ...only(REQUEST_HEADERS, request.headers), 'accept-encoding': 'identity', 'x-api-key': this.apiKey },
        body: limitedBody(request),
        headersTimeout: SILENCE_TIMEOUT_MS,
        bodyTimeout: SILENCE_TIMEOUT_MS,
        signal,
      });
      await (reply.statusCode === 200 ? passReply(reply, exchange, holding) : this.passError(reply, response));
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof Refusal) throw error;
      if (!response.destroyed) throw new Refusal(502, `The gateway's upstream failed: ${reasonOf(error)}.`, 1);
    } finally {
      holding.set(0);
      // A client that is still sending would otherwise never read its answer.
      request.unpipe().resume();
    }
  }

  /** Some upstreams quote the key in an error, whole or in part. */
  private async passError(reply: Dispatcher.ResponseData, response: ServerResponse): Promise<void> {
    let body = Buffer.alloc(0);
    for await (const bytes of reply.body) {
      body = Buffer.concat([body, bytes]);
      if (body.length > MAX_ERROR_BYTES) throw new Error(`status ${reply.statusCode}, with more than 64 KiB of text`);
    }
    if (reply.statusCode === 401) {
      throw new Refusal(502, "The upstream refused the organisation's API key. Ask an admin to replace it.");
    }
    response.writeHead(reply.statusCode, only(REPLY_HEADERS, reply.headers));
    response.end(body.toString().replaceAll(this.apiKey, '[key]'));
  }
}

/** undici's own codes say less than its messages. */
function reasonOf(error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException;
  return code && !code.startsWith('UND_') ? code : message;
}

function limitedBody(request: IncomingMessage): Readable {
  let length = 0;
  const body = new Transform({
    transform(bytes: Buffer, _encoding, done) {
      length += bytes.length;
      done(length > MAX_REQUEST_BYTES ? tooLarge() : null, bytes);
    },
  });
  finished(request, (error) => error && !body.writableEnded && body.destroy(error));
  // Its error comes back as that of the request to the upstream.
  return request.pipe(body).on('error', () => {});
}

/** A client that hangs up still pays: the reply is read on until its input has been counted. */
async function passReply(
  reply: Dispatcher.ResponseData,
  { response, signal, onUsage }: Exchange,
  holding: Holding,
): Promise<void> {
  const meter = new Meter(reply.headers['content-type']?.includes('text/event-stream') ?? false);
  response.on('close', () => meter.hasCounts && reply.body.destroy());
  response.writeHead(200, only(REPLY_HEADERS, reply.headers));
  try {
    for await (const bytes of reply.body) {
      meter.write(bytes);
      holding.set(EXCHANGE_BYTES + meter.heldChars);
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

// The gateway's own errors, in the form of the Messages API, so that its clients show them.
import type { ServerResponse } from 'node:http';

const ERROR_TYPES = {
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  500: 'api_error',
  502: 'api_error',
} as const;

export class Refusal extends Error {
  constructor(
    readonly status: keyof typeof ERROR_TYPES,
    message: string,
    /** Without it, the client is told not to retry: Claude Code would go on for three minutes. */
    private readonly retryAfterSeconds?: number,
  ) {
    super(message);
  }

  /** A reply that has begun can only be cut off. */
  send(response: ServerResponse): void {
    if (response.headersSent) return void response.destroy();
    const retry = this.retryAfterSeconds
      ? { 'retry-after': `${this.retryAfterSeconds}` }
      : { 'x-should-retry': 'false' };
    response
      .writeHead(this.status, { 'content-type': 'application/json', ...retry })
      .end(JSON.stringify({ type: 'error', error: { type: ERROR_TYPES[this.status], message: this.message } }));
  }
}

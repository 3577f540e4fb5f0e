// The server's HTTP API, and addresses for its sockets.
import { USER_HEADER } from '../../server/protocol/constants.ts';
import { SandtermError } from '../../server/protocol/errors.ts';

export interface ApiOptions {
  /** The server's address, with its sub-path if it has one. */
  url: string;
  /** A pairing key, user token or share token. Without one, the cookie of the server's own page is used. */
  token?: string;
  /** The `id` that `api/me` gave. With it, requests are refused once the cookie is another user's. */
  userId?: string;
}
export type Query = Record<string, string | number | boolean | undefined>;

/** A link that drops packets would otherwise hold a reconnection for minutes. */
const TICKET_TIMEOUT_MS = 10_000;

export class Api {
  private readonly base: URL;
  private readonly token?: string;
  private readonly userId?: string;

  constructor({ url, token, userId }: ApiOptions) {
    this.base = new URL(url.endsWith('/') ? url : `${url}/`);
    this.token = token;
    this.userId = userId;
  }

  /** The full address of a path such as `api/me`. */
  url(path: string, query: Query = {}): string {
    const url = new URL(path.replace(/^\/+/, ''), this.base);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    return url.href;
  }

  /** What a request made by other means, such as an upload, must carry. */
  headers(): Record<string, string> {
    const { token, userId } = this;
    return { ...(token && { authorization: `Bearer ${token}` }), ...(userId && { [USER_HEADER]: userId }) };
  }

  /** Sends and returns JSON. Fails with the server's `code` and `message`, or with the code `UNREACHABLE`. */
  async request<Reply = void>(
    method: string,
    path: string,
    { body, query, signal }: { body?: unknown; query?: Query; signal?: AbortSignal } = {},
  ): Promise<Reply> {
    const headers = { ...this.headers(), ...(body !== undefined && { 'content-type': 'application/json' }) };
    const init = { method, headers, signal, body: JSON.stringify(body), cache: 'no-store' } as const;
    const send = () => fetch(this.url(path, query), init);
    // Chromium on Linux drops requests whenever a container starts on its machine, as the user's own sandbox may.
    const response = await (method === 'GET' ? send().catch(send) : send()).catch((cause) => {
      if (cause.name === 'AbortError') throw cause;
      throw new SandtermError('UNREACHABLE', 'The server cannot be reached.', { cause });
    });
    if (response.status === 204) return undefined as Reply;
    const reply = (await response.json().catch(() => undefined)) as { code?: unknown; message: string } | undefined;
    if (response.ok && reply !== undefined) return reply as Reply;
    if (typeof reply?.code === 'string') throw new SandtermError<string>(reply.code, reply.message);
    throw new SandtermError('UNREACHABLE', `The server cannot be reached: the answer was HTTP ${response.status}.`);
  }

  /** An address that opens one socket, such as `ws` or `chat`, with a fresh ticket. */
  async socketUrl(path: string, query: Query = {}): Promise<string> {
    const signal = AbortSignal.timeout(TICKET_TIMEOUT_MS);
    const { ticket } = await this.request<{ ticket: string }>('POST', 'api/tickets', { signal });
    return this.url(path, { ...query, token: ticket }).replace(/^http/, 'ws');
  }
}

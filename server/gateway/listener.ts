// The gateway's own HTTP listener. It checks the path, the token, the budget and the rate, in that order.

import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import type { DataFolder } from '../data-folder.ts';
import type { MemoryBudget } from '../memory/budget.ts';
import { SandtermError } from '../protocol/errors.ts';
import { OpenCounts } from '../rates.ts';
import { Allowance } from './allowance.ts';
import { Ledger, type TokenCounts } from './ledger.ts';
import { Refusal } from './refusal.ts';
import type { GatewayTokens } from './tokens.ts';
import type { Upstream } from './upstream.ts';

/** Matched against the request's raw target, so no spelling of another path or host gets through. */
const MESSAGES_PATHS = /^\/v1\/messages(\/count_tokens)?(\?beta=true)?$/;
/** `sandterm user remove` revokes through the database, so open requests are checked this often. */
const REVOCATION_CHECK_MS = 500;
/** Longer than clients keep an idle connection, so that they are the ones to close it. */
const KEEP_ALIVE_MS = 120_000;
export const MAX_CONNECTIONS_PER_SANDBOX = 256;

const unauthorized = () =>
  new Refusal(401, 'The gateway token is wrong or was revoked. A new terminal or chat gets your current one.');

export class Listener {
  private readonly server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS });
  private readonly ledger: Ledger;
  private readonly allowance = new Allowance();
  private readonly open = new Map<AbortController, Promise<void>>();
  private readonly connectionsFrom = new OpenCounts();

  constructor(
    private readonly folder: DataFolder,
    private readonly tokens: GatewayTokens,
    private readonly upstream: Upstream,
    private readonly memory: MemoryBudget,
    private readonly isOpenTo = (_userId: string) => true,
  ) {
    this.ledger = new Ledger(folder.store);
    this.server.on('connection', (socket) => this.admit(socket));
    this.server.on('request', (request, response) => {
      const ending = new AbortController();
      const served = this.serve(request, response, ending).catch((error) => this.refusalFor(error).send(response));
      this.open.set(ending, served);
      void served.then(() => this.open.delete(ending));
    });
  }

  /** Resolves with the address at which this machine reaches it. */
  async listen(): Promise<{ host: string; port: number }> {
    const { host, port } = this.folder.config.gateway;
    await once(this.server.listen(port, host), 'listening').catch((cause: NodeJS.ErrnoException) => {
      const fix = cause.code === 'EADDRINUSE' ? 'the port is in use. Choose another with gateway.port' : cause.message;
      throw new SandtermError('INVALID_CONFIG', `The gateway cannot listen on ${host}:${port}: ${fix}.`, { cause });
    });
    const bound = this.server.address() as AddressInfo;
    return { host: ['0.0.0.0', '::'].includes(bound.address) ? '127.0.0.1' : bound.address, port: bound.port };
  }

  /** Resolves once the store has been given the usage of the requests that it cut off. */
  async close(): Promise<void> {
    this.server.close();
    for (const ending of this.open.keys()) ending.abort(new Refusal(502, 'The server is shutting down.', 5));
    await Promise.all(this.open.values());
    this.server.closeAllConnections();
  }

  private admit(socket: Socket): void {
    const address = socket.remoteAddress ?? '';
    // Sandboxes' links connect from this machine, and each keeps to the limit for its own sandbox.
    if (address === socket.localAddress) return;
    const release = this.connectionsFrom.take(address, MAX_CONNECTIONS_PER_SANDBOX);
    if (release) socket.once('close', release);
    else socket.destroy();
  }

  private async serve(request: IncomingMessage, response: ServerResponse, ending: AbortController): Promise<void> {
    if (request.method !== 'POST' || !MESSAGES_PATHS.test(request.url ?? '')) {
      throw new Refusal(404, 'The gateway forwards only POST /v1/messages and POST /v1/messages/count_tokens.');
    }
    const { authorization = '', 'x-api-key': apiKeyHeader = '' } = request.headers;
    const token = /^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? String(apiKeyHeader);
    await this.folder.store.refresh();
    const userId = this.tokens.holderOf(token);
    if (!userId) throw unauthorized();
    if (!this.isOpenTo(userId))
      throw new Refusal(403, 'Your template has no network, which rules out the gateway too.');
    await this.checkBudget(userId);
    if (request.socket.destroyed) return;
    ending.signal.throwIfAborted();

    const user = this.folder.users.byId(userId);
    const onUsage = (counts: TokenCounts) => void this.record(user, counts);
    const memory = this.memory.of(userId);
    const watch = setInterval(() => this.tokens.holderOf(token) || ending.abort(unauthorized()), REVOCATION_CHECK_MS);
    await this.allowance
      .spendOn(userId, () => this.upstream.forward({ request, response, signal: ending.signal, memory, onUsage }))
      .finally(() => clearInterval(watch));
  }

  private async checkBudget(userId: string): Promise<void> {
    const { dailyTokens } = this.folder.config.gateway;
    if (!dailyTokens || (await this.ledger.countedToday(userId)) < dailyTokens) return;
    const budget = dailyTokens.toLocaleString('en');
    throw new Refusal(429, `You have used your daily budget of ${budget} tokens. It starts again at midnight UTC.`);
  }

  /** A restart forgets what the disk has not taken, and then only the log has it. */
  private async record(user: { id: string; name: string }, counts: TokenCounts): Promise<void> {
    if (await this.ledger.record(user, counts)) return;
    this.folder.log.warn({ userId: user.id, ...counts }, "could not save the gateway's usage yet");
  }

  private refusalFor(err: unknown): Refusal {
    if (err instanceof Refusal && err.status < 500) return err;
    this.folder.log.warn({ err }, 'a gateway request failed');
    return err instanceof Refusal
      ? err
      : new Refusal(500, 'The gateway hit an unexpected error; the log has the cause.');
  }
}

// Serves the host names of previews: trades a link for a cookie, checks each request, and counts what is open.
import { guestsOf } from '../auth/credentials.ts';
import { mayReach, requireReach } from '../auth/reach.ts';
import type { Site } from '../auth/site.ts';
import type { DataFolder } from '../data-folder.ts';
import { SandtermError, userError } from '../protocol/errors.ts';
import type { RunningSandbox } from '../sandbox/running.ts';
import type { Sandboxes } from '../sandbox/sandboxes.ts';
import { heldSecrets, PASS_COOKIE, passCookie } from './cookie.ts';
import { type Exchange, forward, SandboxAgent } from './forward.ts';
import { checkRequest } from './guards.ts';
import { connectLoopback } from './loopback.ts';
import { type Address, PreviewNames } from './names.ts';
import { OWN_PATH, sendNotice } from './notice.ts';
import { type Pass, Passes } from './passes.ts';
import { Ports } from './ports.ts';

/** Requests and WebSockets at once, for each user, and again for all their guests. HTTP/2 sends 250 from one page. */
const MAX_OPEN_PER_ACCOUNT = 512;
const VISIT_LIFETIME_MS = 30 * 86_400_000;
const OPEN_PATH = `${OWN_PATH}open`;

const accountOf = ({ kind, userId }: Pass) => (kind === 'share' ? guestsOf(userId) : userId);

export class Previews {
  readonly names: PreviewNames;
  readonly passes: Passes;
  readonly ports: Ports;
  /** In both directions, since the server started. */
  bytesCarried = 0;
  private readonly open = new Map<Exchange, Pass>();
  private readonly agents = new WeakMap<RunningSandbox, SandboxAgent>();
  private readonly ownCookies: string[];

  constructor(
    private readonly folder: DataFolder,
    private readonly sandboxes: Sandboxes,
    private readonly site: Site,
  ) {
    const { instanceId } = folder.saved;
    this.names = new PreviewNames(folder.config, instanceId);
    this.passes = new Passes(folder.store);
    this.ports = new Ports(sandboxes);
    this.ownCookies = [PASS_COOKIE, `sandterm-${instanceId}`];
  }

  get openCount(): number {
    return this.open.size;
  }

  linkTo(wildcard: string, pass: Pass & { secret: string }, path = '/'): string {
    const query = new URLSearchParams({ token: pass.secret, ...(path !== '/' && { path }) });
    return `${wildcard.replace('*', this.names.labelOf(pass))}${OPEN_PATH}?${query}`;
  }

  /** Never rejects. `onAdmitted` is called if the request has a pass. */
  async serve(exchange: Exchange, address: Address, onAdmitted: () => void): Promise<void> {
    const { request, response } = exchange;
    // A pipelined request waits for its turn: until then, nothing would tell that its connection has closed.
    if (!response.socket) await new Promise((resolve) => response.once('socket', resolve));
    // A Content-Security-Policy cannot name an IPv6 address.
    const pages = [...this.site.ownOrigins({ localPort: request.socket.localPort }), ...this.site.foreignOrigins];
    const framers = pages.filter((origin) => !origin.includes('['));
    try {
      checkRequest(request, address);
      if (request.url?.startsWith(`${OPEN_PATH}?`)) return await this.enter(exchange, address);
      const [held] = await this.heldPasses(exchange, address);
      if (request.socket.destroyed) return;
      if (!held) {
        const how = 'Open it from Sandterm. A link to it may also have expired, or been revoked.';
        throw new SandtermError('UNAUTHORIZED', `This preview is private. ${how}`);
      }
      this.admit(exchange, held.pass);
      onAdmitted();
      await this.carry(exchange, held.pass, { origin: address.origin, isFramed: held.isFramed, framers });
    } catch (err) {
      if (!(err instanceof SandtermError)) this.folder.log.error({ err }, 'a request for a preview failed');
      if (response.headersSent) response.destroy();
      else sendNotice(response, userError(err), framers);
    }
  }

  /** Cuts off whoever has lost their pass, or the right to use ports. */
  async closeRevoked(): Promise<void> {
    const open = [...this.open];
    const current = await this.passes.currentAmong([...new Set(open.map(([, { id }]) => id))]);
    for (const [{ request }, { id, userId }] of open) {
      if (!current.has(id) || !mayReach(this.folder.config, userId, 'ports')) request.socket.destroy();
    }
  }

  closeAll(): void {
    for (const { request } of this.open.keys()) request.socket.destroy();
  }

  private async passFor(secret: string, { label }: Address): Promise<Pass | undefined> {
    const pass = await this.passes.find(secret);
    return pass && this.names.labelOf(pass) === label ? pass : undefined;
  }

  private async heldPasses({ request }: Exchange, address: Address) {
    const held: { pass: Pass; isFramed: boolean }[] = [];
    for (const { secret, isFramed } of heldSecrets(request, address)) {
      const pass = await this.passFor(secret, address);
      if (pass && pass.kind !== 'link') held.push({ pass, isFramed });
    }
    return held;
  }

  /** The answer is a redirect, so the secret is in no address or Referer that the app can see. */
  private async enter(exchange: Exchange, address: Address): Promise<void> {
    const { request, response } = exchange;
    const query = new URL(request.url ?? '', address.origin).searchParams;
    const secret = query.get('token') ?? '';
    const isFramed =
      request.headers['sec-fetch-dest'] === 'iframe' && request.headers['sec-fetch-site'] === 'cross-site';
    const found = await this.passFor(secret, address);
    const held = (await this.heldPasses(exchange, address)).find((each) => each.isFramed === isFramed)?.pass;
    const pass = found?.kind === 'link' ? await this.passes.revoke(found) : found;
    const isInside = held?.kind === 'visit' && (!pass || pass.kind === 'share' || pass.parentId === held.parentId);
    if (pass && pass.kind !== 'visit' && !isInside) {
      const { secret: kept, expiresAt } = await this.trade(pass, secret);
      response.setHeader('set-cookie', passCookie(address, { secret: kept, isFramed }, expiresAt));
    } else if (!held) {
      throw new SandtermError('UNAUTHORIZED', 'This link no longer works. It was used, has expired, or was revoked.');
    }
    const location = URL.parse(`${address.origin}/${(query.get('path') ?? '').slice(1)}`)?.href ?? '/';
    response.writeHead(302, { location, 'cache-control': 'no-store', 'referrer-policy': 'no-referrer' }).end();
  }

  private async trade(pass: Pass, secret: string): Promise<{ secret: string; expiresAt: number }> {
    const { id, userId, port, kind, label, parentId, expiresAt } = pass;
    if (kind === 'link') return this.passes.issue({ userId, port, kind: 'visit', label, parentId }, VISIT_LIFETIME_MS);
    this.folder.audit.record({ userId, name: `guest (${label})` }, 'preview.visit', { port, share: id });
    return { secret, expiresAt };
  }

  private admit(exchange: Exchange, pass: Pass): void {
    requireReach(this.folder.config, pass.userId, 'ports');
    const isCrowded = this.open.size >= MAX_OPEN_PER_ACCOUNT;
    const same = isCrowded ? [...this.open.values()].filter((other) => accountOf(other) === accountOf(pass)) : [];
    if (same.length >= MAX_OPEN_PER_ACCOUNT) {
      const message = `Previews have ${MAX_OPEN_PER_ACCOUNT} requests open, which is the limit. Close some tabs.`;
      throw new SandtermError('LIMIT_REACHED', message);
    }
    this.open.set(exchange, pass);
    exchange.response.once('close', () => this.open.delete(exchange));
  }

  private async carry(exchange: Exchange, pass: Pass, view: { origin: string; isFramed: boolean; framers: string[] }) {
    const { request, response } = exchange;
    const { port } = pass;
    const { running, activity } = this.sandboxes.of(pass.userId);
    if (!running)
      throw new SandtermError('SANDBOX_STOPPED', `Nothing is listening on port ${port}. The sandbox is stopped.`);
    if (request.url?.startsWith(OWN_PATH)) {
      (await connectLoopback(running, port)).destroy();
      return void response.writeHead(204, { 'cache-control': 'no-store' }).end();
    }
    const agent = this.agents.get(running) ?? new SandboxAgent(running);
    this.agents.set(running, agent);
    const noteTraffic = (bytes: number) => {
      this.bytesCarried += bytes;
      activity.lastActiveAt = Date.now();
    };
    const identityHeader = this.folder.config.auth.header?.name;
    await forward(exchange, agent, { ...view, port, ownCookies: this.ownCookies, identityHeader }, noteTraffic);
    // A page that only polls must not hold off `inputTimeout`.
    if (request.headers['sec-fetch-user']) activity.noteInput();
    noteTraffic(0);
  }
}

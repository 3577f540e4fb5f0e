// One user's traffic to the app in their sandbox: by preview, by tunnel, and from there out through the proxy.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type IncomingMessage, type RequestOptions, request } from 'node:http';
import type { Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { streamOf } from '../../server/remote/socket-stream.ts';
import { until } from './machine.ts';
import type { Host } from './outside.ts';
import type { User } from './user.ts';

const APP_PORT = 8000;
export const APP_COMMAND = ['node', '-e', readFileSync(new URL('app.cjs', import.meta.url), 'utf8'), `${APP_PORT}`];
export const WAYS = ['preview', 'tunnel', 'proxy', 'refusal'] as const;
type Way = (typeof WAYS)[number];

const BODY_BYTES = 64 * 1024;
const PAUSE_MS = 15_000;
const RETRY_MS = 2000;
const PATIENCE_MS = 60_000;

async function ask(options: RequestOptions, body?: string) {
  const asking = request({ method: body ? 'POST' : 'GET', signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  const [response] = (await once(asking.on('error', () => {}).end(body), 'response')) as [IncomingMessage];
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

export class Visitor {
  readonly answered: Record<Way, number> = { preview: 0, tunnel: 0, proxy: 0, refusal: 0 };
  /** Whole answers that came from another sandbox, or with other bytes than were sent. No fault excuses one. */
  readonly wrong: string[] = [];
  /** Exchanges that failed while nothing was being done to this user. */
  readonly lost: string[] = [];
  cutByFaults = 0;
  private isUnderFault = true;
  private faults = 0;
  private lastError = '';
  private appId?: string;
  private preview?: { host: string; cookie?: string };
  private readonly stopping = new AbortController();
  private running?: Promise<void>;

  /** `hosts` is for a user behind the allow-list. Each has a barred host of their own. */
  constructor(
    readonly user: User,
    private readonly hosts?: { allowed: Host; barred: Host },
  ) {}

  start(): void {
    const { signal } = this.stopping;
    this.running = (async () => {
      while (await sleep(PAUSE_MS * 2 * this.user.random(), true, { signal }).catch(() => false)) await this.visit();
    })();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }

  /** From now until `recover`, an exchange may fail. */
  expectFault(): void {
    this.isUnderFault = true;
    this.faults++;
  }

  /** Starts the app if it has ended, and waits until every way works. Returns what is wrong if they never do. */
  async recover(): Promise<string[]> {
    const works = async () =>
      (await this.runApp().then(() => this.visit())) || sleep(RETRY_MS * this.user.random(), false);
    this.isUnderFault = !(await until(works));
    return this.isUnderFault ? [`${this.user.id}: ${this.lastError}`] : [];
  }

  /** What this user can reach or see of another's, or has reached against the rules. */
  async auditBounds(other: Visitor): Promise<string[]> {
    const headers = { host: other.preview?.host, cookie: this.preview?.cookie };
    const { status } = await ask({ ...this.serverAddress, headers });
    // Refusals from one address are soon rate-limited.
    const found = status === 401 || status === 429 ? [] : [`another user's preview answered ${status}`];
    if (!this.hosts) return found;
    const { barred } = this.hosts;
    const { refused } = (await this.user.api('GET /api/egress')).body;
    const listed = refused.map(({ host, port }) => `${host}:${port}`).join(' ');
    if (listed !== barred.address) found.push(`refused ${barred.address}, but the list has "${listed}"`);
    if (barred.connections > 0) found.push(`${barred.address} was reached`);
    return found;
  }

  private get serverAddress() {
    return { host: '127.0.0.1', port: this.user.server.port, agent: false };
  }

  private async runApp(): Promise<void> {
    if (this.appId) {
      const state = (await this.user.api(`GET /api/terminals/${this.appId}`))?.body.state;
      if (state === 'exited') await this.user.api(`POST /api/terminals/${this.appId}/restart`);
      return;
    }
    await this.user.api('PUT /api/files/content?path=owner', this.user.id);
    const socket = this.user.openTerminal({ profile: 'app', client: 'app' });
    socket.on('message', (data, isBinary) => {
      this.appId ??= isBinary ? undefined : JSON.parse(`${data}`).terminalId;
      if (this.appId) socket.close();
    });
    await new Promise((closed) => socket.on('close', closed));
  }

  /** Tries each way once, and returns whether all worked. */
  private async visit(): Promise<boolean> {
    const [wasUnderFault, faults] = [this.isUnderFault, this.faults];
    for (const way of this.hosts ? WAYS : WAYS.slice(0, 2)) {
      try {
        await this.exchange(way);
      } catch (error) {
        this.lastError = `${way}: ${error.message}`;
        if (wasUnderFault || faults !== this.faults) this.cutByFaults += Number(faults > 0);
        else this.lost.push(`${new Date().toISOString()} ${this.user.id} ${this.lastError}`);
        return false;
      }
    }
    return true;
  }

  private async exchange(way: Way): Promise<void> {
    const sent = randomBytes(BODY_BYTES / 2).toString('hex');
    const { allowed, barred } = this.hosts ?? {};
    const path = `/${{ proxy: allowed, refusal: barred }[way]?.address ?? ''}`;
    const { status, body } = await ask(
      { ...(await (way === 'tunnel' ? this.byTunnel() : this.byPreview())), path },
      sent,
    );
    if (status !== 200) throw new Error(`${status} ${/<main>.*/.exec(body)?.[0] ?? body}`.slice(0, 200));
    const [owner, reply] = body.split('\n');
    // The proxy's own failures come as their status.
    if (/^5\d\d$/.test(reply)) throw new Error(`the proxy answered ${reply}`);
    if (owner !== JSON.stringify(this.user.id))
      this.wrong.push(`${way}: ${this.user.id} reached ${owner.slice(0, 40)}`);
    else if (reply !== (way === 'refusal' ? '403' : sent))
      this.wrong.push(`${way}: other bytes, ${reply?.slice(0, 40)}`);
    else this.answered[way]++;
  }

  private async byTunnel(): Promise<RequestOptions> {
    const { server, token } = this.user;
    const socket = new WebSocket(`ws://127.0.0.1:${server.port}/tunnel?token=${token}&port=${APP_PORT}`);
    const stream = streamOf(socket.on('error', () => {}));
    await once(socket, 'open');
    return { createConnection: () => stream as Socket };
  }

  /** One visit's cookie must last through every fault. */
  private async byPreview(): Promise<RequestOptions> {
    if (!this.preview?.cookie) {
      const { host, pathname, search } = new URL(
        (await this.user.api('POST /api/previews', { port: APP_PORT })).body.url,
      );
      const { headers } = await ask({ ...this.serverAddress, path: pathname + search, headers: { host } });
      this.preview = { host, cookie: headers['set-cookie']?.map((each) => each.split(';')[0]).join('; ') };
    }
    return { ...this.serverAddress, headers: this.preview };
  }
}

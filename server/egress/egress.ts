// `sandbox.network: allowlist`. A sandbox has no route out; its supervisor brings connections here, to be judged.
import { EventEmitter } from 'node:events';
import { formatRule, type Rule, type Target } from '../config/egress.ts';
import type { Config, DriverName, SandboxSettings } from '../config/schema.ts';
import { allSandboxSettings } from '../config/templates.ts';
import type { DataFolder } from '../data-folder.ts';
import type { AdminEgress, EgressInfo } from '../protocol/egress.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { RunningSandbox } from '../sandbox/running.ts';
import type { ExistingSandbox } from '../sandbox/sandbox.ts';
import type { LoopbackService } from '../sandbox/supervisor/ports.ts';
import type { Templates } from '../templates/templates.ts';
import { isThisMachine } from './addresses.ts';
import { Clients, PORT_IN_SANDBOX } from './clients.ts';
import { companyProxies } from './company-proxy.ts';
import { check, dial, type Route } from './dial.ts';
import { Grants } from './grants.ts';
import { engineAddresses, ownAddresses } from './own-services.ts';
import { judge, type Policy, Refused } from './policy.ts';
import { createProxy } from './proxy.ts';
import { Refusals } from './refusals.ts';
import { Traffic } from './traffic.ts';

export const MAX_CONNECTIONS_PER_SANDBOX = 256;
/** The newest, over all users. */
const MAX_REFUSALS_FOR_ADMINS = 500;

interface Connection extends Route {
  userId: string;
  target: Target;
}

const hasAllowList = ({ network }: SandboxSettings) => network === 'allowlist';
const spell = (rules: Rule[]) => [...new Set(rules.map(formatRule))];

function checkDriver({ sandbox }: Config, driver: DriverName): void {
  if (sandbox.network !== 'allowlist' || driver !== 'local') return;
  const problem = 'sandbox.network is allowlist, which the local sandbox cannot enforce. Use --sandbox docker.';
  throw new SandtermError('INVALID_CONFIG', problem);
}

export class Egress {
  /** With no user, everyone's rules and refusals may differ. */
  readonly changes = new EventEmitter<{ change: [userId?: string] }>();
  readonly grants: Grants;
  readonly traffic: Traffic;
  readonly service: LoopbackService;
  /** Sandterm's listeners add theirs. */
  readonly ownPorts: number[] = [];
  /** Counts the changes to what `describeAll` gives. */
  revision = 0;
  private readonly refusals = new Refusals();
  private readonly clients: Clients;
  private readonly connections = new Set<Connection>();
  private surroundings?: { proxies: ReturnType<typeof companyProxies>; closed: Rule[] };

  constructor(
    private readonly folder: DataFolder,
    private readonly driver: DriverName,
    private readonly templates: Templates,
  ) {
    checkDriver(folder.config, driver);
    folder.reloader.vet((next) => checkDriver(next, driver));
    folder.reloader.onChange(() => this.applyRules());
    // A bad HTTPS_PROXY should stop the start, not the first download.
    if (this.isInUse) this.survey();
    this.grants = new Grants(folder.store, folder.users);
    this.traffic = new Traffic(folder);
    this.clients = new Clients(folder.log);
    this.service = {
      port: PORT_IN_SANDBOX,
      maxConnections: MAX_CONNECTIONS_PER_SANDBOX,
      isOffered: (userId) => this.isOnFor(userId),
      serve: createProxy((...request) => this.open(...request)),
    };
  }

  /** By the default settings, or by any template. */
  get isInUse(): boolean {
    return allSandboxSettings(this.folder.config).some(hasAllowList);
  }

  get openConnections(): number {
    return this.connections.size;
  }

  isOnFor(userId: string): boolean {
    return hasAllowList(this.templates.settingsFor(userId));
  }

  envFor({ settings, running }: ExistingSandbox): Record<string, string> {
    return hasAllowList(settings) ? this.clients.envFor(running) : {};
  }

  /** For a sandbox that is starting. Never rejects. */
  async prepare(sandbox: RunningSandbox): Promise<void> {
    if (hasAllowList(sandbox.settings)) await this.clients.prepare(sandbox);
  }

  describe(userId: string): EgressInfo {
    const rules = [...this.templates.settingsFor(userId).egress.allow, ...this.grants.of(userId)];
    return { allow: spell(rules), refused: this.refusals.of(userId) };
  }

  describeAll(): AdminEgress {
    const { config, users } = this.folder;
    const refused = users
      .list()
      .flatMap(({ id, name }) => this.refusals.of(id).map((each) => Object.assign(each, { userId: id, name })))
      .sort((a, b) => b.lastAt - a.lastAt);
    return {
      configured: spell(config.sandbox.egress.allow),
      templates: Object.entries(config.templates).flatMap(([name, { egress }]) =>
        egress?.allow ? { name, allow: spell(egress.allow) } : [],
      ),
      rules: this.grants.list(),
      refused: refused.slice(0, MAX_REFUSALS_FOR_ADMINS),
    };
  }

  /** After any change of rules: closes what they no longer allow, and forgets the refusals that they now do. */
  applyRules(): void {
    for (const { userId, target, address, socket } of this.connections) {
      if (judge(this.policyOf(userId), target, address)) socket.destroy();
    }
    this.refusals.drop((userId, { target, address }) => !judge(this.policyOf(userId), target, address));
    this.revision++;
    this.changes.emit('change');
  }

  close(): void {
    for (const connection of this.connections) this.finish(connection);
    this.traffic.writeAudit();
  }

  private survey() {
    const { config } = this.folder;
    if (this.surroundings) return this.surroundings;
    const proxies = companyProxies(config.hostEnv);
    // A tunnel to the company's proxy would lead anywhere.
    this.surroundings = { proxies, closed: [...engineAddresses(config, this.driver), ...proxies.addresses] };
    return this.surroundings;
  }

  private policyOf(userId: string): Policy {
    const settings = this.templates.settingsFor(userId);
    const [isOn, { allow, deny }] = [hasAllowList(settings), settings.egress];
    const [{ closed }, addresses] = [this.survey(), ownAddresses()];
    return {
      configured: isOn ? allow : [],
      granted: isOn ? this.grants.of(userId) : [],
      denied: [...deny, ...closed],
      ownAddresses: addresses,
      ownPorts: [
        ...this.ownPorts,
        ...closed.flatMap(({ host, port }) => (isThisMachine(host, addresses) && port) || []),
      ],
    };
  }

  private async open(userId: string, target: Target, isPlainHttp: boolean, signal: AbortSignal): Promise<Route> {
    let route: Route | undefined;
    try {
      const proxy = this.survey().proxies.choose(target, isPlainHttp);
      route = await dial({ userId, target, policy: this.policyOf(userId), proxy, isPlainHttp, signal });
      // Its rule may have been taken back meanwhile.
      check(this.policyOf(userId), target, route.address);
    } catch (error) {
      route?.socket.destroy();
      if (error instanceof Refused) this.noteRefusal(userId, error);
      throw error;
    }
    const connection = { ...route, userId, target };
    this.connections.add(connection);
    route.socket.once('close', () => this.finish(connection));
    return route;
  }

  private finish(connection: Connection): void {
    if (!this.connections.delete(connection)) return;
    const { userId, target, socket } = connection;
    this.traffic.note(userId, target, {
      connections: 1,
      sentBytes: socket.bytesWritten,
      receivedBytes: socket.bytesRead,
    });
    socket.destroy();
  }

  private noteRefusal(userId: string, refused: Refused): void {
    this.refusals.note(userId, refused);
    this.traffic.note(userId, refused.target, { refusals: 1 });
    this.revision++;
    this.changes.emit('change', userId);
  }
}

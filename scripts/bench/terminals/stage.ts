// The four servers, each a process of its own, and their containers. The rivals use those of `socket`.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { docker, missingEngine, missingProgram, removeSandboxes } from '../../../test/support/needs.ts';
import { TestServer } from '../../../test/support/server.ts';
import { Client, PS1, SCROLLBACK } from './client.ts';
import { slowLink } from './link.ts';
import { type Contender, SIZE } from './protocols.ts';
import { SHELL, shellQueryFor, startRival, ttydOn } from './rival.ts';

export const NEIGHBOUR = 'neighbour';
const ROOM = 2000;

export const LINKS = ['socket', 'pipe'] as const;
type Link = (typeof LINKS)[number];

/** `exec` matters only to the plain protocol. */
function sandterm(link: Link, exec: string): TestServer {
  const server = new TestServer({
    sandbox: { driver: 'docker', docker: { exec }, network: 'none', pids: ROOM },
    profiles: { shell: { command: SHELL, env: { PS1 } } },
    terminals: { scrollback: SCROLLBACK },
    limits: { terminalsPerUser: ROOM, socketsPerUser: ROOM },
  });
  // A path too long for a socket leaves the pipe, as an engine on another machine does.
  if (link === 'pipe') server.dataDir += '-'.repeat(100);
  return server;
}

const linkOf = (contender: Contender): Link => (contender === 'pipe' || contender === 'plain api' ? 'pipe' : 'socket');

export class Stage {
  readonly ours = { socket: sandterm('socket', 'pty'), pipe: sandterm('pipe', 'api') };
  private readonly rivals = new Map<Contender, { child: ChildProcess; port: number }>();
  private readonly children: ChildProcess[] = [];
  private readonly clients = new Set<Client>();
  private readonly neighbours = { socket: { id: '', token: '' }, pipe: { id: '', token: '' } };

  constructor(readonly isQuick: boolean) {}

  /** Returns the versions of what it started. */
  async start(): Promise<string> {
    const missing = missingEngine || missingProgram('ttyd');
    if (missing) throw new Error(`${missing} See docs/performance.md.`);
    for (const link of LINKS) {
      const server = await this.ours[link].start();
      this.neighbours[link] = (await server.api('POST /api/admin/users', { body: { name: NEIGHBOUR } })).body;
    }
    await this.restart();
    const bridge = join(import.meta.dirname, 'bridge.mjs');
    const bridgeOn = (port: string) => [process.execPath, bridge, port, `${SIZE.cols}`, `${SIZE.rows}`];
    this.rivals.set('ttyd', await startRival(ttydOn, (argv) => this.spawn(argv)));
    this.rivals.set('bridge', await startRival(bridgeOn, (argv) => this.spawn(argv)));
    const versions = docker('version', '-f', 'Docker {{.Server.Version}} with the command {{.Client.Version}}');
    return `${versions}, ${execFileSync('ttyd', ['--version'], { encoding: 'utf8' }).trim()}`;
  }

  /** Fresh Sandterm servers and supervisors. */
  async restart(): Promise<void> {
    for (const link of LINKS) {
      await this.ours[link].stop('SIGINT');
      await this.ours[link].start();
      for (const user of ['owner', NEIGHBOUR]) await this.open(link, { user });
    }
    await this.endTerminals();
  }

  pidOf(contender: Contender): number {
    return this.serverOf(contender).child.pid;
  }

  urlOf(contender: Contender, user = 'owner'): string {
    const link = linkOf(contender);
    const query = this.rivals.has(contender)
      ? shellQueryFor(this.containerOf(link, user))
      : `token=${user === NEIGHBOUR ? this.neighbours[link].token : this.ours[link].key}&cols=${SIZE.cols}&rows=${SIZE.rows}`;
    return `ws://127.0.0.1:${this.serverOf(contender).port}/ws?${query}`;
  }

  /** A new terminal, at its prompt. */
  async open(contender: Contender, options: { user?: string; bytesPerSecond?: number } = {}): Promise<Client> {
    const { user, bytesPerSecond } = options;
    const link = bytesPerSecond ? await slowLink(this.serverOf(contender).port, bytesPerSecond) : undefined;
    return this.track(new Client(contender, this.urlOf(contender, user), { link }));
  }

  async openEach(contenders: Contender[]): Promise<(contender: Contender) => Client> {
    const clients = new Map<Contender, Client>();
    for (const contender of contenders) clients.set(contender, await this.open(contender));
    return (contender) => clients.get(contender) as Client;
  }

  /** Another socket to the terminal of `client`. */
  attach({ contender, terminalId, command }: Client): Promise<Client> {
    return this.track(new Client(contender, `${this.urlOf(contender)}&terminal=${terminalId}`, { command }));
  }

  /** A process that ends with the stage. */
  spawn([file = '', ...args]: string[]) {
    const child = spawn(file, args, { stdio: 'pipe' });
    this.children.push(child);
    return child;
  }

  sh(script: string, user = 'owner'): void {
    for (const link of LINKS) docker('exec', this.containerOf(link, user), 'sh', '-c', script);
  }

  /** ttyd and the bridge leave their shells running, so those are ended from inside the containers. */
  async endTerminals(): Promise<void> {
    for (const client of this.clients) client.close();
    this.clients.clear();
    for (const link of LINKS) {
      const server = this.ours[link];
      for (const token of [server.key, this.neighbours[link].token]) {
        const { terminals } = (await server.api('GET /api/terminals', { token })).body;
        await Promise.all(
          terminals.map(({ id }: { id: string }) => server.api(`DELETE /api/terminals/${id}`, { token })),
        );
      }
    }
    for (const user of ['owner', NEIGHBOUR]) this.sh('for pid in $(pidof bash yes); do kill -9 $pid; done; :', user);
  }

  /** Synchronous, so that it can run as the process exits. */
  dispose(): void {
    const servers = Object.values(this.ours);
    for (const child of [...this.children, ...servers.map((server) => server.child)]) child?.kill('SIGKILL');
    for (const server of servers) {
      if (existsSync(join(server.dataDir, 'screens'))) removeSandboxes(server.instanceId);
      rmSync(server.root, { recursive: true, force: true });
    }
  }

  containerOf(link: Link, user = 'owner'): string {
    return this.ours[link].containerOf(user === NEIGHBOUR ? this.neighbours[link].id : user);
  }

  private serverOf(contender: Contender) {
    return this.rivals.get(contender) ?? this.ours[linkOf(contender)];
  }

  private async track(client: Client): Promise<Client> {
    this.clients.add(client);
    await client.ready;
    return client;
  }
}

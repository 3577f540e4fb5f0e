// The four servers, each a process of its own, and the two containers that all of them share.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { docker, missingEngine, missingProgram, removeSandboxes } from '../../../test/support/needs.ts';
import { freePort, TestServer } from '../../../test/support/server.ts';
import { Client, PS1, SCROLLBACK } from './client.ts';
import { slowLink } from './link.ts';
import { type Contender, SIZE } from './protocols.ts';

export const NEIGHBOUR = 'neighbour';
const SHELL = ['bash', '--norc'];
const DOCKER_EXEC = ['docker', 'exec', '-it', `--env=PS1=${PS1}`, '--env=TERM=xterm-256color'];
const ROOM = 2000;

const sandterm = (exec: string) =>
  new TestServer({
    sandbox: { driver: 'docker', docker: { exec }, network: 'none', pids: ROOM },
    profiles: { shell: { command: SHELL, env: { PS1 } } },
    terminals: { scrollback: SCROLLBACK },
    limits: { terminalsPerUser: ROOM, socketsPerUser: ROOM },
  });

export class Stage {
  private readonly ours = { api: sandterm('api'), pty: sandterm('pty') };
  private readonly rivals = new Map<Contender, { child: ChildProcess; port: number }>();
  private readonly children: ChildProcess[] = [];
  private readonly clients = new Set<Client>();
  private readonly neighbour = { id: '', token: '' };

  constructor(readonly isQuick: boolean) {}

  /** Returns the versions of what it started. */
  async start(): Promise<string> {
    const missing = missingEngine || missingProgram('ttyd');
    if (missing) throw new Error(`${missing} See docs/performance.md.`);
    const { api, pty } = this.ours;
    this.neighbour.token = await api.addUser(NEIGHBOUR);
    const { users } = (await (await api.start()).api('GET /api/admin/users')).body;
    this.neighbour.id = users.find(({ name }: { name: string }) => name === NEIGHBOUR).id;
    await api.stop();
    // With one instance id, both servers use the same containers.
    cpSync(api.dataDir, pty.dataDir, { recursive: true });
    await this.restart();
    await this.startRival('ttyd', (port) => ['ttyd', '--interface=127.0.0.1', `--port=${port}`, '-W', '--url-arg']);
    const bridge = join(import.meta.dirname, 'bridge.mjs');
    await this.startRival('bridge', (port) => [process.execPath, bridge, port, `${SIZE.cols}`, `${SIZE.rows}`]);
    const versions = docker('version', '-f', 'Docker {{.Server.Version}} with the command {{.Client.Version}}');
    return `${versions}, ${execFileSync('ttyd', ['--version'], { encoding: 'utf8' }).trim()}`;
  }

  /** Fresh Sandterm servers. Each ends what it finds in a sandbox on its first visit, so that visit comes now. */
  async restart(): Promise<void> {
    for (const [exec, server] of Object.entries(this.ours)) {
      await server.stop();
      await server.start();
      for (const user of ['owner', NEIGHBOUR]) await this.open(exec as Contender, { user });
    }
    await this.endTerminals();
  }

  pidOf(contender: Contender): number {
    return this.serverOf(contender).child.pid;
  }

  urlOf(contender: Contender, user = 'owner'): string {
    const { api } = this.ours;
    const query = this.rivals.has(contender)
      ? [this.containerOf(user), ...SHELL].map((word) => `arg=${word}`).join('&')
      : `token=${user === NEIGHBOUR ? this.neighbour.token : api.key}&cols=${SIZE.cols}&rows=${SIZE.rows}`;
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
    docker('exec', this.containerOf(user), 'sh', '-c', script);
  }

  /** ttyd and the bridge leave their shells running, so those are ended from inside the two containers. */
  async endTerminals(): Promise<void> {
    for (const client of this.clients) client.close();
    this.clients.clear();
    for (const server of Object.values(this.ours)) {
      for (const token of [server.key, this.neighbour.token]) {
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
    if (existsSync(join(this.ours.api.dataDir, 'screens'))) removeSandboxes(this.ours.api.instanceId);
    for (const { root } of servers) rmSync(root, { recursive: true, force: true });
  }

  private containerOf(user: string): string {
    return this.ours.api.containerOf(user === NEIGHBOUR ? this.neighbour.id : user);
  }

  private serverOf(contender: Contender) {
    return this.rivals.get(contender) ?? this.ours[contender.endsWith('api') ? 'api' : 'pty'];
  }

  private async track(client: Client): Promise<Client> {
    this.clients.add(client);
    await client.ready;
    return client;
  }

  private async startRival(contender: Contender, argv: (port: string) => string[]): Promise<void> {
    const port = await freePort();
    const child = this.spawn([...argv(`${port}`), ...DOCKER_EXEC]);
    const listening = new Promise((resolve) => {
      createInterface(child.stderr).on('line', (line) => line.includes('Listening') && resolve(true));
    });
    if ((await Promise.race([listening, once(child, 'exit')])) !== true) throw new Error(`${contender} did not start.`);
    this.rivals.set(contender, { child, port });
  }
}

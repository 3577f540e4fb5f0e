// A fresh server for one row, seen only from outside: its routes, its sockets, its metrics and its process.
import { type ChildProcess, fork, spawn } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { removeSandboxes } from '../../../test/support/needs.ts';
import { TestServer } from '../../../test/support/server.ts';
import { PS1, SCROLLBACK } from '../terminals/client.ts';
import { residentMegabytesOf } from '../terminals/processes.ts';
import { SIZE } from '../terminals/protocols.ts';
import { SHELL } from '../terminals/rival.ts';
import { FILL_SCRIPT, TEXT } from './text.ts';
import { Viewer } from './viewer.ts';

const ROOM = 2000;

export interface Account {
  id: string;
  token: string;
}

export class LoadedServer extends TestServer {
  /** The owner's, with a full scrollback. */
  neighboursTerminal = '';
  private readonly children: ChildProcess[] = [];

  constructor() {
    super({
      sandbox: { driver: 'docker', network: 'none', pids: ROOM },
      profiles: {
        shell: { command: SHELL, env: { PS1 } },
        // Typing the command instead would make the other fills give way, and take minutes more.
        filled: { command: ['sh', '-c', `${FILL_SCRIPT}; exec ${SHELL.join(' ')}`], env: { PS1 } },
      },
      terminals: { scrollback: SCROLLBACK },
      limits: { terminalsPerUser: ROOM, screenBytesPerUser: '4g' },
    });
  }

  get megabytes(): number {
    return residentMegabytesOf(this.child.pid);
  }

  async startWithNeighbour(): Promise<void> {
    await this.start();
    await this.upload(this.key, 'text', TEXT);
    this.neighboursTerminal = await this.fillTerminal(this.key);
  }

  /** The answer's body. A refusal is an error. */
  async call(route: string, token = this.key, body?: object) {
    const answer = await this.api(route, { token, body });
    if (answer.status >= 400) throw new Error(`${route} was refused: ${JSON.stringify(answer.body)}`);
    return answer.body;
  }

  /** With a running sandbox, which has the file `text`. */
  async addAccount(name: string): Promise<Account> {
    const account: Account = await this.call('POST /api/admin/users', this.key, { name });
    await this.upload(account.token, 'text', TEXT);
    return account;
  }

  async upload(token: string, path: string, body: string): Promise<void> {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/octet-stream' };
    const response = await fetch(`${this.url}/api/files/content?path=${path}`, { method: 'PUT', headers, body });
    const answer = await response.text();
    if (!response.ok) throw new Error(`An upload was refused: ${answer}`);
  }

  urlOf(token: string, query: Record<string, string | number> = {}): string {
    const pairs = Object.entries({ token, ...SIZE, ...query }).map(([name, value]) => `${name}=${value}`);
    return `ws://127.0.0.1:${this.port}/ws?${pairs.join('&')}`;
  }

  /** Returns the id of a new terminal with a full screen and scrollback, at its prompt, and with no viewer. */
  async fillTerminal(token: string, size = SIZE): Promise<string> {
    const viewer = new Viewer(this.urlOf(token, { profile: 'filled', ...size }));
    await viewer.shows('[1]$ ');
    viewer.close();
    return viewer.terminalId;
  }

  /** Of the event loop, since the last call. The server samples it every 10 ms, so it reads up to 10 ms too long. */
  async takeLongestStopMs(): Promise<number> {
    return 1000 * Number(/^nodejs_eventloop_lag_max_seconds (\S+)/m.exec(await this.call('GET /metrics'))?.[1]);
  }

  /** A process that ends with the server. */
  spawn([file = '', ...args]: string[]) {
    return this.track(spawn(file, args));
  }

  fork(module: string, args: string[]) {
    return this.track(fork(module, args, { execArgv: ['--import', 'tsx'] }));
  }

  /** Synchronous, so that it can run as the process exits. */
  destroy(): void {
    for (const child of [...this.children, this.child]) child?.kill('SIGKILL');
    if (existsSync(join(this.dataDir, 'screens'))) removeSandboxes(this.instanceId);
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }

  private track<Child extends ChildProcess>(child: Child): Child {
    this.children.push(child);
    return child;
  }
}

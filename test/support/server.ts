// The built `sandterm` command, as a real process with a data folder and a home of its own.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import Sqlite from 'better-sqlite3';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { missingEngine, removeSandboxes } from './needs.ts';

export const CLI = resolve('dist/server/cli/main.js');

// Ports and their claims are all below those that the kernel hands out.
const FIRST_PORT = 20_000;
const PORTS = 6000;

async function tryToListen(port: number) {
  const server = createServer().listen(port, '127.0.0.1').unref();
  return once(server, 'listening').then(
    () => server,
    () => undefined,
  );
}

/**
 * A port that no other test process is given while this one lives, even when nothing listens on it, as during a restart.
 * The claim on it is a listener on a second port.
 */
export async function freePort(): Promise<number> {
  for (let port = FIRST_PORT; port < FIRST_PORT + PORTS; port++) {
    const probe = (await tryToListen(port + PORTS)) && (await tryToListen(port));
    if (!probe) continue;
    await once(probe.close(), 'close');
    return port;
  }
  throw new Error('No port is free.');
}

export class TestServer {
  root = realpathSync(mkdtempSync(join(tmpdir(), 'sandterm-')));
  dataDir = join(this.root, 'data');
  home = join(this.root, 'home');
  /** Nothing of the developer's environment but the way to programs and to the engine. */
  env: Record<string, string | undefined> = {
    PATH: process.env.PATH,
    DOCKER_HOST: process.env.DOCKER_HOST,
    HOME: this.home,
    LANG: 'C.UTF-8',
  };
  program = CLI;
  child;
  link = '';
  key = '';
  port = 0;
  /** Standard error, over all of its runs. */
  log = '';

  /** `config` is the content of sandterm.yaml. The driver is `local` unless it says otherwise. */
  constructor(config: Record<string, unknown> = {}) {
    mkdirSync(this.home);
    this.configure(config);
  }

  configure(config) {
    const sandbox = { driver: 'local', ...config.sandbox };
    writeFileSync(join(this.root, 'sandterm.yaml'), stringify({ ...config, sandbox }));
  }

  get url() {
    return `http://127.0.0.1:${this.port}`;
  }

  get instanceId(): string {
    const db = new Sqlite(join(this.dataDir, 'sandterm.db'));
    const value = db.prepare("SELECT value FROM settings WHERE name = 'instanceId'").pluck().get();
    db.close();
    return JSON.parse(value);
  }

  containerOf(userId = 'owner') {
    return `sandterm-${this.instanceId}-${userId}`;
  }

  /** A restart keeps the port. */
  async start(args?: string[]) {
    args ??= ['--port', String(this.port || (await freePort()))];
    const argv = [this.program, '--data-dir', this.dataDir, '--no-open', ...args];
    this.child = spawn(process.execPath, argv, { cwd: this.root, env: this.env });
    this.child.stderr.on('data', (text) => {
      this.log += text;
    });
    const failed = once(this.child, 'close').then(([code]) => Promise.reject(new Error(`exit ${code}: ${this.log}`)));
    [this.link] = await Promise.race([once(createInterface(this.child.stdout), 'line'), failed]);
    const fragment = new URLSearchParams(new URL(this.link).hash.slice(1));
    this.key = fragment.get('key');
    this.port = Number(fragment.get('port'));
    return this;
  }

  /** Resolves with the exit code. */
  async stop(signal = 'SIGTERM') {
    if (!this.child || this.child.exitCode !== null || this.child.signalCode) return this.child?.exitCode;
    this.child.kill(signal);
    return (await once(this.child, 'close'))[0];
  }

  /** Another command, on the same data folder. */
  cli(...args: string[]): Promise<{ code: number; stdout: string; stderr: string }> {
    return new Promise((done) => {
      const options = { cwd: this.root, env: this.env };
      execFile(
        process.execPath,
        [this.program, '--data-dir', this.dataDir, ...args],
        options,
        (error, stdout, stderr) => done({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
  }

  async addUser(name: string, ...flags: string[]) {
    const { stdout, stderr, code } = await this.cli('user', 'add', ...flags, '--', name);
    if (code) throw new Error(stderr);
    return stdout.trim();
  }

  /** `api('POST /api/tickets')`, as the owner unless `token` says otherwise; null is anonymous. */
  async api(route: string, { token = this.key, body = undefined, headers = {} } = {}) {
    const [method, path] = route.split(' ');
    const response = await fetch(this.url + path, {
      method,
      redirect: 'manual',
      body: body === undefined ? undefined : JSON.stringify(body),
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
    });
    const text = await response.text();
    const isJson = text && response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }

  async dispose() {
    await this.stop('SIGINT');
    const usedEngine = !missingEngine && existsSync(join(this.dataDir, 'screens'));
    if (usedEngine) removeSandboxes(this.instanceId);
    rmSync(this.root, { recursive: true, force: true });
  }
}

/** A server that is not started yet, and is disposed of when the test ends. */
export function newServer(config?: Record<string, unknown>) {
  const server = new TestServer(config);
  onTestFinished(() => server.dispose());
  return server;
}

export const startServer = (config?: Record<string, unknown>) => newServer(config).start();

/** One server for all the tests of a file or a `describe`. */
export function sharedServer(config?: Record<string, unknown>) {
  const server = new TestServer(config);
  beforeAll(() => server.start().then(() => {}));
  afterAll(() => server.dispose());
  return server;
}

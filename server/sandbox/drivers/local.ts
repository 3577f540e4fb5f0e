// Processes on the host, as the server's user. It isolates nothing.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { PassThrough } from 'node:stream';
import pidtree from 'pidtree';
import pidusage from 'pidusage';
import treeKill from 'tree-kill';
import type { Config, Environment } from '../../config/schema.ts';
import { SandtermError } from '../../protocol/errors.ts';
import type { Size } from '../../protocol/terminal.ts';
import { SerialQueue } from '../../queues.ts';
import type {
  Channel,
  Command,
  ContainerId,
  PipedProcess,
  Pty,
  SandboxDriver,
  SandboxId,
  SandboxSpec,
  Usage,
} from '../driver.ts';
import { CLOSED_DOOR, type SupervisorDoor } from '../supervisor/door.ts';
import { openHostPty } from './host-pty.ts';
import { LocalDoor } from './local-supervisor.ts';

/** What a login would set, and so what an image's environment stands for elsewhere. */
const LOGIN_VARIABLES =
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_\w+|TZ|TMPDIR|TE?MP|PATHEXT|COMSPEC|SYSTEM(ROOT|DRIVE)|WINDIR|USER(NAME|PROFILE)|(LOCAL)?APPDATA)$/i;
/** Behind a company's proxy, no program reaches the internet without these. */
const PROXY_VARIABLES = /^((HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;

/** The host is never made anew. */
const HOST_ID = 'host';

interface Host {
  /** The processes that it started, each with the way to end it. */
  roots: Map<number, () => void>;
  cpuMsByPid: Map<number, number>;
  cpuMs: number;
}

export class LocalDriver implements SandboxDriver {
  readonly isolated = false;
  readonly hasShell = process.platform !== 'win32';
  readonly door: SupervisorDoor;
  private readonly running = new Map<SandboxId, Host>();
  private readonly settings: Config['sandbox'];
  private readonly env: Environment;
  private readonly localDoor: LocalDoor;

  constructor({ hostEnv, sandbox, dataDir }: Config, instanceId: string) {
    this.settings = sandbox;
    const isPassedOn = (name: string) => LOGIN_VARIABLES.test(name) || PROXY_VARIABLES.test(name);
    this.env = Object.fromEntries(Object.entries(hostEnv).filter(([name]) => isPassedOn(name)));
    this.localDoor = new LocalDoor(join(dataDir, 'links'), instanceId, this.env);
    this.door = sandbox.supervisor ? this.localDoor : CLOSED_DOOR;
  }

  get workspace(): string {
    return this.settings.workspace ?? homedir();
  }

  async start({ id }: SandboxSpec): Promise<ContainerId> {
    if (!this.running.has(id)) this.running.set(id, { roots: new Map(), cpuMsByPid: new Map(), cpuMs: 0 });
    return HOST_ID;
  }

  async adopt({ id }: SandboxSpec): Promise<ContainerId | undefined> {
    return this.running.has(id) ? HOST_ID : undefined;
  }

  async openPty(id: SandboxId, { argv, env, cwd = '.' }: Command, size: Size): Promise<Pty> {
    const host = this.host(id);
    const pty = openHostPty(argv, size, { cwd: resolve(this.workspace, cwd), env: { ...this.env, ...env } });
    return { ...pty, close: track(host, pty.pid, pty) };
  }

  async spawn(id: SandboxId, command: Command): Promise<PipedProcess> {
    const {
      argv: [file = '', ...args],
      env,
      cwd = '.',
    } = command;
    const host = this.host(id);
    // Detached gives it a process session of its own, as it would have in a container.
    const options = {
      cwd: resolve(this.workspace, cwd),
      env: { ...this.env, ...env },
      detached: this.hasShell,
      windowsHide: true,
    };
    const child = spawn(file, args, options);
    await once(child, 'spawn').catch((cause: Error) => {
      throw new SandtermError('COMMAND_NOT_FOUND', `Cannot start "${file}" in ${this.workspace}: ${cause.message}`);
    });
    child.stdin.on('error', () => {});
    if (command.hasNoInput) child.stdin.end();
    // Node discards a child's unread output when it exits, unless it is piped somewhere.
    const output = child.stdout.pipe(new PassThrough());
    const errors = child.stderr.pipe(new PassThrough());
    const exited = new Promise<number>((done) => {
      child.on('exit', (code, signal) => done(code ?? 128 + constants.signals[signal ?? 'SIGKILL']));
    });
    const kill = track(host, child.pid as number, { exited, close: () => child.kill('SIGKILL') });
    const close = () => {
      kill();
      // A child that outlives it may still hold the pipes.
      for (const pipe of child.stdio) pipe?.destroy();
      output.end();
      errors.end();
    };
    return { input: child.stdin, output, errors, exited, close };
  }

  async stop(id: SandboxId): Promise<void> {
    for (const kill of this.running.get(id)?.roots.values() ?? []) kill();
    this.running.delete(id);
  }

  /** The files are the user's own, and are never deleted. */
  remove(id: SandboxId): Promise<void> {
    return this.stop(id);
  }

  async list() {
    return [...this.running.keys()].map((id) => ({ id, running: true }));
  }

  async usage(id: SandboxId): Promise<Usage> {
    const host = this.host(id);
    const roots = [...host.roots.keys(), this.localDoor.pids.get(id) ?? []].flat();
    // The supervisor's own work is the server's, such as a refresh of Files, and must not put off an idle stop.
    const trees = await Promise.all(roots.map((pid) => pidtree(pid, { root: host.roots.has(pid) }).catch(() => [])));
    // One at a time, since a process that has just exited fails the whole reading.
    // The first also runs `getconf`, which all would do if they began together.
    const queue = new SerialQueue();
    const readings = await Promise.all(
      trees.flat().map((pid) => queue.add(() => pidusage(pid)).catch(() => undefined)),
    );
    const processes = readings.filter((reading) => !!reading);
    pidusage.clear();
    for (const { pid, ctime } of processes) host.cpuMs += Math.max(0, ctime - (host.cpuMsByPid.get(pid) ?? 0));
    host.cpuMsByPid = new Map(processes.map(({ pid, ctime }) => [pid, ctime]));
    return { cpuSeconds: host.cpuMs / 1000, memoryBytes: processes.reduce((sum, { memory }) => sum + memory, 0) };
  }

  async diagnose(id: SandboxId): Promise<SandtermError | undefined> {
    return this.running.has(id) ? undefined : stopped();
  }

  private host(id: SandboxId): Host {
    const host = this.running.get(id);
    if (!host) throw stopped();
    return host;
  }
}

const stopped = () => new SandtermError('SANDBOX_STOPPED', 'The sandbox is not running.');

function track({ roots }: Host, pid: number, root: Pick<Channel, 'exited' | 'close'>): () => void {
  // Elsewhere there is no /proc in which process-tree.ts could find the children.
  const kill = process.platform === 'linux' ? root.close : () => treeKill(pid, 'SIGKILL', () => {});
  roots.set(pid, kill);
  void root.exited.then(() => roots.delete(pid));
  return () => roots.get(pid)?.();
}

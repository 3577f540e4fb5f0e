// The supervisor on the server's own machine. It runs on the server's Node.js, and listens in the data folder.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Environment } from '../../config/schema.ts';
import { packagePath } from '../../package.ts';
import type { SandboxId } from '../driver.ts';
import {
  markerPrefix,
  NODE_ENV,
  NODE_FLAGS,
  NoSupervisor,
  type SupervisorDoor,
  type Transport,
  transportOf,
} from '../supervisor/door.ts';
import { MAX_SOCKET_PATH_BYTES } from '../supervisor/socket.ts';

export class LocalDoor implements SupervisorDoor {
  /** Of those that have answered, which shows that the number in the file is still theirs. */
  readonly pids = new Map<SandboxId, number>();

  constructor(
    private readonly folder: string,
    private readonly instanceId: string,
    private readonly env: Environment,
  ) {}

  async open(id: SandboxId): Promise<Transport> {
    // `doctor` has an instance id of its own, and must not take the link from a server that runs.
    const path = join(this.folder, `${this.instanceId}.${id}`);
    if (process.platform !== 'linux') throw new NoSupervisor('It runs only on Linux.', 'none');
    if (Buffer.byteLength(path) > MAX_SOCKET_PATH_BYTES) {
      throw new NoSupervisor("The data folder's path is too long for a socket. Choose a shorter one.", 'none');
    }
    this.pids.delete(id);
    const dial = async () => {
      const socket = connect(path);
      await once(socket, 'connect');
      return transportOf(socket);
    };
    const transport = await dial().catch(() => this.start(id, path).then(dial));
    const pid = Number(readFileSync(`${path}.pid`, { encoding: 'utf8', flag: 'a+' }));
    if (pid) this.pids.set(id, pid);
    return transport;
  }

  async signal(id: SandboxId, name: 'CONT' | 'KILL'): Promise<void> {
    const pid = this.pids.get(id);
    if (pid) process.kill(pid, `SIG${name}`);
  }

  private async start(id: SandboxId, path: string): Promise<void> {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    rmSync(path, { force: true });
    const argv = [
      ...NODE_FLAGS,
      packagePath('dist/supervisor/main.js'),
      markerPrefix(this.instanceId, id, false),
      path,
    ];
    // In a process session of its own, Ctrl-C on the server does not reach it.
    const child = spawn(process.execPath, argv, { env: NODE_ENV, cwd: '/', detached: true });
    await once(child, 'spawn');
    child.unref();
    const variables = Object.entries(this.env).map(([name, value]) => `${name}=${value}\0`);
    child.stdin.on('error', () => {}).end(variables.join(''));
    const [said, errors] = await Promise.all([text(child.stdout), text(child.stderr)]);
    if (!said) throw new NoSupervisor(`It could not start: ${errors.trim().slice(-500)}`, 'retry');
    writeFileSync(`${path}.pid`, `${child.pid}`);
  }
}

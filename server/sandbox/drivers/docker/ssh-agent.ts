// HTTP to an ssh:// engine, as the docker command does it: through ssh and `docker system dial-stdio`.
// dockerode's own SSH client would check no host key and read no ~/.ssh/config.

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { Agent } from 'node:http';
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { inspect } from 'node:util';
import type { Environment } from '../../../config/schema.ts';
import { keepTail } from '../../run.ts';

/** Nobody is there to answer a prompt, and a dead link must end by itself. */
const SSH_OPTIONS = ['BatchMode=yes', 'ConnectTimeout=30', 'ServerAliveInterval=15'];
/** Each is one ssh process, and saves a request its handshake. */
const MAX_IDLE_CONNECTIONS = 4;

function sshArguments({ username, hostname, port, pathname }: URL): string[] {
  const quoted = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;
  const socket = pathname.length > 1 ? ['--host', quoted(`unix://${decodeURIComponent(pathname)}`)] : [];
  return [
    ...SSH_OPTIONS.flatMap((option) => ['-o', option]),
    ...(username ? ['-l', decodeURIComponent(username)] : []),
    ...(port ? ['-p', port] : []),
    ...['-T', '--', hostname.replace(/^\[|\]$/g, ''), 'docker', ...socket, 'system', 'dial-stdio'],
  ];
}

class SshConnection extends Duplex {
  constructor(private readonly ssh: ChildProcessWithoutNullStreams) {
    super();
    const complaint = keepTail(ssh.stderr);
    ssh.stdin.on('error', () => {});
    ssh.stdout.on('data', (bytes) => this.push(bytes) || ssh.stdout.pause());
    ssh.on('error', (error) => this.destroy(new Error(`ssh cannot be run: ${error.message}`)));
    ssh.on('close', (code) => {
      if (code) this.destroy(new Error(complaint().trim().split('\n').at(-1) || `ssh exited with ${code}`));
      else this.push(null);
    });
  }

  /** An idle connection must not keep the server's process alive. */
  setIdle(isIdle: boolean): void {
    const pipes = [this.ssh.stdin, this.ssh.stdout, this.ssh.stderr] as Socket[];
    for (const handle of [this.ssh, ...pipes]) handle[isIdle ? 'unref' : 'ref']();
  }

  override _read(): void {
    this.ssh.stdout.resume();
  }

  override _write(bytes: Buffer, _encoding: string, done: () => void): void {
    this.ssh.stdin.write(bytes, () => done());
  }

  override _final(done: () => void): void {
    this.ssh.stdin.end(() => done());
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.ssh.kill();
    done(error);
  }
}

export class SshAgent extends Agent {
  constructor(
    private readonly address: URL,
    private readonly env: Environment,
  ) {
    super({ keepAlive: true, maxFreeSockets: MAX_IDLE_CONNECTIONS });
  }

  /** dockerode inspects its agent to any depth at every request, for a debug log that is off. */
  [inspect.custom](): string {
    return 'SshAgent';
  }

  override createConnection(): Duplex {
    // Detached, so that a Ctrl-C meant for the server leaves it the connections that it needs to shut down.
    const options = { env: this.env, detached: process.platform !== 'win32', windowsHide: true };
    return new SshConnection(spawn('ssh', sshArguments(this.address), options));
  }

  override keepSocketAlive(connection: SshConnection): boolean {
    connection.setIdle(true);
    return true;
  }

  override reuseSocket(connection: SshConnection): void {
    connection.setIdle(false);
  }
}

// The soak's server: every run of it is in one cgroup, and an end that the soak did not ask for is noticed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { ClaudeServer } from '../../test/support/claude.ts';
import { freePort } from '../../test/support/server.ts';
import type { Cgroup } from './cgroup.ts';

export class CappedServer extends ClaudeServer {
  /** Rejects when the server ends by itself, or is killed by the kernel. */
  readonly died: Promise<never>;
  private onDeath = (_error: Error) => {};
  private endedPeakBytes = 0;
  private isRetired = false;

  constructor(
    config: object,
    readonly cgroup: Cgroup,
  ) {
    super(config);
    this.died = new Promise((_, reject) => {
      this.onDeath = reject;
    });
  }

  /** The most that any of its runs has had resident. */
  get peakResidentBytes(): number {
    const isRunning = this.child?.exitCode === null && !this.child.signalCode;
    const status = isRunning ? readFileSync(`/proc/${this.child.pid}/status`, 'utf8') : '';
    return Math.max(this.endedPeakBytes, 1024 * Number(/^VmHWM:\s+(\d+)/m.exec(status)?.[1] ?? 0));
  }

  override async start() {
    await this.prepare();
    this.port ||= await freePort();
    if (this.isRetired) throw new Error('The soak is over.');
    const argv = [process.execPath, this.program, '--data-dir', this.dataDir, '--no-open', '--port', `${this.port}`];
    const [file, ...args] = this.cgroup.around(argv);
    // Linux shares the cores out by process session, and a real server does not share its part with its clients.
    this.child = spawn(file, args, { cwd: this.root, env: this.env, detached: true });
    this.child.stderr.on('data', (text) => {
      this.log += text;
    });
    this.child.on('exit', this.onExit);
    const [link] = await once(createInterface(this.child.stdout), 'line');
    this.key = new URLSearchParams(new URL(link).hash.slice(1)).get('key');
    return this;
  }

  override stop(signal?: string) {
    this.endedPeakBytes = this.peakResidentBytes;
    this.child?.off('exit', this.onExit);
    return super.stop(signal);
  }

  /** After this, work that was interrupted cannot start it again. */
  async retire(): Promise<void> {
    this.isRetired = true;
    await this.stop('SIGKILL');
  }

  private readonly onExit = (code: number | null, signal: string | null) =>
    this.onDeath(new Error(`The server ended unasked, with ${signal ?? `exit code ${code}`}.`));
}

// All users' sandboxes: who may start one, and adopting those that exist.
import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import type { Config } from '../config/schema.ts';
import { OWNER_ID } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { SandboxDriver } from './driver.ts';
import { Sandbox, type SandboxChanges, type SandboxContext } from './sandbox.ts';

export class Sandboxes {
  readonly changes: SandboxChanges = new EventEmitter();
  private readonly byUser = new Map<string, Sandbox>();
  private readonly context: SandboxContext;
  private readonly adopting = new Set<Sandbox>();
  private closing?: SandtermError;

  constructor(
    readonly driver: SandboxDriver,
    private readonly config: Config,
    options: { instanceId: string; log: Logger } & Pick<SandboxContext, 'envFor' | 'prepare'>,
  ) {
    const { changes } = this;
    this.context = { ...options, driver, changes, settings: config.sandbox, admit: (sandbox) => this.admit(sandbox) };
  }

  /** Starts nothing. */
  of(userId: string): Sandbox {
    const hostWorkspace = userId === OWNER_ID ? this.config.sandbox.workspace : undefined;
    const sandbox = this.byUser.get(userId) ?? new Sandbox({ id: userId, hostWorkspace }, this.context);
    this.byUser.set(userId, sandbox);
    return sandbox;
  }

  active(): Sandbox[] {
    return [...this.byUser.values()].filter(({ state }) => state !== 'stopped');
  }

  /** Brings memory into line with the engine: adopts what runs there, and notices what no longer does. */
  async reconcile(): Promise<void> {
    const known = new Set(this.active());
    const believed = [...known].filter(({ state }) => state === 'running');
    const running = new Set((await this.driver.list()).filter((status) => status.running).map(({ id }) => id));
    // One that was active when the list was asked for may have been stopped since, and must stay so.
    const unknown = [...running].map((id) => this.of(id)).filter((sandbox) => !known.has(sandbox));
    await Promise.all([
      ...believed.filter(({ id }) => !running.has(id)).map((sandbox) => sandbox.checkAlive()),
      ...unknown.map((sandbox) => this.adopt(sandbox)),
    ]);
  }

  /** Deletes the sandbox with its files. */
  purge(userId: string): Promise<void> {
    return this.of(userId).purge(new SandtermError('SANDBOX_STOPPED', 'An admin deleted this sandbox.'));
  }

  /** Containers stay up for the next run to adopt, with the programs of persistent terminals in them. */
  async close(cause: SandtermError): Promise<void> {
    this.closing = cause;
    await Promise.all(this.active().map((sandbox) => sandbox.endProcesses(cause)));
    this.driver.close?.();
  }

  private async adopt(sandbox: Sandbox): Promise<void> {
    this.adopting.add(sandbox);
    await sandbox
      .ensureRunning()
      .catch((err) => this.context.log.warn({ err, sandbox: sandbox.id }, 'could not adopt a sandbox'))
      .finally(() => this.adopting.delete(sandbox));
  }

  private admit(sandbox: Sandbox): void {
    if (this.closing) throw this.closing;
    if (!this.driver.isolated && sandbox.id !== OWNER_ID) {
      throw new SandtermError(
        'FORBIDDEN',
        'This server has no isolation (sandbox: local), so it serves its owner alone.',
      );
    }
    const limit = this.config.limits.sandboxes;
    // What already runs is adopted whatever the limit, or it would never be stopped.
    if (this.active().length >= limit && !this.adopting.has(sandbox)) {
      const advice = 'Try again when one has stopped, or ask an admin.';
      throw new SandtermError('LIMIT_REACHED', `The server is at its limit of ${limit} running sandboxes. ${advice}`);
    }
  }
}

// All users' sandboxes: who may start one, and adopting those that exist.

import { EventEmitter, setMaxListeners } from 'node:events';
import type { Config, SandboxSettings } from '../config/schema.ts';
import { MemoryBudget } from '../memory/budget.ts';
import { OWNER_ID } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import { Turnstile } from '../queues.ts';
import type { SandboxChanges, SandboxContext } from './context.ts';
import type { SandboxDriver } from './driver.ts';
import { Markers } from './process-tree.ts';
import { Sandbox } from './sandbox.ts';
import { STARTS } from './start-turn.ts';
import { DIALS } from './supervisor/supervision.ts';

type Options = Pick<SandboxContext, 'instanceId' | 'log' | 'envFor' | 'secretsFor' | 'hasShell' | 'prepare'> &
  Partial<Pick<SandboxContext, 'services' | 'standsApart' | 'memory'>> & {
    /** A user's own `sandbox` settings; by default, the config's. Asked at each use, so it is quick and never throws. */
    settingsFor?(userId: string): SandboxSettings;
  };

export class Sandboxes {
  readonly changes: SandboxChanges = new EventEmitter();
  private readonly byUser = new Map<string, Sandbox>();
  private readonly context: SandboxContext;
  private readonly settingsFor: (userId: string) => SandboxSettings;
  private readonly closing = new AbortController();

  constructor(
    readonly driver: SandboxDriver,
    private readonly config: Config,
    {
      services = [],
      standsApart = false,
      memory = new MemoryBudget(),
      settingsFor = () => config.sandbox,
      ...options
    }: Options,
  ) {
    setMaxListeners(0, this.closing.signal);
    this.settingsFor = settingsFor;
    this.context = {
      ...options,
      driver,
      services,
      standsApart,
      memory,
      changes: this.changes,
      dials: new Turnstile(DIALS),
      starts: new Turnstile(STARTS),
      markers: new Markers(options.instanceId),
      closing: this.closing.signal,
      admit: (id) => this.admit(id),
    };
  }

  /** Starts nothing. */
  of(userId: string): Sandbox {
    const { settingsFor } = this;
    const spec = {
      id: userId,
      get settings() {
        return settingsFor(userId);
      },
      get hostWorkspace() {
        return userId === OWNER_ID ? settingsFor(userId).workspace : undefined;
      },
    };
    const sandbox = this.byUser.get(userId) ?? new Sandbox(spec, this.context);
    this.byUser.set(userId, sandbox);
    return sandbox;
  }

  get isClosing(): boolean {
    return this.closing.signal.aborted;
  }

  active(): Sandbox[] {
    return [...this.byUser.values()].filter(({ state }) => state !== 'stopped');
  }

  /** Brings memory into line with the engine: adopts what runs there, and notices what no longer does. */
  async reconcile(): Promise<void> {
    const believed = this.active().filter(({ running }) => running);
    const running = new Set((await this.driver.list()).filter((status) => status.running).map(({ id }) => id));
    const doubted = believed.filter((sandbox) => !running.has(sandbox.id) || sandbox.running?.isCutOff);
    // Whatever the limit on sandboxes, or they would never be stopped.
    const adopt = (id: string) =>
      this.of(id).state === 'stopped' &&
      !this.isClosing &&
      this.of(id)
        .adopt()
        .catch((err) => this.isClosing || this.context.log.warn({ err, sandbox: id }, 'could not adopt a sandbox'));
    await Promise.all([...doubted.map((sandbox) => sandbox.checkAlive()), ...[...running].map(adopt)]);
  }

  /** After a change of the config. Returns how many had to stop. */
  async review(): Promise<number> {
    // Their deadlines may have moved.
    for (const { id } of this.active()) this.changes.emit('state', id);
    const stopped = await Promise.all([...this.byUser.values()].map((sandbox) => sandbox.review()));
    return stopped.filter(Boolean).length;
  }

  /** Deletes the sandbox with its files. */
  purge(userId: string): Promise<void> {
    return this.of(userId).purge(new SandtermError('SANDBOX_STOPPED', 'An admin deleted this sandbox.'));
  }

  /** Takes no more programs, and ends or lets go of each. Containers stay up for the next run to adopt. */
  async leave(cause: SandtermError, isComingBack = false): Promise<void> {
    this.closing.abort(cause);
    await Promise.all(this.active().map(({ running }) => running?.leave(cause, isComingBack)));
  }

  /** After `leave`, once terminals and chats have stored their last. */
  close(): void {
    for (const { running } of this.active()) running?.supervision.close();
    this.driver.close?.();
  }

  private admit(id: string): void {
    if (!this.driver.isolated && id !== OWNER_ID) {
      throw new SandtermError(
        'FORBIDDEN',
        'This server has no isolation (sandbox: local), so it serves its owner alone.',
      );
    }
    const limit = this.config.limits.sandboxes;
    if (this.active().length >= limit) {
      const advice = 'Try again when one has stopped, or ask an admin.';
      throw new SandtermError('LIMIT_REACHED', `The server is at its limit of ${limit} running sandboxes. ${advice}`);
    }
  }
}

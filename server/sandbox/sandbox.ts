// One user's sandbox: started on demand, and the only way to run something in it.
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { SandboxSettings } from '../config/schema.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Size } from '../protocol/terminal.ts';
import { Activity } from './activity.ts';
import type { Channel, Command, OnProgress, PipedProcess, Pty, SandboxDriver, SandboxSpec } from './driver.ts';
import { explainExit } from './exits.ts';
import { keepLastOutput } from './last-output.ts';
import { awaitLaunch, type Program, wrap } from './launch.ts';
import { MemoryKills } from './memory-kills.ts';
import { SandboxProcess } from './process.ts';
import { KEPT_PREFIX, MARKER_VARIABLE, ProcessTrees, type Tree } from './process-tree.ts';
import { collect, keepTail, type RunResult } from './run.ts';

type SandboxState = 'stopped' | 'starting' | 'running' | 'stopping';
export type PtyProcess = SandboxProcess<Pty>;
export type SpawnedProcess = SandboxProcess<PipedProcess> & {
  /** The last few lines of standard error. */
  errorText(): string;
};

/** `state`: a user's sandbox has a new state, step or cause. `quiet`: its programs have ended a burst of output. */
export type SandboxChanges = EventEmitter<{ state: [userId: string]; quiet: [userId: string] }>;

export interface SandboxContext {
  changes: SandboxChanges;
  driver: SandboxDriver;
  settings: SandboxSettings;
  instanceId: string;
  log: Logger;
  /** Throws if this sandbox may not start now. */
  admit(sandbox: Sandbox): void;
  /** Variables for this sandbox's programs alone, on top of `sandbox.env`. */
  envFor?(id: string): Record<string, string>;
  /** Runs at each start or adoption, before any program does. Never rejects. */
  prepare?(sandbox: Sandbox): Promise<void>;
}

export const TERMINAL_ENV = { TERM: 'xterm-256color', COLORTERM: 'truecolor' };
/** How long a persistent terminal waits for an engine that does not answer. */
const OUTAGE_MS = 30 * 60_000;
const OUTAGE_CHECK_MS = 2000;
const END_TREE_TRIES = 6;

export class Sandbox {
  state: SandboxState = 'stopped';
  /** The newest step while it starts. */
  progress?: string;
  /** Why it last stopped, or failed to start. */
  stopCause?: SandtermError;
  readonly activity: Activity;
  readonly memoryKills: MemoryKills;
  private readonly trees: ProcessTrees;
  private readonly processes = new Set<SandboxProcess>();
  private readonly events = new EventEmitter().setMaxListeners(0);
  private starting?: Promise<void>;
  private stopping?: Promise<void>;
  private purging?: Promise<void>;
  private reaching?: Promise<void>;
  private hasEndedOrphans = false;
  /** For the server's own checks: no wrapper, no variables, and no start of the sandbox. */
  private readonly spawnBare = (argv: string[]) => this.context.driver.spawn(this.id, { argv, hasNoInput: true });

  constructor(
    private readonly spec: SandboxSpec,
    private readonly context: SandboxContext,
  ) {
    this.activity = new Activity(context.settings, () => context.changes.emit('quiet', spec.id));
    this.memoryKills = new MemoryKills(this.spawnBare);
    this.trees = new ProcessTrees(context.instanceId, this.spawnBare);
  }

  get id(): string {
    return this.spec.id;
  }

  /** The workspace's path inside the sandbox. */
  get workspace(): string {
    return this.context.driver.workspace;
  }

  /** Whether its memory has a limit of its own, and so a count of kills that is about it alone. */
  get isolated(): boolean {
    return this.context.driver.isolated;
  }

  /** Any number of callers share one start. */
  async ensureRunning(onProgress: OnProgress = () => {}): Promise<void> {
    while (this.stopping || this.purging) await Promise.allSettled([this.stopping, this.purging]);
    if (this.state === 'running') return;
    if (this.progress) onProgress(this.progress);
    this.events.on('progress', onProgress);
    this.starting ??= this.start().finally(() => {
      this.starting = this.progress = undefined;
    });
    await this.starting.finally(() => this.events.off('progress', onProgress));
  }

  openPty(program: Program, size: Size, onProgress?: OnProgress): Promise<PtyProcess> {
    const env = { ...TERMINAL_ENV, ...this.envWith(program) };
    const open = (command: Command) => this.context.driver.openPty(this.id, command, size);
    return this.whenRunning(() => this.launch({ ...program, env }, open, size), onProgress);
  }

  /** A program with no terminal. Whatever it leaves running is ended with it. */
  spawn(program: Program, onProgress?: OnProgress): Promise<SpawnedProcess> {
    return this.whenRunning(async () => {
      let errorText = () => '';
      const open = async (command: Command) => {
        const channel = await this.context.driver.spawn(this.id, command);
        errorText = keepTail(channel.errors);
        return channel;
      };
      const process = await this.launch({ ...program, env: this.envWith(program) }, open, undefined, () => errorText());
      return Object.assign(process, { errorText });
    }, onProgress);
  }

  /** A short command, run to its end: at most a minute, and 16 MiB of output. */
  run(command: Command, input?: string): Promise<RunResult> {
    const env = this.envWith(command);
    return this.whenRunning(() => this.context.driver.spawn(this.id, { ...command, env, hasNoInput: !input })).then(
      (process) => collect(process, input),
    );
  }

  /** A short command of the server's own, which never starts the sandbox. */
  probe(argv: string[]): Promise<RunResult> {
    return this.spawnBare(argv).then(collect);
  }

  /** Ends a tree that no SandboxProcess stands for, such as one under tmux. */
  async endTree(tree: Tree): Promise<void> {
    if (this.stopCause?.code === 'SANDBOX_UNAVAILABLE') return this.trees.endWithOrphans(tree);
    // In a sandbox that is out of pids, an exec may fail to start, and the first that does only makes room for the next.
    for (let tries = 0; tries < END_TREE_TRIES; tries++) {
      if (this.state !== 'running' || !this.context.driver.hasShell || (await this.trees.end(tree))) return;
    }
    if (this.state === 'running') this.context.log.warn({ sandbox: this.id }, 'could not end a process tree');
  }

  /** Ends every program that this server started, telling each why. The sandbox runs on. */
  async endProcesses(cause: SandtermError): Promise<void> {
    await Promise.all([...this.processes].map((process) => process.end(cause)));
  }

  stop(cause: SandtermError): Promise<void> {
    this.stopping ??= (async () => {
      await this.starting?.catch(() => {});
      // First, so that shells save their history and editors their buffers.
      await this.endProcesses(cause);
      // Without isolation, these would include other sandboxes' programs.
      if (this.isolated && this.state === 'running') await this.endTree({ marker: KEPT_PREFIX });
      this.enter('stopping');
      await this.context.driver.stop(this.id).finally(() => this.noteStopped(cause));
      this.context.log.info({ sandbox: this.id, cause: cause.message }, 'sandbox stopped');
    })().finally(() => {
      this.stopping = undefined;
    });
    return this.stopping;
  }

  /** Deletes it with its files. No start comes between, which would be left with folders that it cannot write to. */
  purge(cause: SandtermError): Promise<void> {
    this.purging ??= this.stop(cause)
      .then(() => this.context.driver.remove(this.id))
      .finally(() => {
        this.purging = undefined;
      });
    return this.purging;
  }

  /** Takes a reading of what it uses, if the engine gives one. */
  async measure(): Promise<void> {
    const usage = await this.context.driver.usage(this.id).catch(() => undefined);
    if (usage) this.activity.noteUsage(usage);
  }

  /** Asks the engine whether the sandbox is really there, and returns why not. */
  async checkAlive(): Promise<SandtermError | undefined> {
    const cause = await this.context.driver.diagnose(this.id);
    if (cause && this.state === 'running') this.noteStopped(cause);
    return cause;
  }

  /** After a lost link: resolves when the sandbox is taken up again, has turned out to be gone, or stays away. */
  whenReachable(): Promise<void> {
    this.reaching ??= (async () => {
      const deadline = Date.now() + OUTAGE_MS;
      let cause = await this.checkAlive();
      while (cause?.code === 'SANDBOX_UNAVAILABLE' && Date.now() < deadline) {
        await sleep(OUTAGE_CHECK_MS, undefined, { ref: false });
        cause = await this.checkAlive();
      }
      if (!cause) await this.ensureRunning();
    })().finally(() => {
      this.reaching = undefined;
    });
    return this.reaching;
  }

  private async start(): Promise<void> {
    this.context.admit(this);
    this.enter('starting');
    try {
      await this.context.driver.start(this.spec, (message) => {
        this.progress = message;
        this.events.emit('progress', message);
        this.context.changes.emit('state', this.id);
      });
      this.hasEndedOrphans ||= !this.context.driver.hasShell || (await this.trees.endOrphans());
      await this.context.prepare?.(this);
    } catch (error) {
      this.noteStopped(error instanceof SandtermError ? error : undefined);
      throw error;
    }
    this.stopCause = undefined;
    this.memoryKills.reset();
    this.activity.noteStart();
    this.enter('running');
  }

  private enter(state: SandboxState): void {
    this.state = state;
    this.context.changes.emit('state', this.id);
  }

  private noteStopped(cause?: SandtermError): void {
    this.stopCause = cause;
    this.enter('stopped');
    // If only the link to the engine was lost, their processes are still there.
    if (cause?.code === 'SANDBOX_UNAVAILABLE') this.hasEndedOrphans = false;
  }

  /** Trusts that the sandbox still runs, which saves a round trip, and starts it again if that was wrong. */
  private async whenRunning<T>(work: () => Promise<T>, onProgress?: OnProgress): Promise<T> {
    await this.ensureRunning(onProgress);
    try {
      return await work();
    } catch (error) {
      if (!(await this.checkAlive())) throw error;
      await this.ensureRunning(onProgress);
      return work();
    }
  }

  private envWith({ env }: Command): Record<string, string> {
    return { ...this.context.settings.env, ...this.context.envFor?.(this.id), ...env };
  }

  private async launch<Kind extends Channel>(
    program: Program,
    open: (command: Command) => Promise<Kind>,
    size?: Size,
    errorText?: () => string,
  ): Promise<SandboxProcess<Kind>> {
    const { hasShell, isolated } = this.context.driver;
    const tree: Tree = { marker: this.trees.newMarker() };
    const marked = { ...program, env: { ...program.env, [MARKER_VARIABLE]: tree.marker } };
    const channel = await open(hasShell ? wrap(marked, size) : marked);
    try {
      if (hasShell) tree.pid = await awaitLaunch(channel.output, program, errorText);
    } catch (error) {
      channel.close();
      channel.output.resume();
      throw error;
    }
    const output = isolated && tree.pid ? keepLastOutput(channel.output, tree.pid, this.spawnBare) : channel.output;
    const process = new SandboxProcess({ ...channel, output }, tree.pid, {
      endTree: () => this.endTree(tree),
      explain: (code) => this.explain(code),
    });
    this.processes.add(process);
    void process.ended.then(() => process.end()).then(() => this.processes.delete(process));
    return process;
  }

  private async explain(code: number | null): Promise<SandtermError | undefined> {
    if (this.state !== 'running') return this.stopCause;
    return this.isolated ? explainExit(code, this) : undefined;
  }
}

// One user's sandbox, and its lifecycle. docs/architecture.md has the diagram.

import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SandboxSettings } from '../config/schema.ts';
import type { UserMemory } from '../memory/budget.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Size } from '../protocol/terminal.ts';
import { Activity } from './activity.ts';
import type { SandboxContext } from './context.ts';
import { DiskState } from './disk-state.ts';
import type { Command, ContainerId, OnProgress, Review, SandboxSpec } from './driver.ts';
import { awaitEntrypoint } from './entrypoint/entrypoint.ts';
import type { Program } from './launch.ts';
import type { PtyProcess, SpawnedProcess } from './process.ts';
import { type RunResult, runToEnd } from './run.ts';
import { RunningSandbox } from './running.ts';
import { loadScript } from './scripts.ts';
import { StartTurn } from './start-turn.ts';
import { unlessAborted } from './waits.ts';

type State =
  | { name: 'stopped'; cause?: SandtermError }
  | { name: 'starting'; progress?: string; turn: StartTurn; done: Promise<RunningSandbox | undefined> }
  | { name: 'running'; running: RunningSandbox }
  | { name: 'stopping'; cause: SandtermError; done: Promise<void> };

/** How long programs are waited for behind an engine that does not answer. */
const OUTAGE_MS = 30 * 60_000;
const OUTAGE_CHECK_MS = 2000;
/** A request that takes longer than this says so, and has the engine looked at. */
export const SLOW_MS = 3000;
export const SLOW_NOTICE = 'Waiting for the sandbox, which is slow to answer…';
/** Failures that are the program's own, and so no reason to doubt the sandbox. */
const OWN_FAULTS = new Set(['COMMAND_NOT_FOUND', 'INVALID_CWD', 'TOO_LARGE', 'SERVER_STOPPED']);
const HOLDS_SESSIONS = loadScript(import.meta.url, 'holds-sessions.sh');

const isOutage = (error: unknown) => error instanceof SandtermError && error.code === 'SANDBOX_UNAVAILABLE';

const settingsChanged = () =>
  new SandtermError(
    'SANDBOX_STOPPED',
    'The sandbox was stopped, because its rights, network or folders changed. Your home and workspace are kept.',
  );

/** A sandbox, for clean-up, polling and reattaching. None of these may start one. */
export type ExistingSandbox = Omit<Sandbox, 'ensureRunning' | 'whenSetUp' | 'rebuild' | 'openPty' | 'spawn' | 'run'>;

export class Sandbox {
  readonly activity: Activity;
  readonly disk: DiskState;
  /** Its user's part of the server's memory. */
  readonly memory: UserMemory;
  /** The programs that a terminal or a chat wants kept. A supervisor is told to end all others. */
  readonly claims = new Set<string>();
  /** What is newer than its container, which may be a stopped one. */
  outdated: Review['outdated'] = [];
  /** While programs wait for `sandbox.setup` or the user's dotfiles. server/setup keeps this up to date. */
  setupWait?: { status(): string | undefined; join(onProgress: OnProgress): Promise<void> };
  private current: State = { name: 'stopped' };
  private readonly events = new EventEmitter().setMaxListeners(0);

  constructor(
    readonly spec: SandboxSpec,
    private readonly context: SandboxContext,
  ) {
    this.memory = context.memory.of(spec.id);
    this.disk = new DiskState(() => context.driver.disk?.limitOf(spec.settings));
    this.activity = new Activity(
      () => spec.settings,
      () => context.changes.emit('quiet', spec.id),
    );
  }

  get id(): string {
    return this.spec.id;
  }

  /** Its user's own, as they are now. A container that runs may have been made with earlier ones. */
  get settings(): SandboxSettings {
    return this.spec.settings;
  }

  /** The workspace's path inside the sandbox. */
  get workspace(): string {
    return this.context.driver.workspace;
  }

  get isolated(): boolean {
    return this.context.driver.isolated;
  }

  /** Never on the host, where the server already has the user's environment. Nor may a .bashrc give a shell to a user who has none. */
  get runsStartupFiles(): boolean {
    return this.isolated && !!this.context.hasShell?.(this.id);
  }

  get state(): State['name'] {
    return this.current.name;
  }

  get running(): RunningSandbox | undefined {
    return this.current.name === 'running' ? this.current.running : undefined;
  }

  /** The newest step while it starts. */
  get progress(): string | undefined {
    return this.current.name === 'starting' ? this.current.progress : undefined;
  }

  /** Why it last stopped, or failed to start. */
  get stopCause(): SandtermError | undefined {
    return this.current.name === 'stopped' ? this.current.cause : undefined;
  }

  /** For a user's request alone. Any number of callers share one start. */
  async ensureRunning(onProgress: OnProgress = () => {}): Promise<RunningSandbox> {
    if (this.progress) onProgress(this.progress);
    this.events.on('progress', onProgress);
    const running = unlessAborted(this.startOrJoin(onProgress), this.context.closing);
    return running.finally(() => this.events.off('progress', onProgress));
  }

  /** As `ensureRunning`, for a terminal, a chat or ssh, which wait for the setup. A stop meanwhile is their error. */
  async whenSetUp(onProgress: OnProgress = () => {}): Promise<RunningSandbox> {
    const running = await this.ensureRunning(onProgress);
    if (!this.setupWait) return running;
    await unlessAborted(this.setupWait.join(onProgress), this.context.closing);
    if (running === this.running) return running;
    const { current } = this;
    throw ('cause' in current && current.cause) || new SandtermError('SANDBOX_STOPPED', 'The sandbox was stopped.');
  }

  /** `check` may refuse it once the sandbox runs. */
  openPty(
    { check, ...program }: Program & { check?(): void },
    size: Size,
    onProgress?: OnProgress,
  ): Promise<PtyProcess> {
    return this.launch((running) => {
      check?.();
      return running.openPty(this.disk.confine(program), size);
    }, onProgress);
  }

  spawn(program: Program, onProgress?: OnProgress): Promise<SpawnedProcess> {
    return this.launch((running) => running.spawn(this.disk.confine(program)), onProgress);
  }

  async run(command: Command): Promise<RunResult> {
    return runToEnd(await this.spawn({ ...command, hasNoInput: true }));
  }

  /** Takes it up if the engine has it running. */
  async adopt(): Promise<RunningSandbox | undefined> {
    const { current } = this;
    if (current.name === 'stopped') return this.begin('adopt', current.cause);
    return current.name === 'starting' ? current.done.catch(() => undefined) : this.running;
  }

  /** As `adopt`, but waits for an engine that does not answer. */
  async whenReachable(): Promise<RunningSandbox | undefined> {
    const { closing } = this.context;
    for (const deadline = Date.now() + OUTAGE_MS; Date.now() < deadline; await sleep(OUTAGE_CHECK_MS)) {
      closing.throwIfAborted();
      const running = await this.adopt().catch((error) => (isOutage(error) ? undefined : Promise.reject(error)));
      if (running?.isCutOff) await this.checkAlive();
      closing.throwIfAborted();
      if (running ? this.running === running && !running.isCutOff : !isOutage(this.stopCause)) return running;
    }
  }

  /** Its terminal or chat has stored all that it needs of a program. If that still runs, it is ended. */
  async forget(programId: string): Promise<void> {
    this.claims.delete(programId);
    // A link that is being opened may already have passed it over.
    if (this.current.name === 'starting') void this.adopt().then((running) => running?.forget(programId));
    await this.running?.forget(programId);
  }

  stop(cause: SandtermError): Promise<void> {
    return this.current.name === 'stopping' ? this.current.done : this.windDown(cause);
  }

  /** As `stop`, and no start comes before `change` is made. */
  stopAnd(cause: SandtermError, change: () => Promise<void>): Promise<void> {
    return this.windDown(cause, change);
  }

  /** Deletes it with its files. No start comes between, which would be left with folders that it cannot write to. */
  purge(cause: SandtermError): Promise<void> {
    return this.windDown(cause, () => this.context.driver.remove(this.id));
  }

  /** Takes a reading of what it uses, if the engine gives one. */
  async measure(): Promise<void> {
    const { running } = this;
    const usage = await this.context.driver.usage(this.id).catch(() => undefined);
    if (usage) this.activity.noteUsage(usage);
    const kills = this.isolated && running?.withoutSupervisor ? await running.countMemoryKills() : undefined;
    if (kills !== undefined) running?.memoryKills.note(kills);
  }

  /** Notes what is newer than it, or stops it for a change that cannot wait. True if it was stopped. Never rejects. */
  async review(): Promise<boolean> {
    const { current, context } = this;
    if (current.name !== 'running' && !(current.name === 'stopped' && context.driver.discard)) return false;
    try {
      const { mustStop = false, outdated = [] } = (await context.driver.review?.(this.spec)) ?? {};
      if (current !== this.current || context.closing.aborted) return false;
      if (`${outdated}` !== `${this.outdated}`) {
        this.outdated = outdated;
        context.changes.emit('state', this.id);
      }
      if (mustStop) await this.stop(settingsChanged());
      return mustStop;
    } catch (err) {
      context.log.debug({ err, sandbox: this.id }, 'could not compare a sandbox with the config');
      return false;
    }
  }

  /** Makes it anew from today's settings, keeping the workspace and the home. */
  async rebuild(cause: SandtermError): Promise<void> {
    await this.windDown(cause, async () => this.context.driver.discard?.(this.id));
    await this.ensureRunning();
  }

  /** Asks the engine whether the sandbox is really there, and returns why not. */
  async checkAlive(): Promise<SandtermError | undefined> {
    const { running } = this;
    const cause = await this.context.driver.diagnose(this.id);
    if (!running || running !== this.running) return cause && (this.stopCause ?? cause);
    if (!cause || isOutage(cause)) running.noteOutage(cause);
    else {
      running.abandon(cause);
      this.enter({ name: 'stopped', cause });
    }
    return cause;
  }

  private enter(state: State): void {
    // The next review says what a new container lacks, or whether a stopped one is kept.
    if (state.name === 'running' || !this.context.driver.discard) this.outdated = [];
    this.current = state;
    this.context.changes.emit('state', this.id);
  }

  private async startOrJoin(onProgress: OnProgress): Promise<RunningSandbox> {
    for (;;) {
      const { current, context } = this;
      context.closing.throwIfAborted();
      if (current.name === 'running' && !current.running.isCutOff) return current.running;
      if (current.name === 'running') await this.recover(current.running, onProgress);
      else if (current.name === 'stopping') await current.done.catch(() => {});
      else if (current.name === 'starting') await current.done;
      else {
        context.admit(this.id);
        this.disk.checkStart();
        await this.begin('start');
      }
    }
  }

  /** A container that was paused is resumed. An engine that is still away is the request's error. */
  private async recover(running: RunningSandbox, onProgress: OnProgress): Promise<void> {
    if (running.trouble) onProgress(running.trouble.message);
    if (!isOutage(await this.checkAlive())) return;
    if ((await this.context.driver.start(this.spec, onProgress)) !== running.containerId && running === this.running) {
      const cause = new SandtermError('SANDBOX_STOPPED', "The sandbox's container was replaced. Files are kept.");
      running.abandon(cause);
      return this.enter({ name: 'stopped', cause });
    }
    const cause = await this.checkAlive();
    if (isOutage(cause)) throw cause;
  }

  private begin(how: 'start' | 'adopt', lastCause?: SandtermError) {
    const report: OnProgress = (progress) => {
      starting.progress = progress;
      this.events.emit('progress', progress);
      this.context.changes.emit('state', this.id);
    };
    const slow = setTimeout(() => starting.progress ?? report(SLOW_NOTICE), SLOW_MS);
    const leave = (next: State) => this.current === starting && this.enter(next);
    const turn = new StartTurn(this.context, report);
    const done = (async () => {
      try {
        const { driver } = this.context;
        const containerId =
          how === 'start' ? await driver.start(this.spec, report, turn.take) : await driver.adopt(this.spec);
        // An entrypoint may idle for seconds, which is no reason for others to wait.
        if (this.settings.entrypoint) turn.end();
        const running = containerId ? await this.takeUp(containerId, how === 'adopt') : undefined;
        // A shutdown that began meanwhile has passed it over, and would end programs that were resumed in it.
        if (this.context.closing.aborted) running?.supervision.close();
        this.context.closing.throwIfAborted();
        leave(
          running
            ? { name: 'running', running }
            : { name: 'stopped', cause: isOutage(lastCause) ? undefined : lastCause },
        );
        void this.review();
        return running;
      } catch (error) {
        leave({ name: 'stopped', cause: error instanceof SandtermError ? error : undefined });
        throw error;
      } finally {
        clearTimeout(slow);
        turn.end();
      }
    })();
    const starting: State & { name: 'starting' } = { name: 'starting', turn, done };
    this.enter(starting);
    return done;
  }

  private async takeUp(containerId: ContainerId, isAdopted: boolean): Promise<RunningSandbox | undefined> {
    const { driver, markers, log } = this.context;
    const entrypoint = this.settings.entrypoint ? await this.awaitEntrypoint() : undefined;
    const running = new RunningSandbox(this, this.context, containerId, isAdopted);
    running.entrypoint = entrypoint;
    await running.supervision.whenLinked();
    if (isAdopted && running.supervision.absence?.remedy === 'restart' && !(await this.holdsSessions(running))) {
      log.info({ sandbox: this.id }, 'stopping a sandbox that has no supervisor and holds no work');
      running.supervision.close();
      return void (await driver.stop(this.id));
    }
    await running.endTree(markers.orphans);
    await this.context.prepare?.(running);
    this.activity.noteStart();
    return running;
  }

  private async awaitEntrypoint() {
    const { driver, log } = this.context;
    const outcome = await awaitEntrypoint((command) => driver.spawn(this.id, command));
    // Its output is the sandbox's, and stays out of the log.
    if (outcome?.problem) log.warn({ sandbox: this.id }, "the image's entrypoint did not run its arguments");
    return outcome;
  }

  private async holdsSessions(running: RunningSandbox): Promise<boolean> {
    return (await running.run({ argv: ['sh', '-c', HOLDS_SESSIONS] }).catch(() => undefined))?.code !== 1;
  }

  private windDown(cause: SandtermError, then?: () => Promise<void>): Promise<void> {
    const before = this.current;
    if (before.name === 'starting') before.turn.giveUp(cause);
    const done = (async () => {
      const earlier = 'done' in before ? await before.done.catch(() => undefined) : undefined;
      await (before.name === 'running' ? before.running : earlier)?.endAll(cause);
      await this.context.driver.stop(this.id);
      this.context.log.info({ sandbox: this.id, cause: cause.message }, 'sandbox stopped');
      await then?.();
      if (then) this.outdated = [];
    })().finally(() => this.current === stopping && this.enter({ name: 'stopped', cause }));
    const stopping: State = { name: 'stopping', cause, done };
    this.enter(stopping);
    return done;
  }

  /** Trusts that the sandbox still runs, which saves a round trip, and starts it again if that was wrong. */
  private async launch<Process extends PtyProcess | SpawnedProcess>(
    open: (running: RunningSandbox) => Promise<Process>,
    onProgress?: OnProgress,
  ): Promise<Process> {
    const opening = open(await this.ensureRunning(onProgress));
    const wanted = new AbortController();
    const slow = setTimeout(async () => {
      onProgress?.(SLOW_NOTICE);
      const cause = await this.checkAlive();
      if (cause) wanted.abort(cause);
    }, SLOW_MS);
    try {
      return await unlessAborted(opening, wanted.signal, (late) => late.end()).finally(() => clearTimeout(slow));
    } catch (error) {
      const isSettled = OWN_FAULTS.has((error as SandtermError).code) || (wanted.signal.aborted && isOutage(error));
      if (isSettled || !(await this.checkAlive())) throw error;
      return open(await this.ensureRunning(onProgress)).catch(async (again) => {
        throw (await this.checkAlive()) ?? again;
      });
    }
  }
}

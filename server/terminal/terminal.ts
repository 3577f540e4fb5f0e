// A terminal of sandterm.v1, and its lifecycle. It outlives its sockets and the server, and keeps its last screen.
import type { TerminalInfo } from '../protocol/api.ts';
import { CLOSE_TRY_AGAIN, DEFAULT_SIZE } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import { isTyping } from '../protocol/input-reports.ts';
import type { Size } from '../protocol/terminal.ts';
import { Tap } from '../recordings/tap.ts';
import type { Ending, PtyProcess } from '../sandbox/process.ts';
import { type Sandbox, SLOW_MS, SLOW_NOTICE } from '../sandbox/sandbox.ts';
import { unlessAborted } from '../sandbox/waits.ts';
import { Audience } from './audience.ts';
import type { TerminalContext } from './context.ts';
import { closedByOwner, exitOf, serverStopped } from './endings.ts';
import { Foreground } from './foreground.ts';
import { isUnderTmux, pidOf, releaseProgram, resumeProgram, startProgram } from './holder.ts';
import { jobsOf } from './jobs.ts';
import { LeftJobs } from './left-jobs.ts';
import { outOfSight } from './old-screen.ts';
import { Pacer } from './pacer.ts';
import type { Launch } from './profiles.ts';
import { type Before, Run } from './run.ts';
import type { Colors } from './screen/pool.ts';
import { resumptionOf, type SavedScreen } from './screen-file.ts';
import type { TerminalRecord } from './store.ts';
import type { Viewer } from './viewer.ts';

/** docs/architecture.md has the diagram. */
type State =
  | { name: 'starting'; cancel: AbortController }
  | { name: 'running'; run: Run; foreground: Foreground }
  | { name: 'exited' };

interface Opened extends Before {
  process: PtyProcess;
}

export class Terminal {
  readonly audience: Audience;
  readonly leftJobs: LeftJobs;
  readonly tap: Tap;
  /** Settles when the newest run has ended and is saved, or has failed to start. */
  settled: Promise<void> = Promise.resolve();
  /** Resolves once the newest run's program runs. */
  started: Promise<void> = Promise.resolve();
  lastOutputAt = 0;
  private state: State = { name: 'exited' };
  /** The size that the program was last given. */
  private size: Size = DEFAULT_SIZE;
  private colors?: Colors;
  private isDiscarded = false;
  private starts = 0;
  /** Gives back what its profile has borrowed, such as a chat. */
  private release?: () => void;
  /** Where an emulator last failed, and the checkpoint that was replayed. If that fails too, the output is skipped. */
  private failure?: { offset: number; replayedFrom?: number };
  private readonly pacer: Pacer;

  constructor(
    readonly record: TerminalRecord,
    private readonly sandbox: Sandbox,
    private readonly context: TerminalContext,
  ) {
    this.pacer = new Pacer(context.lastKey, context.floodsOf(record.userId));
    this.tap = new Tap(context.recordings, { terminalId: record.id, userId: record.userId, profile: record.profile });
    this.audience = new Audience(record.id, this.tap);
    this.tap.onChange = () => {
      this.audience.tellRecording();
      this.noteChange();
    };
    const owner = { save: () => void context.store.trySave(record), onChange: () => this.noteChange() };
    this.leftJobs = new LeftJobs(record, sandbox, owner);
  }

  get hasExited(): boolean {
    return this.state.name === 'exited';
  }

  get foreground(): Foreground | undefined {
    return this.state.name === 'running' ? this.state.foreground : undefined;
  }

  private get run(): Run | undefined {
    return this.state.name === 'running' ? this.state.run : undefined;
  }

  describe(): TerminalInfo {
    const viewers = this.audience.viewers.map(({ identity }) => identity);
    const running = { title: this.run?.title ?? '', foreground: this.foreground?.value };
    const { program: _, leftBy: __, ...record } = this.record;
    const { list } = this.leftJobs;
    const leftJobs = list.length > 0 ? list : undefined;
    return {
      ...record,
      ...this.size,
      ...running,
      state: this.state.name,
      viewers,
      leftJobs,
      recording: this.tap.notice,
    };
  }

  /** Resolves once the program runs. What to run is asked only once the run before has let go of all that it held. */
  start(resolveLaunch: () => Promise<Launch>): Promise<void> {
    const { record, audience } = this;
    const { store } = this.context;
    this.starts++;
    const open = async (signal: AbortSignal): Promise<Opened> => {
      const launch = await unlessAborted(resolveLaunch(), signal, (late) => late.release?.());
      this.release = launch.release;
      if (launch.record) this.tap.checkRoom();
      const previous = record.exit && (await store.loadScreen(record.id));
      const sizeNow = () => (this.size = audience.wantedSize ?? previous?.size ?? this.size);
      const tell = (message: string) => audience.tell({ type: 'status', message });
      const reserve = async () => {
        if (!signal.aborted) await store.trySave({ ...record, persist: true, exit: undefined });
      };
      const starting = startProgram(this.sandbox, record.id, launch, sizeNow, tell, reserve);
      const heldAs = ({ journal }: PtyProcess) => ({ persist: launch.persist, program: journal?.id ?? null });
      const endLate = (late: PtyProcess) =>
        late.end().then(() => releaseProgram(this.sandbox, { ...record, ...heldAs(late) }));
      const process = await unlessAborted(starting, signal, endLate);
      if (launch.record) this.tap.beginForOperator(this.size);
      Object.assign(record, heldAs(process), { exit: undefined });
      // Viewers are about to be told that it runs, and the next server ends a program that no row names.
      await store.trySave(record);
      // Admins may watch this run, but perhaps not the one before.
      return { process, above: previous && launch.record ? outOfSight(previous) : previous };
    };
    return this.begin(open, (error) => {
      if (record.exit) void store.trySave(record);
      this.enter({ name: 'exited' });
      this.giveBack();
      for (const viewer of audience.viewers) viewer.refuse(error);
    });
  }

  /** Carries on with the program that its record names, once the engine answers. `goneBy` is why, if that is gone. */
  resume(release = this.release, goneBy: SandtermError = serverStopped()): void {
    const { record, failure } = this;
    this.release = release;
    if (record.program) this.sandbox.claims.add(record.program);
    const open = async (signal: AbortSignal): Promise<Opened> => {
      const before = await this.loadBefore();
      const saved = before.resumed?.offset ?? 0;
      const offset = failure?.replayedFrom === saved ? failure.offset : saved;
      if (failure) failure.replayedFrom = saved;
      this.size = (before.resumed ?? before.above)?.size ?? this.size;
      const process = await unlessAborted(resumeProgram(this.sandbox, record, offset, this.size), signal, (late) =>
        late?.output.resume(),
      );
      if (!process) throw goneBy;
      return { process, ...before };
    };
    const onFailure = (cause: unknown) => {
      // A server that shuts down meanwhile leaves it to the next.
      if (cause !== goneBy && (cause as SandtermError).code === 'SERVER_STOPPED') return;
      return this.finish({ code: null, cause: cause instanceof SandtermError ? cause : goneBy });
    };
    this.begin(open, onFailure).catch(() => {});
  }

  attach(viewer: Viewer, client?: string): void {
    this.audience.add(viewer, client);
    viewer.peer.onClose(() => {
      this.audience.remove(viewer);
      this.fit();
      this.noteChange();
    });
    this.fit();
    this.noteChange();
    const { run, sandbox } = this;
    const waitsFor = sandbox.progress ?? sandbox.running?.trouble?.message ?? sandbox.setupWait?.status();
    if (run?.isLive) this.audience.greet(viewer, run);
    else if (this.hasExited) void this.showEnded(viewer);
    else if (waitsFor) viewer.tell({ type: 'status', message: waitsFor });
    // Nothing reports on a program that is being resumed.
    else if (!this.record.exit && (this.record.program || this.record.persist)) {
      setTimeout(() => viewer.isWaiting && viewer.tell({ type: 'status', message: SLOW_NOTICE }), SLOW_MS).unref();
    }
  }

  type(viewer: Viewer, bytes: Uint8Array): void {
    if (this.hasExited) return;
    if (isTyping(bytes)) {
      this.audience.noteTyping(viewer);
      this.fit();
      this.pacer.noteInput(bytes);
      this.sandbox.activity.noteInput();
    }
    this.audience.addInput(viewer, bytes);
  }

  /** Takes the size of the viewer who decides it. With none, it stays as it is. */
  fit(): void {
    const size = this.audience.wantedSize;
    if (!this.run?.isLive || !size || (size.cols === this.size.cols && size.rows === this.size.rows)) return;
    this.size = size;
    this.run.resize(size);
    this.noteChange();
  }

  setColors(colors: Colors): void {
    this.colors = colors;
    this.run?.screen.setColors(colors);
  }

  async jobs(): Promise<string[]> {
    const [{ running }, pid] = [this.sandbox, await this.pid()];
    const own = running && pid ? await jobsOf(running, pid, isUnderTmux(this.record)) : [];
    return [...own, ...this.leftJobs.list.map(({ command }) => command)];
  }

  /** Ends its program, or gives up waiting for one, and ends the jobs that earlier ones left. */
  async kill(): Promise<void> {
    const hasRun = this.run || this.record.program || (this.record.persist && !this.record.exit);
    const cause = hasRun
      ? closedByOwner()
      : new SandtermError('CONFLICT', 'This terminal was ended before it had started.');
    // A run that is resumed meanwhile is the same program. One that its user starts after the exit is not.
    const { starts } = this;
    const isMeant = () => starts === this.starts || this.isDiscarded;
    for (let settled: unknown; settled !== this.settled && isMeant(); await settled) {
      settled = this.settled;
      if (this.state.name === 'starting') this.state.cancel.abort(cause);
      else void this.run?.process.end(cause);
    }
    await this.leftJobs.endAll();
  }

  /** As `kill`, for one that is being deleted. Its last screen is not saved. */
  discard(): Promise<void> {
    this.isDiscarded = true;
    return this.kill();
  }

  /** For a server that shuts down, once the sandbox has ended its program or let go of it. */
  async leave(keepPrograms: boolean): Promise<void> {
    if (this.state.name === 'starting') this.state.cancel.abort(serverStopped());
    await this.settled;
    await this.leftJobs.leave(keepPrograms);
  }

  private enter(state: State): void {
    this.state = state;
    this.noteChange();
  }

  private noteChange(): void {
    this.context.onChange(this.record.userId);
  }

  private giveBack(): void {
    this.release?.();
    this.release = undefined;
  }

  private async pid(): Promise<number | undefined> {
    return this.run && pidOf(this.sandbox, this.record, this.run.process);
  }

  private async loadBefore(): Promise<Before> {
    const { record } = this;
    const saved = await this.context.screens.load(record.userId, record.id);
    const isOwn = isUnderTmux(record) || saved?.position?.program === record.program;
    return saved && isOwn ? { resumed: resumptionOf(saved) } : { above: saved };
  }

  private begin(open: (signal: AbortSignal) => Promise<Opened>, onFailure: (error: unknown) => unknown): Promise<void> {
    const cancel = new AbortController();
    this.enter({ name: 'starting', cancel });
    this.audience.beginRun();
    const opening = this.settled.then(() => open(cancel.signal));
    const failed = async (error: unknown) => {
      this.audience.input.close();
      await onFailure(error);
    };
    this.settled = opening
      .then((opened) => this.play(this.beginRun(opened), cancel.signal), failed)
      .catch((err) => this.context.log.error({ err, terminal: this.record.id }, 'a terminal failed'));
    this.started = opening.then(() => {});
    return this.started;
  }

  /** Apart from `play`, which would keep the screen from before in memory for as long as the program runs. */
  private beginRun({ process, ...before }: Opened): Run {
    const { record, audience, context } = this;
    const foreground = new Foreground(() => this.pid());
    const run: Run = new Run(process, before, {
      screens: context.screens,
      userId: record.userId,
      terminalId: record.id,
      size: this.size,
      input: audience.input,
      pacer: this.pacer,
      tap: this.tap,
      onLive: () => {
        this.size = run.size;
        for (const viewer of audience.viewers) audience.greet(viewer, run);
        this.fit();
      },
      onOutput: (bytes) => {
        for (const viewer of audience.viewers) viewer.output(bytes);
        this.lastOutputAt = Date.now();
        this.sandbox.activity.noteOutput();
        foreground.noteOutput(bytes);
      },
      onSize: (size) => audience.resized(size),
      onTitle: () => this.noteChange(),
      onSave: (screen) => context.store.saveScreen(record, screen),
      onFailure: (err) => this.noteEmulatorFailure(err, process),
    });
    this.enter({ name: 'running', run, foreground });
    if (this.colors) run.screen.setColors(this.colors);
    return run;
  }

  private async play(run: Run, cancel: AbortSignal): Promise<void> {
    const { record, audience } = this;
    if (cancel.aborted) void run.process.end(cancel.reason);
    const ending = await run.play();
    const isShown = audience.viewers.some(({ isCurrent }) => !isCurrent);
    const last = await run.close({ isShown, isKept: !this.isDiscarded });
    const code = ending.cause?.code;
    const isKept =
      ending.isDetached || (isUnderTmux(record) && (code === 'SERVER_STOPPED' || code === 'SANDBOX_UNAVAILABLE'));
    if (!isKept) return this.finish(ending, last);
    if (code === 'SERVER_STOPPED') return;
    // A viewer follows one run, so each is told to connect again.
    for (const { peer } of audience.viewers) peer.close(CLOSE_TRY_AGAIN, `${ending.cause?.message}`);
    this.resume(
      this.release,
      new SandtermError('SANDBOX_STOPPED', `${ending.cause?.message} This terminal did not outlast that.`),
    );
  }

  /** With a journal, the screen is rebuilt from the last checkpoint, and the program notices nothing. */
  private noteEmulatorFailure(err: Error, process: PtyProcess): void {
    this.context.log.error({ err, terminal: this.record.id }, 'the emulator failed');
    const cause = new SandtermError('INTERNAL', "The server's screen emulator failed; its log has the cause.");
    if (!process.journal) return void process.end(cause);
    this.failure = { ...this.failure, offset: process.journal.offset };
    process.detach(cause);
  }

  private async finish(ending: Ending, last?: SavedScreen): Promise<void> {
    const held = { ...this.record };
    this.failure = undefined;
    const mayHaveJobs = held.program && ending.code !== null && ending.cause?.code !== 'TERMINAL_CLOSED';
    const leftBy = mayHaveJobs ? [...held.leftBy, held.program] : held.leftBy;
    Object.assign(this.record, { exit: exitOf(ending), program: null, leftBy });
    // Until a tmux session has gone, the next server must find it in the store.
    const saving = isUnderTmux(held) ? undefined : this.context.store.trySave(this.record);
    this.enter({ name: 'exited' });
    this.giveBack();
    void this.tap.end();
    for (const viewer of this.audience.viewers) {
      if (viewer.isWaiting) void this.showEnded(viewer);
      else viewer.dismiss(this.record.exit, viewer.isCurrent ? undefined : last);
    }
    // Until the exit is stored, the next server must be able to learn it from the supervisor.
    await saving;
    if (mayHaveJobs) void this.leftJobs.follow();
    else await releaseProgram(this.sandbox, held);
    if (isUnderTmux(held)) await this.context.store.trySave(this.record);
  }

  private async showEnded(viewer: Viewer): Promise<void> {
    const last = await this.context.store.loadScreen(this.record.id);
    // It was started again meanwhile, and greets this viewer itself.
    if (!this.hasExited) return;
    this.audience.announce(viewer, last?.size ?? this.size);
    viewer.dismiss(this.record.exit, last);
  }
}

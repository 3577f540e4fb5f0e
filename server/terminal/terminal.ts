// A terminal of sandterm.v1. It outlives its sockets, and after its program it keeps the last screen.
import type { Logger } from 'pino';
import type { TerminalExit, TerminalInfo } from '../protocol/api.ts';
import { CLOSE_TRY_AGAIN, DEFAULT_SIZE } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import { isTyping } from '../protocol/input-reports.ts';
import type { Size } from '../protocol/terminal.ts';
import type { OnProgress } from '../sandbox/driver.ts';
import type { Ending } from '../sandbox/process.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { Audience } from './audience.ts';
import { Foreground } from './foreground.ts';
import { InputQueue } from './frames.ts';
import { jobsOf } from './jobs.ts';
import { explainKill, saysKilled } from './killed-job.ts';
import { type LastKey, Pacer } from './pacer.ts';
import type { Launch } from './profiles.ts';
import { type Attachment, Run } from './run.ts';
import type { Colors, EmulatorPool } from './screen/pool.ts';
import type { ScreenBudget } from './screen-budget.ts';
import type { TerminalRecord, TerminalStore } from './store.ts';
import { TmuxSession } from './tmux/session.ts';
import type { Repaint, Viewer } from './viewer.ts';

export interface TerminalContext {
  pool: EmulatorPool;
  store: TerminalStore;
  scrollback: number;
  lastKey: LastKey;
  budgetOf(userId: string): ScreenBudget;
  /** What `describe` gives may have changed. */
  onChange(userId: string): void;
  log: Logger;
}

export const serverStopped = () => new SandtermError('SERVER_STOPPED', 'This terminal ended when the server stopped.');

const closed = () => new SandtermError('TERMINAL_CLOSED', 'This terminal was closed by its owner.');

export function exitOf({ code, cause }: Ending): TerminalExit {
  return { code: code ?? -1, at: Date.now(), reason: cause?.code, message: cause?.message };
}

export class Terminal {
  readonly audience = new Audience();
  /** Settles when the newest run has ended and is saved, or has failed to start. */
  settled: Promise<void> = Promise.resolve();
  /** Resolves once the newest run's program runs. */
  started: Promise<void> = Promise.resolve();
  foreground?: Foreground;
  private state: TerminalInfo['state'] = 'exited';
  private size: Size = DEFAULT_SIZE;
  private run?: Run;
  private input = new InputQueue();
  private isKilled = false;
  /** Gives up waiting for the sandbox, which may take minutes. */
  private cancelStart = () => {};
  /** What viewers are told if the tmux session turns out to be gone. */
  private cutOffBy?: SandtermError;
  private colors?: Colors;
  private listingJobs?: Promise<string[]>;
  private readonly tmux: TmuxSession;
  private readonly pacer: Pacer;

  constructor(
    readonly record: TerminalRecord,
    private readonly sandbox: Sandbox,
    private readonly context: TerminalContext,
  ) {
    this.pacer = new Pacer(context.lastKey);
    this.tmux = new TmuxSession(sandbox, record.id, context.scrollback);
  }

  get hasExited(): boolean {
    return this.state === 'exited';
  }

  describe(): TerminalInfo {
    const viewers = this.audience.viewers.map(({ identity }) => identity);
    const running = { title: this.run?.title ?? '', foreground: this.foreground?.value };
    return { ...this.record, ...this.size, ...running, state: this.state, viewers };
  }

  /** Takes up its tmux session once the engine answers, or ends as any other terminal did. */
  adopt(after: Promise<unknown>, cutOffBy: SandtermError = serverStopped()): void {
    this.cutOffBy = cutOffBy;
    const reached = after.then(() => this.sandbox.whenReachable());
    this.start(() => this.unlessKilled(() => reached).then(() => undefined))
      .catch(() => reached.then(() => (this.isKilled ? this.endAbandonedSession() : undefined)))
      .catch(() => {});
  }

  /** Resolves once the program runs. What to run is asked only once the run before has let go of all that it held. */
  start(resolveLaunch: () => Promise<Launch | undefined>): Promise<void> {
    this.enter('starting');
    this.isKilled = false;
    this.input = new InputQueue();
    const launching = this.settled.then(resolveLaunch);
    const opening = launching.then((launch) => this.open(launch));
    const release = () => launching.then((launch) => launch?.release?.()).catch(() => {});
    this.settled = opening
      .then(
        (run) => this.play(run),
        (error) => this.failToStart(error),
      )
      .catch((err) => this.context.log.error({ err, terminal: this.record.id }, 'a terminal failed'))
      .finally(release);
    this.started = opening.then(() => {});
    return this.started;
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
    if (this.run) this.greet(viewer, this.run);
    else if (this.hasExited) void this.showEnded(viewer);
    else if (this.sandbox.progress) viewer.tell({ type: 'status', message: this.sandbox.progress });
  }

  type(viewer: Viewer, bytes: Uint8Array): void {
    if (this.hasExited) return;
    if (!isTyping(bytes)) {
      this.audience.countInput(viewer, bytes.length);
      return this.input.add(bytes, viewer.peer);
    }
    this.audience.noteInput(viewer, bytes.length);
    this.fit();
    this.input.add(bytes, viewer.peer);
    this.pacer.noteInput(bytes);
    this.sandbox.activity.noteInput();
  }

  /** Takes the size of the viewer who decides it. With none, it stays as it is. */
  fit(): void {
    const size = this.audience.wantedSize;
    if (!size || (size.cols === this.size.cols && size.rows === this.size.rows)) return;
    this.size = size;
    this.run?.resize(size);
    for (const viewer of this.audience.viewers) viewer.resized(size);
    this.noteChange();
  }

  setColors(colors: Colors): void {
    this.colors = colors;
    this.run?.emulator.setColors(colors);
  }

  /** Callers at the same time share one exec. */
  jobs(): Promise<string[]> {
    this.listingJobs ??= this.listJobs().finally(() => {
      this.listingJobs = undefined;
    });
    return this.listingJobs;
  }

  async kill(): Promise<void> {
    this.isKilled = true;
    this.cancelStart();
    await this.run?.process.end(closed());
    await this.settled;
    await this.endAbandonedSession();
  }

  private enter(state: TerminalInfo['state']): void {
    this.state = state;
    this.foreground = state === 'running' ? new Foreground(() => this.pid()) : undefined;
    this.noteChange();
  }

  private noteChange(): void {
    this.context.onChange(this.record.userId);
  }

  /** A session that could not be taken up, as when the engine was out of reach, may still run. */
  private async endAbandonedSession(): Promise<void> {
    const reason = this.record.exit?.reason;
    if (!this.record.persist || !reason || reason === 'TERMINAL_CLOSED') return;
    await this.tmux.end().catch((err) => this.context.log.warn({ err }, 'could not end a tmux session'));
  }

  private async pid(): Promise<number | undefined> {
    return this.run && (this.record.persist ? this.tmux.pid() : this.run.process.pid);
  }

  private async listJobs(): Promise<string[]> {
    const pid = await this.pid();
    return pid ? jobsOf(this.sandbox, pid, this.record.persist) : [];
  }

  private unlessKilled(wait: () => Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      this.cancelStart = () => reject(new SandtermError('CONFLICT', 'This terminal was ended before it had started.'));
      if (this.isKilled) this.cancelStart();
      else wait().then(resolve, reject);
    });
  }

  /** With no launch, the program is the one in its tmux session. */
  private async reach(launch?: Launch): Promise<Attachment> {
    if (!launch) return (await this.tmux.exists()) ? this.tmux.attach(this.size) : Promise.reject(serverStopped());
    const tellStatus: OnProgress = (message) => {
      for (const viewer of this.audience.viewers) viewer.tell({ type: 'status', message });
    };
    await this.unlessKilled(() => this.sandbox.ensureRunning(tellStatus));
    await this.endAbandonedSession();
    const program = { argv: launch.command, cwd: launch.cwd, env: launch.env };
    if (launch.persist) return this.tmux.create(program, this.size, tellStatus);
    const process = await this.sandbox.openPty(program, this.size, tellStatus);
    return Object.assign(process, { resize: process.channel.resize });
  }

  private async open(launch?: Launch): Promise<Run> {
    const { id } = this.record;
    const { pool, store, scrollback, log } = this.context;
    const previous = this.record.exit || !launch ? await store.loadScreen(id) : undefined;
    const size = this.audience.wantedSize ?? previous?.size ?? this.size;
    this.size = size;
    const process = await this.reach(launch);
    if (this.size !== size) process.resize(this.size);
    Object.assign(this.record, { persist: launch?.persist ?? true, exit: undefined });
    return new Run(process, {
      pool,
      scrollback,
      previous,
      size: this.size,
      input: this.input,
      pacer: this.pacer,
      budget: this.context.budgetOf(this.record.userId),
      isResumed: !launch,
      onOutput: (bytes) => {
        for (const viewer of this.audience.viewers) viewer.output(bytes);
        this.sandbox.activity.noteOutput();
        this.foreground?.noteOutput(bytes);
        if (saysKilled(bytes)) void explainKill(this.sandbox, this.audience);
      },
      onSave: (repaint) => void store.saveScreen(id, repaint),
      onFailure: (err) => {
        log.error({ err, terminal: id }, 'the emulator failed');
        return new SandtermError('INTERNAL', "The server's screen emulator failed; its log has the cause.");
      },
    });
  }

  private async play(run: Run): Promise<void> {
    const { store } = this.context;
    this.run = run;
    this.enter('running');
    if (this.colors) run.emulator.setColors(this.colors);
    if (this.isKilled) void run.process.end(closed());
    store.trySave(this.record);
    for (const viewer of this.audience.viewers) this.greet(viewer, run);

    const ending = await run.play();
    const last = await run.paint('all').catch(() => undefined);
    // Under tmux the program runs on. The next server takes it up, or this one once the engine answers again.
    const isCutOff = ending.cause?.code === 'SANDBOX_UNAVAILABLE';
    const isKept = this.record.persist && (isCutOff || ending.cause?.code === 'SERVER_STOPPED') && !this.isKilled;
    const saved = last && store.saveScreen(this.record.id, last);
    this.run = undefined;
    run.dispose();
    if (!isKept) this.finish(exitOf(ending), last);
    else if (isCutOff) this.reattach();
    await saved;
    if (this.record.persist && !isKept) await this.tmux.end();
  }

  /** A viewer follows one run, so each is told to connect again. */
  private reattach(): void {
    const problem = 'The link to the engine was lost, and this terminal did not outlast that. Files are kept.';
    this.adopt(Promise.resolve(), new SandtermError('SANDBOX_STOPPED', problem));
    for (const { peer } of [...this.audience.viewers]) peer.close(CLOSE_TRY_AGAIN, 'The link to the sandbox was lost.');
  }

  private finish(exit: TerminalExit, last?: Repaint): void {
    this.enter('exited');
    this.record.exit = exit;
    this.context.store.trySave(this.record);
    for (const viewer of this.audience.viewers) this.dismiss(viewer, viewer.isCurrent ? undefined : last);
  }

  private failToStart(error: unknown): void {
    this.enter('exited');
    this.input.discard();
    const wasAdopting = this.record.persist && !this.record.exit;
    if (wasAdopting) {
      this.record.exit = exitOf({ code: null, cause: this.cutOffBy });
      this.context.store.trySave(this.record);
    }
    for (const viewer of this.audience.viewers) {
      if (wasAdopting) void this.showEnded(viewer);
      else viewer.refuse(error);
    }
  }

  private greet(viewer: Viewer, run: Run): void {
    this.announce(viewer, this.size);
    viewer.begin(this.size, run.paint, run.isBlank);
  }

  private announce(viewer: Viewer, size: Size): void {
    const { readOnly } = viewer.identity;
    viewer.tell({ type: 'attached', terminalId: this.record.id, ...size, readOnly, ...this.audience.countOf(viewer) });
  }

  private async showEnded(viewer: Viewer): Promise<void> {
    const last = await this.context.store.loadScreen(this.record.id);
    // It was started again meanwhile, and greets this viewer itself.
    if (!this.hasExited) return;
    this.announce(viewer, last?.size ?? this.size);
    this.dismiss(viewer, last);
  }

  private dismiss(viewer: Viewer, last?: Repaint): void {
    const { code = -1, reason, message } = this.record.exit ?? {};
    if (last) viewer.show(last);
    viewer.tell({ type: 'exit', code, reason, message });
    viewer.peer.close(1000, message ?? `exit code ${code}`);
  }
}

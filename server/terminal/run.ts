// One run of a terminal's program. Its output goes to the viewers first, then to the emulator. No viewer paces it.
import type { SandtermError } from '../protocol/errors.ts';
import type { Size } from '../protocol/terminal.ts';
import type { Tap } from '../recordings/tap.ts';
import type { Ending, PtyProcess } from '../sandbox/process.ts';
import { Checkpoints } from './checkpoints.ts';
import type { Input } from './input.ts';
import { asHistory } from './old-screen.ts';
import type { Pacer } from './pacer.ts';
import type { Emulator, EmulatorPool } from './screen/pool.ts';
import type { ScreenBudget } from './screen-budget.ts';
import type { SavedScreen } from './screen-file.ts';
import type { Painter } from './viewer.ts';

/** The mark under which the supervisor keeps the offset up to which queries were answered. No client has this name. */
const ANSWERED = 'answered';
const GAP_NOTICE = Buffer.from(
  '\x18\r\n\x1b[7m Some earlier output was dropped, since the server could not take it. \x1b[27m\r\n',
);

export interface RunOptions {
  pool: EmulatorPool;
  scrollback: number;
  size: Size;
  input: Input;
  pacer: Pacer;
  budget: ScreenBudget;
  tap: Tap;
  /** The screen that was saved last. */
  previous?: SavedScreen;
  /** The program is the one that drew `previous`, and still counts on its modes. Otherwise it starts below it. */
  isResumed: boolean;
  /** The screen is up to date with all that the program did before this run. Comes once, before any output. */
  onLive(): void;
  onOutput(bytes: Buffer): void;
  onSize(size: Size): void;
  onTitle(): void;
  /** Resolves with whether the disk took it. */
  onSave(screen: SavedScreen): Promise<boolean>;
  onFailure(error: Error): void;
}

export class Run {
  title = '';
  /** Of the emulator, which follows the program's own by a moment. */
  size: Size;
  /** True until there is anything to repaint. */
  isBlank: boolean;
  /** False while old output is replayed, which viewers must not see: a bell would ring again. */
  isLive = false;
  readonly emulator: Emulator;
  private readonly checkpoints = new Checkpoints(async () => this.save(await this.checkpoint()));
  private readonly answeredUpTo: number;
  private hasGap: boolean;

  constructor(
    readonly process: PtyProcess,
    private readonly options: RunOptions,
  ) {
    const { pool, scrollback, size, input, previous, isResumed } = options;
    this.size = previous?.size ?? size;
    this.isBlank = !previous;
    this.hasGap = (process.journal?.offset ?? 0) > ((isResumed && previous?.position?.offset) || 0);
    this.answeredUpTo = process.journal?.marks.get(ANSWERED) ?? 0;
    this.emulator = pool.open({
      size: this.size,
      scrollback,
      onReply: (bytes, offset) => offset > this.answeredUpTo && input.answer(bytes, [ANSWERED, offset]),
      onTitle: (title) => {
        this.title = title;
        options.onTitle();
      },
      onDrain: () => process.output.resume(),
      onWeight: (bytes) => options.budget.note(this, bytes),
      onFailure: options.onFailure,
    });
    if (previous) this.emulator.write(isResumed ? previous.bytes : asHistory(previous));
    this.emulator.flush();
    if (!process.journal) this.applySize(size);
  }

  /** In the program's log, if it has one. */
  get offset(): number | undefined {
    return this.process.journal?.offset;
  }

  readonly paint: Painter = async (extent) => ({ size: this.size, bytes: await this.emulator.repaint(extent) });

  /** Starts the flow, and resolves when the program has ended and all its output was passed on. */
  async play(): Promise<Ending> {
    const { output, ended, journal } = this.process;
    const { input, tap } = this.options;
    input.connect(this.process);
    tap.follow(this);
    if (journal) {
      journal.onSize = (size) => this.applySize(size);
      journal.onGap = () => {
        this.hasGap = true;
        tap.dropped();
      };
    }
    this.goLiveIfCaughtUp();
    output.resume().on('data', (bytes: Buffer) => this.take(bytes));
    const ending = await ended;
    input.close();
    tap.unfollow();
    this.checkpoints.stop();
    return ending;
  }

  /** A supervisor puts the change into the program's log, and the emulator follows from there. */
  resize(size: Size): void {
    this.process.channel.resize(size);
    if (!this.process.journal) this.applySize(size);
  }

  /** The whole screen as it is now, with the place in the log that it stands for. */
  async checkpoint(): Promise<SavedScreen> {
    const { journal } = this.process;
    const position = journal && { program: journal.id, offset: journal.offset };
    return { ...(await this.paint('all')), position };
  }

  async save(screen: SavedScreen): Promise<boolean> {
    // No server reads the log before a saved screen again, so the recording must have it first.
    await this.options.tap.flush();
    const isSaved = await this.options.onSave(screen);
    if (isSaved && screen.position) this.process.journal?.confirm(screen.position.offset);
    return isSaved;
  }

  evict(cause: SandtermError): void {
    this.dispose();
    void this.process.end(cause);
  }

  dispose(): void {
    this.emulator.dispose();
    this.options.budget.release(this);
  }

  private take(bytes: Buffer): void {
    const { output, journal } = this.process;
    const end = journal?.offset ?? 1;
    this.isBlank = false;
    if (this.isLive) this.options.onOutput(bytes);
    // The emulator answers for a batch at a time, so none may reach across the place up to which that was done.
    const answered = this.answeredUpTo - (end - bytes.length);
    const old = journal && answered >= 0 && answered < bytes.length ? answered : undefined;
    if (old !== undefined) {
      this.emulator.write(bytes.subarray(0, old), this.answeredUpTo);
      this.emulator.flush();
    }
    if (!this.emulator.write(bytes.subarray(old), end)) output.pause();
    else if (this.isLive) this.giveWay(this.options.pacer.delayAfter(bytes.length));
    this.options.tap.output(bytes);
    this.checkpoints.noteChange(bytes.length);
    this.goLiveIfCaughtUp();
  }

  private applySize(size: Size): void {
    if (size.cols !== this.size.cols || size.rows !== this.size.rows) {
      this.size = size;
      this.emulator.resize(size);
      this.checkpoints.noteChange();
      this.options.onSize(size);
    }
    this.options.tap.resized();
    if (this.process.journal) this.goLiveIfCaughtUp();
  }

  private goLiveIfCaughtUp(): void {
    const { journal } = this.process;
    if (this.isLive || (journal && journal.offset < journal.backlogEnd)) return;
    // Here and not at the gap itself, from where it would have scrolled out of reach.
    if (this.hasGap) {
      this.emulator.write(GAP_NOTICE, journal?.offset);
      this.isBlank = false;
    }
    this.isLive = true;
    this.options.onLive();
  }

  private giveWay(delayMs: number): void {
    if (delayMs === 0) return;
    const { output } = this.process;
    output.pause();
    setTimeout(() => output.resume(), delayMs);
  }
}

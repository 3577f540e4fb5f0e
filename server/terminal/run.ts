// One run of a terminal's program. Its output goes to the viewers first, then to the emulator. No viewer paces it.
import type { Size } from '../protocol/terminal.ts';
import type { Tap } from '../recordings/tap.ts';
import type { Ending, PtyProcess } from '../sandbox/process.ts';
import { Checkpoints } from './checkpoints.ts';
import type { Input } from './input.ts';
import { asHistory } from './old-screen.ts';
import type { Pacer } from './pacer.ts';
import { RunScreen } from './run-screen.ts';
import type { Resumption, SavedScreen } from './screen-file.ts';
import type { Screens } from './screens.ts';
import type { Painter, Repaint } from './viewer.ts';

/** The mark under which the supervisor keeps the offset up to which queries were answered. No client has this name. */
const ANSWERED = 'answered';
const GAP_NOTICE = Buffer.from(
  '\x18\r\n\x1b[7m Some earlier output was dropped, since the server could not take it. \x1b[27m\r\n',
);

/** What was on the screen before. With neither, it begins blank. */
export interface Before {
  /** The program is the one that drew the saved screen, and still counts on its modes. */
  resumed?: Resumption;
  /** Another program's last screen, below which this one starts. */
  above?: Repaint;
}

export interface RunOptions {
  screens: Screens;
  userId: string;
  terminalId: string;
  size: Size;
  input: Input;
  pacer: Pacer;
  tap: Tap;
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
  title: string;
  /** True until there is anything to repaint. */
  isBlank: boolean;
  /** False while old output is replayed, which viewers must not see: a bell would ring again. */
  isLive = false;
  readonly screen: RunScreen;
  private readonly checkpoints = new Checkpoints(() => this.checkpoint());
  private readonly answeredUpTo: number;
  private hasGap: boolean;

  constructor(
    readonly process: PtyProcess,
    { resumed, above }: Before,
    private readonly options: RunOptions,
  ) {
    const { screens, userId, terminalId, size, input } = options;
    this.title = resumed?.title ?? '';
    this.isBlank = !resumed && !above;
    this.hasGap = (process.journal?.offset ?? 0) > (resumed?.offset ?? 0);
    this.answeredUpTo = process.journal?.marks.get(ANSWERED) ?? 0;
    this.screen = new RunScreen(screens, {
      userId,
      terminalId,
      size: resumed?.size ?? above?.size ?? size,
      resumed,
      onReply: (bytes, offset) => offset > this.answeredUpTo && input.answer(bytes, [ANSWERED, offset]),
      onTitle: (title) => {
        if (title === this.title) return;
        this.title = title;
        options.onTitle();
      },
      onDrain: () => process.output.resume(),
      onEvicted: (cause) => void process.end(cause),
      onFailure: options.onFailure,
    });
    if (above) {
      this.screen.beginWith(asHistory(above));
      this.checkpoints.noteChange();
    }
    if (!process.journal) this.applySize(size);
  }

  /** Of the screen, which follows the program's own by a moment. */
  get size(): Size {
    return this.screen.size;
  }

  /** In the program's log, if it has one. */
  get offset(): number | undefined {
    return this.process.journal?.offset;
  }

  readonly paint: Painter = async (extent) => ({ size: this.size, bytes: await this.screen.repaint(extent) });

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

  /** Once the program has ended or is let go of. Resolves with the last screen, if that is shown or had to be saved. */
  async close({ isShown, isKept }: { isShown: boolean; isKept: boolean }): Promise<SavedScreen | undefined> {
    const needsSaving = isKept && !(this.screen.isAsleep && this.checkpoints.isSaved);
    const last = needsSaving || isShown ? await this.snapshot().catch(() => undefined) : undefined;
    this.screen.dispose();
    await (last && needsSaving ? this.save(last) : this.options.tap.flush());
    return last;
  }

  /** The whole screen as it is now, with the place in the log that it stands for. */
  private async snapshot(): Promise<SavedScreen> {
    const { journal } = this.process;
    const position = journal && { program: journal.id, offset: journal.offset };
    return { ...(await this.paint('all')), position };
  }

  private async checkpoint(): Promise<boolean> {
    const { version, screen } = await this.screen.inTurnToSave(async () => ({
      version: this.screen.version,
      screen: await this.snapshot(),
    }));
    const isSaved = await this.save(screen);
    // What the disk refuses, the store keeps in memory.
    this.screen.noteStored(version, screen.bytes);
    return isSaved;
  }

  private async save(screen: SavedScreen): Promise<boolean> {
    // No server reads the log before a saved screen again, so the recording must have it first.
    await this.options.tap.flush();
    const isSaved = await this.options.onSave(screen);
    if (isSaved && screen.position) this.process.journal?.confirm(screen.position.offset);
    return isSaved;
  }

  private writeGapNotice(offset?: number): void {
    this.screen.write(GAP_NOTICE, offset);
    this.screen.flush();
    this.checkpoints.noteChange();
    this.isBlank = false;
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
      this.screen.write(bytes.subarray(0, old), this.answeredUpTo);
      this.screen.flush();
    }
    if (!this.screen.write(bytes.subarray(old), end)) output.pause();
    else if (this.isLive) this.options.pacer.pace(output, bytes.length);
    this.options.tap.output(bytes);
    this.checkpoints.noteChange(bytes.length);
    this.goLiveIfCaughtUp();
  }

  private applySize(size: Size): void {
    if (size.cols !== this.size.cols || size.rows !== this.size.rows) {
      this.screen.resize(size);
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
    if (this.hasGap) this.writeGapNotice(journal?.offset);
    this.isLive = true;
    this.options.onLive();
  }
}

// One run of a terminal's program. Its output goes to the viewers first, then to the emulator. No viewer paces it.
import type { Readable, Writable } from 'node:stream';
import type { SandtermError } from '../protocol/errors.ts';
import type { Size } from '../protocol/terminal.ts';
import type { Ending } from '../sandbox/process.ts';
import type { InputQueue } from './frames.ts';
import { asHistory } from './old-screen.ts';
import type { Pacer } from './pacer.ts';
import type { Emulator, EmulatorPool } from './screen/pool.ts';
import type { ScreenBudget } from './screen-budget.ts';
import type { Painter, Repaint } from './viewer.ts';

/** After a crash, the saved screen is at most this old. */
const SAVE_SCREEN_AFTER_MS = 1000;
/** The scrollback costs far more to save, so it waits for quiet. */
const SAVE_SCROLLBACK_AFTER_MS = 10_000;

/** The way to a terminal's program: its own PTY, or tmux. */
export interface Attachment {
  readonly input: Writable;
  readonly output: Readable;
  readonly ended: Promise<Ending>;
  /** The leader of the program's process session, where that is known. */
  readonly pid?: number;
  /** If so, the emulator's answers would be second ones. */
  readonly answersQueries?: boolean;
  resize(size: Size): void;
  end(cause?: SandtermError): Promise<void>;
}

export interface RunOptions {
  pool: EmulatorPool;
  scrollback: number;
  size: Size;
  input: InputQueue;
  pacer: Pacer;
  budget: ScreenBudget;
  /** The screen of an earlier run, to carry on below. */
  previous?: Repaint;
  /** The program is the one that drew `previous`, and still counts on its modes. */
  isResumed: boolean;
  onOutput(bytes: Buffer): void;
  onSave(repaint: Repaint): void;
  onFailure(error: Error): SandtermError;
}

export class Run {
  title = '';
  /** True until there is anything to repaint. */
  isBlank: boolean;
  readonly emulator: Emulator;
  private size: Size;
  private saveTimer?: NodeJS.Timeout;
  private isSaveDue = false;

  constructor(
    readonly process: Attachment,
    private readonly options: RunOptions,
  ) {
    const { pool, scrollback, size, input, previous, isResumed } = options;
    this.size = size;
    this.isBlank = !previous;
    this.emulator = pool.open({
      size: previous?.size ?? size,
      scrollback,
      // A program that asks and never reads gets no more answers.
      onReply: (bytes) => void (process.answersQueries || input.writableNeedDrain || input.write(bytes)),
      onTitle: (title) => {
        this.title = title;
      },
      onDrain: () => process.output.resume(),
      onWeight: (bytes) => options.budget.note(this, bytes),
      onFailure: (error) => void process.end(options.onFailure(error)),
    });
    if (previous) {
      this.emulator.write(isResumed ? previous.bytes : asHistory(previous));
      this.emulator.resize(size);
    }
  }

  readonly paint: Painter = async (extent) => ({ size: this.size, bytes: await this.emulator.repaint(extent) });

  /** Starts the flow, and resolves when the program has ended and all its output was passed on. */
  async play(): Promise<Ending> {
    const { output, input, ended } = this.process;
    this.options.input.pipe(input);
    output.resume().on('data', (bytes: Buffer) => {
      this.isBlank = false;
      this.options.onOutput(bytes);
      if (this.emulator.write(bytes)) this.giveWay(this.options.pacer.delayAfter(bytes.length));
      else output.pause();
      this.noteChanged();
    });
    const ending = await ended;
    this.options.input.discard();
    clearTimeout(this.saveTimer);
    return ending;
  }

  resize(size: Size): void {
    this.size = size;
    this.emulator.resize(size);
    this.process.resize(size);
  }

  evict(cause: SandtermError): void {
    this.dispose();
    void this.process.end(cause);
  }

  dispose(): void {
    this.emulator.dispose();
    this.options.budget.release(this);
  }

  private giveWay(delayMs: number): void {
    if (delayMs === 0) return;
    const { output } = this.process;
    output.pause();
    setTimeout(() => output.resume(), delayMs);
  }

  private noteChanged(): void {
    if (this.isSaveDue) return;
    this.isSaveDue = true;
    clearTimeout(this.saveTimer);
    this.saveTimer = setTimeout(() => {
      this.isSaveDue = false;
      this.save('screen');
      this.saveTimer = setTimeout(() => this.save('all'), SAVE_SCROLLBACK_AFTER_MS);
    }, SAVE_SCREEN_AFTER_MS);
  }

  private save(extent: 'screen' | 'all'): void {
    this.paint(extent).then(this.options.onSave, () => {});
  }
}

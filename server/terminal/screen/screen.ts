// One terminal's emulator. Its methods are generators that yield wherever another terminal may take a turn.
import type { Size } from '../../protocol/terminal.ts';
import { createTerminal } from './create-terminal.ts';
import { Internals } from './internals.ts';
import type { Colors, Extent } from './messages.ts';
import { Palette } from './palette.ts';
import { CSI, osc } from './pen.ts';
import { repaint } from './repaint.ts';
import { giveUpLines, useSpareLines } from './spare-lines.ts';
import { TextRun } from './text-run.ts';
import { TextScanner } from './text-scanner.ts';

/** Parsed without a pause. Even if all are line feeds on the largest screen, that is some milliseconds. */
const SLICE_BYTES = 1024;
/** Less text than this at once is not a flood, and is parsed straight away. */
const FLOOD_BYTES = 4096;
const CURSOR_BLINK_MODE = 12;

export interface ScreenOptions {
  size: Size;
  scrollback: number;
  onReply(text: string): void;
  onTitle(title: string): void;
}

export class Screen {
  readonly internals: Internals;
  readonly #scrollback: number;
  readonly #palette = new Palette();
  #title: string | undefined;
  /** Until the program says otherwise, blinking is each viewer's own preference. */
  #blinkWasSet = false;
  #run: TextRun | undefined;
  /** Puts the pen back as it was when the run began. */
  #rewindPen = () => {};

  constructor({ size, scrollback, onReply, onTitle }: ScreenOptions) {
    const terminal = createTerminal(size, scrollback);
    useSpareLines(terminal);
    this.internals = new Internals(terminal);
    this.#scrollback = scrollback;
    terminal.onData(onReply);
    terminal.onTitleChange((title) => {
      this.#title = title;
      onTitle(title);
    });
    this.internals.onColor((requests) => {
      for (const request of requests) {
        const answer = this.#palette.handle(request);
        if (answer) onReply(answer);
      }
    });
    for (const final of 'hl') {
      terminal.parser.registerCsiHandler({ prefix: '?', final }, (modes) => {
        this.#blinkWasSet ||= modes.includes(CURSOR_BLINK_MODE);
        return false;
      });
    }
  }

  /** Whether some text is still held back. */
  get isBehind(): boolean {
    return this.#run !== undefined;
  }

  *write(bytes: Buffer): Generator<void> {
    for (let rest = bytes; rest.length > 0; ) {
      if (!this.#run && this.#canSkip(rest)) {
        this.#run = new TextRun(this.#screenLines + (this.#feedsScrollback ? this.#scrollback : 0));
        this.#rewindPen = this.internals.savePen();
      }
      const held = this.#run?.append(rest) ?? 0;
      if (held === 0) {
        yield* this.catchUp();
        yield* this.#parse(rest.subarray(0, SLICE_BYTES));
      }
      rest = rest.subarray(held || SLICE_BYTES);
    }
  }

  /** Parses whatever is held back. */
  *catchUp(): Generator<void> {
    const run = this.#run;
    this.#run = undefined;
    if (run) yield* this.#parseEndOf(run);
  }

  *resize({ cols, rows }: Size): Generator<void> {
    yield* this.catchUp();
    const { normal } = this.internals.buffers;
    // xterm.js would begin with the same, in one step that can allocate hundreds of megabytes.
    for (let y = 0; cols > this.internals.terminal.cols && y < normal.lines.length; y++) {
      normal.lines.get(y).resize(cols, normal.getNullCell());
      yield;
    }
    this.internals.terminal.resize(cols, rows);
  }

  *repaint(extent: Extent): Generator<void, Uint8Array> {
    const run = extent === 'screen' && this.#hasFinalLength ? this.#run : undefined;
    // That gets the screen right and the scrollback wrong, which a long run mends when it is parsed in full.
    yield* run?.isLong ? this.#parseEndOf(run, this.#screenLines) : this.catchUp();
    const title = this.#title === undefined ? '' : osc(`2;${this.#title}`);
    const blink = this.#blinkWasSet ? `${CSI}?12${this.internals.terminal.options.cursorBlink ? 'h' : 'l'}` : '';
    return yield* repaint(this.internals, extent, title + blink + this.#palette.repaint());
  }

  setColors(colors: Colors): void {
    this.#palette.defaults = colors;
  }

  dispose(): void {
    this.internals.terminal.dispose();
    giveUpLines(this.internals.terminal);
  }

  *#parse(bytes: Buffer): Generator<void> {
    for (let offset = 0; offset < bytes.length; offset += SLICE_BYTES) {
      yield* this.internals.parse(bytes.subarray(offset, offset + SLICE_BYTES));
      yield;
    }
  }

  *#parseEndOf(run: TextRun, lines?: number): Generator<void> {
    this.#rewindPen();
    yield* this.#parse(run.shortened(lines));
  }

  /** Whether a flood of text begins, which can do nothing but move down and scroll. Text cannot change the latter. */
  #canSkip(next: Buffer): boolean {
    const { internals } = this;
    if (next.length < FLOOD_BYTES || !internals.isBetweenSequences || internals.partialCharacter.length) return false;
    const { y, scrollTop, scrollBottom } = internals.buffers.active;
    if (internals.terminal.modes.reverseWraparoundMode || y < scrollTop || y > scrollBottom) return false;
    return new TextScanner().accept(next.subarray(0, FLOOD_BYTES)) === FLOOD_BYTES;
  }

  /** Line feeds that replace the screen: enough to reach its bottom, and as many again to scroll it away. */
  get #screenLines(): number {
    return 2 * this.internals.terminal.rows;
  }

  get #feedsScrollback(): boolean {
    const { active, normal } = this.internals.buffers;
    return active === normal && active.scrollTop === 0;
  }

  /** Whether the scrollback has stopped growing. The saved cursor counts from its top. */
  get #hasFinalLength(): boolean {
    return !this.#feedsScrollback || this.internals.buffers.active.ybase >= this.#scrollback;
  }
}

// One terminal's emulator. Its methods are generators that yield wherever another terminal may take a turn.
import type { Size } from '../../protocol/terminal.ts';
import { createTerminal } from './create-terminal.ts';
import { Internals } from './internals.ts';
import type { Colors, Extent } from './messages.ts';
import { Palette } from './palette.ts';
import { CSI, osc } from './pen.ts';
import { PlainRun, plainLength } from './plain-run.ts';
import { repaint } from './repaint.ts';

/** Parsed without a pause. Even if all are line feeds on the largest screen, that is some milliseconds. */
const SLICE_BYTES = 1024;
/** Less plain text than this at once is not a flood, and is parsed straight away. */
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
  #run: PlainRun | undefined;
  #lastByte: number | undefined;

  constructor({ size, scrollback, onReply, onTitle }: ScreenOptions) {
    const terminal = createTerminal(size, scrollback);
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

  /** Whether some plain text is still held back. */
  get isBehind(): boolean {
    return this.#run !== undefined;
  }

  *write(bytes: Buffer): Generator<void> {
    let plainEnd = 0;
    for (let offset = 0; offset < bytes.length; ) {
      if (offset >= plainEnd) plainEnd = offset + plainLength(bytes.subarray(offset), this.#lastByte);
      if (!this.#run && plainEnd - offset >= FLOOD_BYTES && this.#canSkip()) {
        this.#run = new PlainRun(this.#screenLines + (this.#feedsScrollback ? this.#scrollback : 0));
      }
      const held = this.#run?.append(bytes.subarray(offset, plainEnd)) ?? 0;
      if (held === 0) {
        yield* this.catchUp();
        yield* this.#parse(bytes.subarray(offset, offset + SLICE_BYTES));
      }
      offset = Math.min(offset + (held || SLICE_BYTES), bytes.length);
      this.#lastByte = bytes[offset - 1];
    }
  }

  /** Parses whatever is held back. */
  *catchUp(): Generator<void> {
    const run = this.#run;
    this.#run = undefined;
    if (run) yield* this.#parse(run.needed());
  }

  *resize({ cols, rows }: Size): Generator<void> {
    yield* this.catchUp();
    this.internals.terminal.resize(cols, rows);
  }

  *repaint(extent: Extent): Generator<void, Uint8Array> {
    const lastScreen = extent === 'screen' ? this.#lastScreenOfRun() : undefined;
    yield* lastScreen ? this.#parse(lastScreen) : this.catchUp();
    const title = this.#title === undefined ? '' : osc(`2;${this.#title}`);
    const blink = this.#blinkWasSet ? `${CSI}?12${this.internals.terminal.options.cursorBlink ? 'h' : 'l'}` : '';
    return yield* repaint(this.internals, extent, title + blink + this.#palette.repaint());
  }

  setColors(colors: Colors): void {
    this.#palette.defaults = colors;
  }

  dispose(): void {
    this.internals.terminal.dispose();
  }

  *#parse(bytes: Buffer): Generator<void> {
    for (let offset = 0; offset < bytes.length; offset += SLICE_BYTES) {
      yield* this.internals.parse(bytes.subarray(offset, offset + SLICE_BYTES));
      yield;
    }
  }

  /** Whether plain text can do nothing but move down and scroll. Plain text cannot change the answer. */
  #canSkip(): boolean {
    const { y, scrollTop, scrollBottom } = this.internals.buffers.active;
    const canMoveUp = this.internals.terminal.modes.reverseWraparoundMode;
    return this.internals.isBetweenSequences && !canMoveUp && y >= scrollTop && y <= scrollBottom;
  }

  /** Line feeds that replace the screen: enough to reach its bottom, and as many again to scroll it away. */
  get #screenLines(): number {
    return 2 * this.internals.terminal.rows;
  }

  get #feedsScrollback(): boolean {
    const { active, normal } = this.internals.buffers;
    return active === normal && active.scrollTop === 0;
  }

  /**
   * Parsing only the end of a run gets the screen right and the scrollback wrong. That is safe once the run is long
   * enough to replace everything when it is parsed in full. The scrollback's length must be final already, since the
   * saved cursor counts from its top.
   */
  #lastScreenOfRun(): Buffer | undefined {
    if (this.#feedsScrollback && this.internals.buffers.active.ybase < this.#scrollback) return undefined;
    return this.#run?.tail() && this.#run.tail(this.#screenLines);
  }
}

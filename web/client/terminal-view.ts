// An xterm.js in an element, joined to a terminal on the server.
import { FitAddon } from '@xterm/addon-fit';
import { type ITerminalOptions, Terminal } from '@xterm/xterm';
import { MAX_COLS, MAX_ROWS } from '../../server/protocol/constants.ts';
import type { Mark } from '../../server/xterm-patch/core.ts';
import { keepMarks } from '../../server/xterm-patch/marks.ts';
import {
  batchColorChanges,
  clampRepeats,
  repairScrollAfterResize,
  swallowQueries,
} from '../../server/xterm-patch/patches.ts';
import { setWidths } from '../../server/xterm-patch/widths.ts';
import { followAndroidKeyboard } from './android-keyboard.ts';
import { isAndroid } from './platform.ts';
import { EchoSwitch, type PredictiveEcho } from './prediction/switch.ts';
import { handleClipboard, paste } from './terminal-clipboard.ts';
import { type ConnectionOptions, type Screen, TerminalConnection } from './terminal-connection.ts';
import { handleKeys } from './terminal-keys.ts';
import { PlaceKeeper } from './terminal-place.ts';
import { scrollByTouch } from './touch-scroll.ts';

export interface TerminalViewOptions extends ConnectionOptions {
  /** Font, theme and the like. `scrollback` should be the server's, which `api/me` gives. */
  xterm?: ITerminalOptions;
  /** Shows keys before the program echoes them. By default `auto`: only on a slow link. */
  predictiveEcho?: PredictiveEcho;
  /** Changes what is typed before it is sent, as a latched Ctrl does. */
  mapInput?(data: string): string;
  /** Whether the user is at this view. If so, it takes the terminal's size from other viewers without typing. */
  isInUse?(): boolean;
  /** The program printed something. Repaints do not count. */
  onOutput?(): void;
  /** @internal The shell marked a prompt or a command, or a repaint did so again. */
  onMark?(mark: Mark): void;
  /** @internal A repaint begins, or the one that brings the scrollback has ended. */
  onRepaint?(isDone: boolean): void;
  /** The program wants this text on the clipboard. By default it is put there, if the browser allows. */
  onCopy?(text: string): void;
}

const DEFAULT_SCROLLBACK = 2000;
/** While a window is dragged, the program redraws at most this often. */
const FIT_EVERY_MS = 50;

/** A program that was cut off leaves mouse and focus reports on, and then no text can be selected. */
const END_REPORTS = '\x18\x1b[?9;1000;1002;1003;1004l';

export class TerminalView {
  readonly xterm: Terminal;
  readonly connection: TerminalConnection;
  private readonly prediction: EchoSwitch;
  private readonly fitter = new FitAddon();
  private readonly observer = new ResizeObserver(() => this.fitSoon());
  private fitTimer?: ReturnType<typeof setTimeout>;
  private revealFrame = 0;
  private fittingRows = MAX_ROWS;
  private isDisposed = false;

  constructor(
    private readonly element: HTMLElement,
    private readonly options: TerminalViewOptions,
  ) {
    const { mapInput = (data) => data, onCopy = (text) => navigator.clipboard?.writeText(text).catch(() => {}) } =
      options;
    const xterm = openTerminal(element, options.xterm);
    this.xterm = xterm;
    xterm.loadAddon(this.fitter);
    keepMarks(xterm, options.onMark);
    handleKeys(xterm);
    handleClipboard(xterm, onCopy);
    scrollByTouch(xterm, element);

    const prediction = new EchoSwitch(xterm);
    this.prediction = prediction;
    prediction.set(options.predictiveEcho ?? 'auto');
    const place = new PlaceKeeper(xterm);
    const afterWrites = (action: () => void) => xterm.write('', () => this.isDisposed || action());
    const screen: Screen = {
      write: (bytes, done) => xterm.write(bytes, done),
      beforeRepaint: () =>
        afterWrites(() => {
          place.remember();
          options.onRepaint?.(false);
        }),
      afterFullRepaint: () =>
        afterWrites(() => {
          place.restore();
          options.onRepaint?.(true);
        }),
      noteOutput: () => options.onOutput?.(),
      noteInput: (bytes) => prediction.type(bytes),
      noteAnswer: (roundTripMs, echoedUpTo) => {
        prediction.noteRoundTrip(roundTripMs);
        if (prediction.echo) afterWrites(() => prediction.echo?.noteAnswered(echoedUpTo));
      },
      resize: ({ cols, rows }) => afterWrites(() => xterm.resize(cols, rows)),
    };
    this.connection = new TerminalConnection(screen, {
      ...options,
      onState: (state) => {
        prediction.echo?.distrust();
        if (state.name === 'connected') {
          xterm.options.disableStdin = state.readOnly;
          queueMicrotask(() => this.fit());
        } else if (state.name === 'exited' || state.name === 'failed') xterm.write(END_REPORTS);
        options.onState?.(state);
      },
    });
    const noteSent = isAndroid ? followAndroidKeyboard(xterm) : undefined;
    xterm.onData((data) => {
      const mapped = mapInput(data);
      noteSent?.(mapped);
      this.connection.type(mapped);
    });
    xterm.onBinary((data) => this.connection.type(Uint8Array.from(data, (char) => char.charCodeAt(0))));
    xterm.onResize(() => this.revealCursor());
    xterm.onCursorMove(() => xterm.rows > this.fittingRows && this.revealCursor());
    xterm.textarea?.addEventListener('focus', () => this.fit());
    this.observer.observe(element);
    // After the caller has added its addons, since a renderer changes the size of a cell.
    queueMicrotask(() => {
      if (this.isDisposed) return;
      this.fit();
      this.connection.connect();
    });
  }

  paste(text: string): void {
    paste(this.xterm, text);
  }

  setPredictiveEcho(mode: PredictiveEcho): void {
    this.prediction.set(mode);
  }

  /** Asks for the size that fills the element. It happens by itself, except after a change of font or renderer. */
  fit(): void {
    const size = this.element.clientHeight > 0 && !this.isDisposed ? this.fitter.proposeDimensions() : undefined;
    if (!size?.cols || !size.rows) return;
    this.connection.resize({ cols: Math.min(size.cols, MAX_COLS), rows: Math.min(size.rows, MAX_ROWS) });
    if (this.options.isInUse?.()) this.connection.takeSize();
    this.fittingRows = size.rows;
    this.revealCursor();
  }

  /** Leaves the terminal running on the server. */
  dispose(): void {
    this.isDisposed = true;
    clearTimeout(this.fitTimer);
    cancelAnimationFrame(this.revealFrame);
    this.observer.disconnect();
    this.connection.close();
    this.prediction.set('off');
    this.xterm.dispose();
  }

  private fitSoon(): void {
    this.fitTimer ??= setTimeout(() => {
      this.fitTimer = undefined;
      this.fit();
    }, FIT_EVERY_MS);
  }

  /** For when the terminal is taller than the element: another viewer set its size, or it has exited. */
  private revealCursor(): void {
    const { element, xterm } = this;
    cancelAnimationFrame(this.revealFrame);
    this.revealFrame = requestAnimationFrame(() => {
      const rowPx = element.scrollHeight / xterm.rows;
      const cursorTop = rowPx * xterm.buffer.active.cursorY;
      element.scrollTop = Math.min(Math.max(element.scrollTop, cursorTop + rowPx - element.clientHeight), cursorTop);
    });
  }
}

/** One that parses exactly as the server's emulator does. */
function openTerminal(element: HTMLElement, options?: ITerminalOptions): Terminal {
  const xterm = new Terminal({ scrollback: DEFAULT_SCROLLBACK, logLevel: 'off', ...options, allowProposedApi: true });
  setWidths(xterm);
  clampRepeats(xterm);
  swallowQueries(xterm);
  element.style.overflow = 'auto';
  xterm.open(element);
  // Its hidden text box stays where the cursor last moved, which after a resize may be outside it.
  Object.assign(xterm.element?.style ?? {}, { overflow: 'clip', minWidth: 'min-content' });
  batchColorChanges(xterm, requestAnimationFrame);
  repairScrollAfterResize(xterm);
  return xterm;
}

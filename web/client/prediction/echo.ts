// Predictive echo for one terminal: feeds the predictor with keys and output, and hands its guess to a display.
import type { IDisposable, Terminal } from '@xterm/xterm';
import { isTyping } from '../../../server/protocol/input-reports.ts';
import { coreOf } from '../../../server/xterm-patch/core.ts';
import { keysIn, type Line } from './line.ts';
import { Overlay } from './overlay.ts';
import { Predictor } from './predictor.ts';
import { readLine, type Style } from './read-line.ts';

/** Enough to tell a paste from keys. */
const MAX_READ_BYTES = 256;

export class Echo {
  private line: Line<Style>;
  private readonly predictor: Predictor<Style>;
  private readonly listeners: (IDisposable | undefined)[];

  constructor(
    private readonly terminal: Terminal,
    private readonly display: Pick<Overlay, 'draw' | 'dispose'> = new Overlay(terminal),
    private readonly now = () => performance.now(),
  ) {
    this.line = readLine(terminal);
    this.predictor = new Predictor(this.line, now());
    this.listeners = [
      terminal.onWriteParsed(() => this.look()),
      terminal.onResize(() => this.distrust()),
      // For scrolling, and a new font or theme. A headless terminal has no such event.
      terminal.onRender?.(() => this.draw()),
    ];
  }

  type(bytes: Uint8Array): void {
    if (!isTyping(bytes)) return;
    const { unicodeService } = coreOf(this.terminal);
    const data = new TextDecoder().decode(bytes.subarray(0, MAX_READ_BYTES));
    for (const key of keysIn(data, (code) => unicodeService.wcwidth(code))) this.predictor.type(key, this.now());
    this.draw();
  }

  noteAnswered(time: number): void {
    this.look();
    this.predictor.noteAnswered(time);
    this.draw();
  }

  distrust(): void {
    this.look();
    this.predictor.distrust();
    this.draw();
  }

  dispose(): void {
    for (const listener of this.listeners) listener?.dispose();
    this.display.dispose();
  }

  private look(): void {
    // The program is in the middle of a frame.
    if (this.terminal.modes.synchronizedOutputMode) return;
    this.line = readLine(this.terminal);
    this.predictor.see(this.line, this.now());
    this.draw();
  }

  private draw(): void {
    this.display.draw(this.line, this.predictor.guess);
  }
}

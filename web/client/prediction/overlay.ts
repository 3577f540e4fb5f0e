// Draws a guess over the terminal, in an element of its own, whichever renderer is below.
import type { Terminal } from '@xterm/xterm';
import { coreOf } from '../../../server/xterm-patch/core.ts';
import type { Cell, Line } from './line.ts';
import type { Style } from './read-line.ts';

const CURSOR_SHADOWS: Record<string, string> = { bar: 'inset 1px 0', underline: 'inset 0 -1px' };

export class Overlay {
  private readonly element = Object.assign(document.createElement('div'), { className: 'sandterm-prediction' });
  private readonly screen?: HTMLElement | null;

  constructor(private readonly terminal: Terminal) {
    // A screen reader hears the real echo.
    this.element.ariaHidden = 'true';
    this.element.style.cssText = 'position:absolute;left:0;z-index:3;white-space:pre;pointer-events:none';
    this.screen = terminal.element?.querySelector<HTMLElement>('.xterm-screen');
    this.screen?.append(this.element);
  }

  /** Covers the cells in which `guess` differs from `actual`, and both cursors. */
  draw(actual: Line<Style>, guess?: Line<Style>): void {
    const { terminal, element, screen } = this;
    const row = actual.y - terminal.buffer.active.viewportY;
    if (!guess || !screen || row >= terminal.rows) return this.clear();
    const width = Number.parseFloat(screen.style.width) / terminal.cols;
    const height = Number.parseFloat(screen.style.height) / terminal.rows;
    const { fontFamily, fontSize } = terminal.options;
    Object.assign(element.style, { top: `${row * height}px`, font: `${fontSize}px/${height}px ${fontFamily}` });
    const isCovered = (x: number) => x === actual.x || guess.cells[x]?.text !== actual.cells[x]?.text;
    const spans = guess.cells.flatMap((cell, x) => {
      const isShown = cell.isGuess || x === guess.x || isCovered(x) || (cell.width === 2 && isCovered(x + 1));
      if (!isShown || cell.width === 0) return [];
      const span = this.paint(cell, x === guess.x);
      const box = { left: `${x * width}px`, width: `${cell.width * width}px` };
      Object.assign(span.style, { position: 'absolute', ...box });
      return span;
    });
    element.replaceChildren(...spans);
    this.moveComposition(`${(guess.x - actual.x) * width}px`);
  }

  dispose(): void {
    this.clear();
    this.element.remove();
  }

  private clear(): void {
    if (!this.element.firstChild) return;
    this.element.replaceChildren();
    this.moveComposition('');
  }

  /** What an input method is composing belongs at the cursor that is shown. */
  private moveComposition(translate: string): void {
    const parts = this.screen?.querySelectorAll<HTMLElement>('.composition-view, .xterm-helper-textarea');
    for (const part of parts ?? []) part.style.translate = translate;
  }

  private paint({ text, style, isGuess }: Cell<Style>, hasCursor: boolean): HTMLElement {
    const { _themeService, coreService } = coreOf(this.terminal);
    const { ansi, foreground, background, cursor, cursorAccent } = _themeService.colors;
    const css = (color: Style['color']) => (typeof color === 'number' ? ansi[color]?.css : color);
    let colors = [css(style.color) ?? foreground.css, css(style.background) ?? background.css];
    const shape = coreService.decPrivateModes.cursorStyle ?? this.terminal.options.cursorStyle ?? 'block';
    const isOwnCursor = hasCursor && !coreService.isCursorHidden;
    const shadow = isOwnCursor && CURSOR_SHADOWS[shape];
    if (isOwnCursor && !shadow) colors = [cursorAccent.css, cursor.css];
    else if (style.isInverse !== (hasCursor && !isOwnCursor)) colors.reverse();

    const span = document.createElement(isGuess ? 'u' : 'span');
    span.textContent = text;
    span.classList.toggle('cursor', hasCursor);
    Object.assign(span.style, {
      color: style.isDim ? `color-mix(in srgb, ${colors[0]} 50%, transparent)` : colors[0],
      background: colors[1],
      fontWeight: style.isBold ? 'bold' : '',
      boxShadow: shadow ? `${shadow} ${cursor.css}` : '',
    });
    return span;
  }
}

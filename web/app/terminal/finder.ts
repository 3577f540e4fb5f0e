// xterm.js's search, made to leave alone what the user selects.
import { type ISearchOptions, SearchAddon } from '@xterm/addon-search';
import type { IDisposable, Terminal } from '@xterm/xterm';

function isSelectionInSight(terminal: Terminal): boolean {
  const row = (terminal.getSelectionPosition()?.start.y ?? -1) - terminal.buffer.active.viewportY;
  return row >= 0 && row < terminal.rows;
}

export class Finder extends SearchAddon {
  private isPaused = false;
  private listeners: IDisposable[] = [];

  /** A change of height, as when Find or a phone's keyboard opens, drops the selection and may push it out of sight. */
  override activate(terminal: Terminal): void {
    super.activate(terminal);
    let { cols } = terminal;
    let wasInSight = false;
    const reveal = () => {
      const y = terminal.getSelectionPosition()?.start.y;
      if (y === undefined) return;
      if (!isSelectionInSight(terminal)) terminal.scrollToLine(Math.max(0, y - Math.floor(terminal.rows / 2)));
      wasInSight = true;
    };
    this.listeners = [
      terminal.onRender(() => {
        wasInSight = isSelectionInSight(terminal);
      }),
      terminal.onResize((size) => {
        const range = size.cols === cols && terminal.getSelectionPosition();
        cols = size.cols;
        if (!range) return;
        const { start, end } = range;
        queueMicrotask(() => {
          terminal.select(start.x, start.y, (end.y - start.y) * size.cols + end.x - start.x);
          // xterm.js scrolls by the old height until its next frame.
          if (wasInSight) requestAnimationFrame(reveal);
        });
      }),
    ];
  }

  override dispose(): void {
    for (const listener of this.listeners) listener.dispose();
    super.dispose();
  }

  find(direction: 'findNext' | 'findPrevious', text: string, options: ISearchOptions): void {
    this.isPaused = false;
    this[direction](text, options);
  }

  /** Until the next `find`. The highlights stay. */
  pause(): void {
    this.isPaused = true;
    this.clearActiveDecoration();
  }

  /** The addon calls this by itself after any output, and its match would replace the selection. */
  override findPrevious(...request: Parameters<SearchAddon['findPrevious']>): boolean {
    return !this.isPaused && super.findPrevious(...request);
  }
}

// xterm.js's search, made to leave alone what the user selects.
import { type ISearchOptions, SearchAddon } from '@xterm/addon-search';
import type { IDisposable, Terminal } from '@xterm/xterm';

export class Finder extends SearchAddon {
  private isPaused = false;
  private resizes?: IDisposable;

  /** A change of height, as when Find itself opens, drops the selection, and with it the place among the matches. */
  override activate(terminal: Terminal): void {
    super.activate(terminal);
    let { cols } = terminal;
    this.resizes = terminal.onResize((size) => {
      const range = size.cols === cols && terminal.getSelectionPosition();
      cols = size.cols;
      if (!range) return;
      const { start, end } = range;
      queueMicrotask(() => terminal.select(start.x, start.y, (end.y - start.y) * size.cols + end.x - start.x));
    });
  }

  override dispose(): void {
    this.resizes?.dispose();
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

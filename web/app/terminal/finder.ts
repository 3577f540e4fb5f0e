// xterm.js's search, made to leave alone what the user selects.
import { type ISearchOptions, SearchAddon } from '@xterm/addon-search';

export class Finder extends SearchAddon {
  private isPaused = false;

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

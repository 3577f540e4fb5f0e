// The way in for a page that embeds a terminal. xterm.js is loaded only by those who call it.
import type { TerminalView, TerminalViewOptions } from './terminal-view.ts';

/** Fills `element`, which needs a size of its own, and follows that size. */
export async function mountTerminal(element: HTMLElement, options: TerminalViewOptions): Promise<TerminalView> {
  const { TerminalView } = await import('./terminal-view.ts');
  return new TerminalView(element, options);
}

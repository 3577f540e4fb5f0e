// The way in for a page that embeds a terminal. xterm.js is loaded only by those who call it.
import { recordingBadge } from './recording-badge.ts';
import type { TerminalView, TerminalViewOptions } from './terminal-view.ts';

/** Fills `element`, which needs a size of its own, and follows that size. */
export async function mountTerminal(element: HTMLElement, options: TerminalViewOptions): Promise<TerminalView> {
  const { TerminalView } = await import('./terminal-view.ts');
  const onRecording = options.onRecording ?? recordingBadge(() => view.xterm.element);
  const view: TerminalView = new TerminalView(element, { ...options, onRecording });
  return view;
}

// The browser's window: its title, its focus, and files dropped on it.
import { type ReadonlySignal, type Signal, useSignalEffect } from '@preact/signals';
import { layout } from '../preferences.ts';
import type { Workspace } from './workspace.ts';

export function watchWindow(signal: AbortSignal): void {
  const noteFocus = ({ target }: FocusEvent) => {
    layout.isChatFocused.value = !!(target as Element).closest('.chat-side');
  };
  // A file dropped beside its target would replace the page.
  const ignore = (event: DragEvent) => event.dataTransfer?.types.includes('Files') && event.preventDefault();
  addEventListener('focusin', noteFocus, { signal });
  addEventListener('dragover', ignore, { signal });
  addEventListener('drop', ignore, { signal });
}

/** The browser's tab is named after the terminal, and marked while something calls for the user. */
export function useWindowTitle({ tabs, active, labels, events }: Workspace, chatCalls: ReadonlySignal<boolean>): void {
  useSignalEffect(() => {
    const isCalled =
      chatCalls.value || events.sandbox.value?.stopsSoon || tabs.value.some((tab) => tab.isCalling.value);
    document.title = `${isCalled ? '● ' : ''}${active.value ? `${labels.value.get(active.value)} – ` : ''}Sandterm`;
  });
}

/** Takes the marks off the terminal and the chat that are on show. */
export function useClearWhenSeen({ shown }: Workspace, chatHasNews: Signal<boolean>): void {
  useSignalEffect(() => {
    const [tabs, isChatOpen] = [shown.value, layout.isChatOpen.value];
    const noteSeen = () => {
      if (document.hidden) return;
      for (const tab of tabs) if (tab.isInSight) tab.mark.value = undefined;
      if (isChatOpen) chatHasNews.value = false;
    };
    noteSeen();
    document.addEventListener('visibilitychange', noteSeen);
    return () => document.removeEventListener('visibilitychange', noteSeen);
  });
}

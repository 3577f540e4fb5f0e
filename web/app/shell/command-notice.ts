// Tells a user who is looking elsewhere that a long command has ended.
import { canNotify } from '../../client/platform.ts';
import type { Tab } from '../terminal/tab.ts';
import { notify } from '../ui/notices.tsx';

/** What it shows goes away with the tab's mark, once the terminal has been seen or closed. */
export function announceEnd(tab: Tab, label: string, exitCode: number | undefined, show: () => void): void {
  const text = `A command ${exitCode ? `failed with code ${exitCode}` : 'finished'} in “${label}”.`;
  const permission = document.hidden && canNotify ? Notification.permission : 'denied';
  // The tag makes one notification of those from several windows.
  const notification = permission === 'granted' ? new Notification(text, { tag: tab.id, icon: 'icon-192.png' }) : null;
  notification?.addEventListener('click', () => {
    window.focus();
    show();
  });
  const takeBack = tab.isInSight ? undefined : notify(text, { label: 'Show', run: show });
  if (!takeBack && permission === 'default') {
    notify(text, { label: 'Notify me next time', run: () => void Notification.requestPermission() });
  }
  tab.mark.value = 'done';
  const stop = tab.mark.subscribe((mark) => {
    if (mark) return;
    stop();
    takeBack?.();
    notification?.close();
  });
}

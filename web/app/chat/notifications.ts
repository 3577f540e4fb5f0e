// Tells a user who is looking elsewhere that Claude waits or has finished.
import type { Chat } from '../../client/chat-protocol.ts';
import { isAndroid } from '../../client/platform.ts';

/** Android allows them only from a service worker, and an iPhone's browser has none. */
const canNotify = 'Notification' in window && !isAndroid;

const ENDINGS = {
  success: 'Claude has finished',
  error: "Claude's run failed",
  stopped: 'Claude was stopped',
  interrupted: 'Claude was interrupted',
};

/** A run whose end the server does not know was one of the server before it. */
export function newsOf(
  before: Chat['state'] | undefined,
  { state: now, lastRunStatus = 'interrupted' }: Chat,
): string | undefined {
  if (!before || before === now) return undefined;
  if (now === 'waiting') return 'Claude is waiting for you';
  return now === 'idle' && before !== 'terminal' ? ENDINGS[lastRunStatus] : undefined;
}

/** Browsers ask only during a click or a key press. */
export function askToNotify(): void {
  if (canNotify && Notification.permission === 'default') void Notification.requestPermission();
}

export function showNotification(news: string, chat: Chat, onClick: () => void): void {
  if (!document.hidden || !canNotify || Notification.permission !== 'granted') return;
  // The tag makes one notification of those from several windows.
  const notification = new Notification(news, { body: chat.title, tag: `${chat.id} ${news}`, icon: 'icon-192.png' });
  notification.onclick = () => {
    window.focus();
    onClick();
  };
  document.addEventListener('visibilitychange', () => notification.close(), { once: true });
}

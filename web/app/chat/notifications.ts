// Tells a user who is looking elsewhere that a chat waits or has finished, and follows their tap to it.
import { effect } from '@preact/signals';
import { type Chat, type ChatNews, headline } from '../../client/chat-protocol.ts';
import { canNotify } from '../../client/platform.ts';
import { layout } from '../preferences.ts';
import { pushChoice } from '../push/choice.ts';
import { tappedChat } from '../push/follow.ts';
import { ownRegistration } from '../push/subscription.ts';

/** A run whose end the server does not know was one of the server before it. */
export function newsOf(
  before: Chat['state'] | undefined,
  { state: now, lastRunStatus = 'interrupted' }: Chat,
): ChatNews | undefined {
  if (!before || before === now) return undefined;
  if (now === 'waiting') return now;
  return now === 'idle' && before !== 'terminal' ? lastRunStatus : undefined;
}

/** Browsers ask only during a click or a key press. */
export function askToNotify(): void {
  if (canNotify && Notification.permission === 'default') void Notification.requestPermission();
}

/** For a hidden tab. A device with Web Push gets the server's notification, and so none from here. */
export function showNotification(news: ChatNews, chat: Chat, agentName: string): void {
  if (!document.hidden || !canNotify || Notification.permission !== 'granted' || pushChoice.peek()) return;
  // The tag makes one notification of those from several windows.
  const options = { body: chat.title, tag: `${chat.id} ${news}`, icon: 'icon-192.png' };
  const notification = new Notification(headline(agentName, news), options);
  notification.onclick = () => {
    window.focus();
    tappedChat.value = chat.id;
  };
  document.addEventListener('visibilitychange', () => notification.close(), { once: true });
}

/** Takes away the pushed notification of the chat that is on show. */
export function closeWhenSeen(shownChatId: () => string, signal: AbortSignal): void {
  const close = () => {
    const tag = shownChatId();
    if (!tag || !layout.isChatOpen.value || document.hidden || !pushChoice.peek()) return;
    void ownRegistration().then(async (registration) => {
      for (const notification of (await registration?.getNotifications({ tag })) ?? []) notification.close();
    });
  };
  document.addEventListener('visibilitychange', close, { signal });
  signal.addEventListener('abort', effect(close));
}

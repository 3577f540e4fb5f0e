// The part of Web Push that every load needs: which chat a tap asked for, and keeping the subscription with its user.
import { effect, signal, untracked } from '@preact/signals';
import { session } from '../session/session.ts';
import { openChat, showDialog } from '../shell/commands.ts';
import { notify } from '../ui/notices.tsx';
import { pushChoice } from './choice.ts';

const KEY = `sandterm:${location.pathname}:tappedChat`;

/** Until the chat pane has shown it. It is kept over a sign-in, which may leave the page. */
export const tappedChat = signal(
  new URLSearchParams(location.hash.slice(1)).get('chat') ?? sessionStorage.getItem(KEY),
);

function noteTap(chatId: string): void {
  const now = session.peek();
  if (now.name !== 'signedIn' || !now.me.share) tappedChat.value = chatId;
  else {
    const run = () => open(`./#chat=${encodeURIComponent(chatId)}`, '_blank', 'noopener');
    notify('This window shows a shared terminal.', { label: 'Open your chat', run });
  }
}

export function followPush(): void {
  if (navigator.serviceWorker) navigator.serviceWorker.onmessage = ({ data }) => data?.chatId && noteTap(data.chatId);
  effect(() => {
    const [chatId, now] = [tappedChat.value, session.value];
    if (chatId) sessionStorage.setItem(KEY, chatId);
    else sessionStorage.removeItem(KEY);
    if (!chatId || now.name !== 'signedIn' || now.me.share) return;
    showDialog()();
    untracked(openChat);
  });
  session.subscribe((now) => {
    if (now.name !== 'signedIn' || now.me.share || !pushChoice.peek()) return;
    // The next load tries again.
    import('./subscription.ts').then(({ renew }) => renew(now.api, now.me.id)).catch(() => {});
  });
}

// What a push says of a chat. A title is made from a message, so it too is sent only to those who chose text.
import type { Chats } from '../chat/chats.ts';
import { type ChatNews, headline } from '../protocol/chat-news.ts';
import type { PushMessage } from '../protocol/push.ts';

/** A push holds 4 KB, and JSON may take six bytes for one character. */
const MAX_TITLE_CHARS = 80;
const MAX_TEXT_CHARS = 240;
/** How far back the run's last words are looked for. */
const RECENT_MESSAGES = 10;

export interface Call {
  userId: string;
  chatId: string;
  news: ChatNews;
  /** Why the run failed. */
  error?: string;
}

function excerpt(text: string, maxChars: number): string {
  const start = text.trimStart().slice(0, maxChars * 8);
  const characters = [...start.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim()];
  return characters.slice(0, maxChars).join('') + (characters.length > maxChars ? '…' : '');
}

async function textOf(chats: Chats, { userId, chatId, news, error }: Call): Promise<string> {
  if (error) return error;
  const { chat, permissions } = chats.get(userId, chatId);
  const recent = await chat.history.recent(RECENT_MESSAGES);
  if (news !== 'waiting') {
    const last = recent.findLast(({ role, delivery }) => role === 'assistant' || (role === 'user' && !delivery));
    return last?.role === 'assistant' ? last.text : '';
  }
  const [request] = permissions.prompts.list();
  const use = recent.find(({ role, toolUseId }) => role === 'tool_use' && toolUseId === request?.toolUseId);
  return [request?.toolName, use?.text].filter(Boolean).join(': ');
}

export async function messageFor(chats: Chats, call: Call, showsText: boolean): Promise<PushMessage> {
  const { chat } = chats.get(call.userId, call.chatId);
  const message = { title: headline(chats.backends.get(chat.record.backend).name, call.news), chatId: call.chatId };
  if (!showsText) return message;
  const lines = [excerpt(chat.describe().title, MAX_TITLE_CHARS), excerpt(await textOf(chats, call), MAX_TEXT_CHARS)];
  return { ...message, body: lines.join('\n').trim() };
}

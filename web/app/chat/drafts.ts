// What is typed and not yet sent, for each chat. The text outlives a reload.
import { signal } from '@preact/signals';
import type { ChatImage } from '../../client/chat-protocol.ts';

interface Draft {
  text: string;
  images: ChatImage[];
}

/** The browser gives a page about five million characters in all. */
const MAX_STORED_CHARS = 100_000;

export class Drafts {
  private readonly drafts = signal<Record<string, Draft>>({});

  constructor(private readonly userName: string) {}

  of(chatId: string): Draft {
    return this.drafts.value[chatId] ?? { text: sessionStorage.getItem(this.keyOf(chatId)) ?? '', images: [] };
  }

  change(chatId: string, changes: Partial<Draft>): void {
    const draft = { ...this.of(chatId), ...changes };
    this.drafts.value = { ...this.drafts.value, [chatId]: draft };
    if (draft.text && draft.text.length <= MAX_STORED_CHARS) sessionStorage.setItem(this.keyOf(chatId), draft.text);
    else sessionStorage.removeItem(this.keyOf(chatId));
  }

  take(chatId: string): Draft {
    const draft = this.of(chatId);
    this.change(chatId, { text: '', images: [] });
    return draft;
  }

  /** In front of whatever has been typed since. */
  putBack(chatId: string, earlier: Draft): void {
    const { text, images } = this.of(chatId);
    const joined = [earlier.text, text].filter(Boolean).join('\n\n');
    this.change(chatId, { text: joined, images: [...earlier.images, ...images] });
  }

  private keyOf(chatId: string): string {
    return `sandterm:${location.pathname}:draft:${this.userName}:${chatId}`;
  }
}

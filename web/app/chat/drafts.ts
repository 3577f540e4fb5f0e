// What is written and not yet sent, for each chat. It outlives a reload, as far as the browser has room.
import { signal } from '@preact/signals';
import { useState } from 'preact/hooks';
import type { ChatImage, PermissionRequest } from '../../client/chat-protocol.ts';
import type { storageOf } from '../session/storage.ts';

interface Draft {
  text: string;
  images: ChatImage[];
}

/** The browser gives a window about five million characters in all, and the text is saved at each key. */
const MAX_STORED_CHARS = { text: 100_000, images: 3_000_000 };

const charsOf = (part: Draft[keyof Draft]) =>
  typeof part === 'string' ? part.length : part.reduce((chars, { data }) => chars + data.length, 0);

export class Drafts {
  private readonly drafts = signal<Record<string, Draft>>({});
  private readonly restored = new Map<string, Draft>();
  /** The parts that the browser did not take. */
  private readonly unsaved = new Set<string>();

  constructor(readonly storage: ReturnType<typeof storageOf>) {}

  /** Whether a reload would lose something. */
  get isAtRisk(): boolean {
    return this.unsaved.size > 0;
  }

  of(chatId: string): Draft {
    return this.drafts.value[chatId] ?? this.restore(chatId);
  }

  change(chatId: string, changes: Partial<Draft>): void {
    const draft = { ...this.of(chatId), ...changes };
    this.drafts.value = { ...this.drafts.value, [chatId]: draft };
    for (const part of ['text', 'images'] as const) {
      if (!(part in changes)) continue;
      const [key, chars] = [`draft:${part}:${chatId}`, charsOf(draft[part])];
      const fits = chars <= MAX_STORED_CHARS[part];
      const isSaved = this.storage.set(key, chars && fits ? draft[part] : undefined) && fits;
      this.unsaved[isSaved ? 'delete' : 'add'](key);
    }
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

  private restore(chatId: string): Draft {
    const draft = this.restored.get(chatId) ?? {
      text: this.storage.get<string>(`draft:text:${chatId}`) ?? '',
      images: this.storage.get<ChatImage[]>(`draft:images:${chatId}`) ?? [],
    };
    this.restored.set(chatId, draft);
    return draft;
  }
}

/** Like useState, for the half-made answer to a request. A chat keeps only that of its latest one. */
export function useAnswerDraft<Answer>({ storage }: Drafts, { chatId, requestId }: PermissionRequest, empty: Answer) {
  const key = `draft:answer:${chatId}`;
  const [answer, setAnswer] = useState(() => storage.get<Record<string, Answer>>(key)?.[requestId] ?? empty);
  const change = (next: Answer) => {
    setAnswer(next);
    storage.set(key, { [requestId]: next });
  };
  return [answer, change] as const;
}

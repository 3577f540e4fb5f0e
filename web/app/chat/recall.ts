// Up and Down in the message box go through what the user sent before. Only an empty box begins that, so no draft is lost.
import type { ChatMessage } from '../../client/chat-protocol.ts';
import type { Desk } from './desk.ts';

const PAGE_MESSAGES = 500;

const promptsIn = (messages: ChatMessage[]) => messages.filter(({ role }) => role === 'user').toReversed();

/** Newest first. A new chat has none, so it takes those of the chat used last. */
async function* earlierMessages(desk: Desk): AsyncGenerator<{ text: string }> {
  const { messages, queued, unsent, hasOlder, isLoaded } = desk.thread.value;
  const chatId = desk.chatId.value || desk.overview.value.chats?.[0]?.id;
  if (!chatId) return;
  const fields = { chatId, limit: PAGE_MESSAGES };
  yield* unsent.toReversed();
  let page = { messages: [...messages, ...queued], hasMore: hasOlder };
  if (!isLoaded) page = await desk.client.request('chat.open', fields);
  for (;;) {
    yield* promptsIn(page.messages);
    const before = page.messages[0]?.id;
    if (!page.hasMore || !before) return;
    page = await desk.client.request('chat.history', { ...fields, before });
  }
}

interface Walk {
  /** The first is the empty box. */
  texts: string[];
  at: number;
  source: ReturnType<typeof earlierMessages>;
  isWaiting?: boolean;
}

export class Recall {
  private walk?: Walk;

  constructor(
    private readonly desk: Desk,
    private readonly chatId: string,
  ) {}

  /** Returns whether it took the key. In a recalled text of several lines, the caret first goes to its edge. */
  press({ key, shiftKey, ctrlKey, metaKey, altKey }: KeyboardEvent, box: HTMLTextAreaElement): boolean {
    if (shiftKey || ctrlKey || metaKey || altKey) return false;
    const { value, selectionStart, selectionEnd } = box;
    if (!value && key === 'ArrowUp') this.walk = { texts: [''], at: 0, source: earlierMessages(this.desk) };
    const { walk } = this;
    if (!walk || !this.isShown(walk) || selectionStart !== selectionEnd) return false;
    const isAtEnd = selectionEnd === value.length;
    if (key === 'ArrowDown' && isAtEnd && walk.at) this.show(walk, walk.at - 1);
    else if (key === 'ArrowUp' && (!selectionStart || (isAtEnd && !value.includes('\n')))) void this.goBack(walk);
    else return false;
    return true;
  }

  private isShown(walk: Walk): boolean {
    return walk === this.walk && this.desk.drafts.of(this.chatId).text === walk.texts[walk.at];
  }

  private async goBack(walk: Walk): Promise<void> {
    if (walk.isWaiting) return;
    walk.isWaiting = true;
    const wanted = walk.at + 1;
    while (walk.texts.length === wanted) {
      const next = await walk.source.next().catch(this.desk.report);
      if (!next || next.done) break;
      const { text } = next.value;
      if (text && text !== walk.texts.at(-1)) walk.texts.push(text);
    }
    walk.isWaiting = false;
    if (this.isShown(walk) && walk.at + 1 === wanted && wanted < walk.texts.length) this.show(walk, wanted);
  }

  private show(walk: Walk, at: number): void {
    walk.at = at;
    this.desk.drafts.change(this.chatId, { text: walk.texts[at] });
  }
}

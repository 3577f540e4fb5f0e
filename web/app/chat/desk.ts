// The state of the chat pane: which chat is shown, what is typed in each, and which have news.
import { computed, effect, type ReadonlySignal, signal } from '@preact/signals';
import { ChatClient, type ChatClientState } from '../../client/chat-client.ts';
import type { Conversation } from '../../client/chat-conversation.ts';
import type { Chat } from '../../client/chat-protocol.ts';
import { type ConversationState, NOTHING_LOADED } from '../../client/chat-state.ts';
import type { Host } from '../host.ts';
import { isTouch, layout, perWindow } from '../preferences.ts';
import { Drafts } from './drafts.ts';
import { askToNotify, newsOf, showNotification } from './notifications.ts';

type Settings = Pick<Chat, 'model' | 'permissionMode'>;

/** In place of an id: the chat that the next message will create. */
export const NEW_CHAT = '';

export class Desk {
  readonly client: ChatClient;
  readonly drafts: Drafts;
  readonly overview: ReadonlySignal<ChatClientState>;
  readonly chatId = perWindow('chatId', NEW_CHAT);
  readonly chat = computed(() => this.overview.value.chats?.find(({ id }) => id === this.chatId.value));
  readonly thread = signal<ConversationState>(NOTHING_LOADED);
  conversation?: Conversation;
  readonly isListShown = signal(false);
  readonly unread = signal<string[]>([]);
  /** For the next new chat. Without a folder, the one used last. */
  readonly newSettings = signal<Settings>({ model: null, permissionMode: 'default' });
  readonly chosenFolder = signal<string | undefined>(undefined);
  readonly newFolder = computed(() => this.chosenFolder.value ?? this.overview.value.chats?.[0]?.cwd ?? '.');
  readonly isCreating = signal(false);
  readonly focusRequests = signal(layout.isChatFocused.peek() ? 1 : 0);
  private readonly lifetime = new AbortController();
  private unsentCount = 0;

  constructor(
    readonly host: Host,
    private readonly onAttention: () => void,
  ) {
    this.client = new ChatClient({ api: host.api });
    this.drafts = new Drafts(host.me.name);
    const overview = signal(this.client.state);
    this.overview = overview;
    this.client.subscribe((state) => {
      const before = overview.peek().chats;
      overview.value = state;
      if (state.chats && state.chats !== before) this.review(before ?? [], state.chats);
    });
    const lifetime = this.lifetime.signal;
    lifetime.onabort = effect(() => this.follow(this.chatId.value));
    addEventListener('beforeunload', (event) => this.unsentCount && event.preventDefault(), { signal: lifetime });
  }

  dispose(): void {
    this.lifetime.abort();
    this.client.close();
  }

  readonly report = (error: Error): void => {
    if (!this.lifetime.signal.aborted) this.host.notify(error.message);
  };

  show(chatId: string): void {
    this.chatId.value = chatId;
    this.isListShown.value = false;
    this.unread.value = this.unread.value.filter((id) => id !== chatId);
    this.focusAfterAction();
  }

  /** Back to the message box, but not on a phone, where that would raise the keyboard. */
  focusAfterAction(): void {
    if (!isTouch.value) this.focusRequests.value++;
  }

  /** A message that is refused goes back into its box. */
  async send(): Promise<void> {
    let chatId = this.chatId.value;
    const draft = this.drafts.of(chatId);
    if (this.isCreating.value || (!draft.text.trim() && !draft.images.length)) return;
    askToNotify();
    this.drafts.take(chatId);
    this.unsentCount++;
    try {
      const conversation = this.conversation ?? (await this.create());
      chatId = conversation.id;
      await conversation.send(draft.text, draft.images);
    } catch (error) {
      this.drafts.putBack(chatId, draft);
      this.report(error as Error);
    } finally {
      this.unsentCount--;
    }
  }

  configure(changes: Partial<Settings & Pick<Chat, 'allowedTools'>>): void {
    const chatId = this.chatId.value;
    if (chatId === NEW_CHAT) this.newSettings.value = { ...this.newSettings.value, ...changes };
    else this.client.request('chat.configure', { chatId, ...changes }).catch(this.report);
  }

  private async create(): Promise<Conversation> {
    this.isCreating.value = true;
    try {
      const conversation = await this.client.create({ cwd: this.newFolder.value, ...this.newSettings.value });
      this.drafts.putBack(conversation.id, this.drafts.take(NEW_CHAT));
      if (this.chatId.value === NEW_CHAT) this.chatId.value = conversation.id;
      return conversation;
    } finally {
      this.isCreating.value = false;
    }
  }

  private follow(chatId: string): (() => void) | undefined {
    const conversation = chatId === NEW_CHAT ? undefined : this.client.open(chatId);
    this.conversation = conversation;
    this.thread.value = NOTHING_LOADED;
    if (!conversation) return;
    const unsubscribe = conversation.subscribe((state) => {
      this.thread.value = state;
    });
    return () => {
      unsubscribe();
      // Left open, it still shows them when the user comes back.
      if (!conversation.state.unsent.length) conversation.close();
    };
  }

  /** Goes by states and not by events, so that what happened while the link was down counts too. */
  private review(before: Chat[], chats: Chat[]): void {
    if (!this.chat.peek()) this.chatId.value = NEW_CHAT;
    const earlier = new Map(before.map(({ id, state }) => [id, state]));
    for (const chat of chats) {
      const news = newsOf(earlier.get(chat.id), chat.state);
      if (!news) continue;
      if (chat.id !== this.chatId.peek()) this.unread.value = [...this.unread.peek(), chat.id];
      this.onAttention();
      showNotification(news, chat, () => {
        layout.isChatOpen.value = true;
        this.show(chat.id);
      });
    }
  }
}

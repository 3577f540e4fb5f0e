// The state of the chat pane: which chat is shown, what is typed in each, and which have news.
import { computed, effect, type ReadonlySignal, type Signal, signal } from '@preact/signals';
import { ChatClient, type ChatClientState } from '../../client/chat-client.ts';
import type { Conversation } from '../../client/chat-conversation.ts';
import { type BackendInfo, type Chat, type ChatMessage, DEFAULT_BACKEND } from '../../client/chat-protocol.ts';
import { type ConversationState, NOTHING_LOADED } from '../../client/chat-state.ts';
import type { SandtermError } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { isTouch, layout } from '../preferences.ts';
import { tappedChat } from '../push/follow.ts';
import { storageOf } from '../session/storage.ts';
import { chatRequest } from '../shell/commands.ts';
import { Drafts } from './drafts.ts';
import { askToNotify, closeWhenSeen, newsOf, showNotification } from './notifications.ts';
import type { Reviewed } from './review/entries.tsx';
import type { Sought } from './seeking.ts';

type Settings = Pick<Chat, 'model' | 'permissionMode'>;

const DEFAULT_SETTINGS: Settings = { model: null, permissionMode: 'default' };

/** In place of an id: the chat that the next message will create. */
export const NEW_CHAT = '';

export class Desk {
  readonly client: ChatClient;
  readonly drafts: Drafts;
  readonly overview: ReadonlySignal<ChatClientState>;
  readonly chatId: Signal<string>;
  readonly chat = computed(() => this.overview.value.chats?.find(({ id }) => id === this.chatId.value));
  readonly thread = signal<ConversationState>(NOTHING_LOADED);
  conversation?: Conversation;
  /** The message of the shown chat to scroll to, until that is done. */
  readonly sought = signal<Sought | undefined>(undefined);
  readonly isListShown = signal(false);
  readonly unread = signal<string[]>([]);
  /** For the next new chat. Without a folder, the one used last. */
  readonly newSettings: Signal<Settings>;
  readonly chosenFolder: Signal<string | undefined>;
  private readonly chosenBackend: Signal<string>;
  /** The shown chat's, or the next new one's. */
  readonly backend = computed(() => this.backendOf(this.chat.value));
  /** The folder of which the next new chat is to have a git worktree. */
  readonly worktreeOf: Signal<string | undefined>;
  readonly reviewed = signal<Reviewed | undefined>(undefined);
  readonly isPickingFolder = signal(false);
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
    const storage = storageOf(host.me);
    this.drafts = new Drafts(storage);
    this.chatId = storage.signal('chatId', NEW_CHAT);
    this.newSettings = storage.signal<Settings>('newChat:settings', DEFAULT_SETTINGS);
    this.chosenBackend = storage.signal('newChat:backend', DEFAULT_BACKEND);
    this.chosenFolder = storage.signal<string | undefined>('newChat:folder', undefined);
    this.worktreeOf = storage.signal<string | undefined>('newChat:worktree', undefined);
    const overview = signal(this.client.state);
    this.overview = overview;
    this.client.subscribe((state) => {
      const before = overview.peek().chats;
      overview.value = state;
      if (state.chats && state.chats !== before) this.review(before, state.chats);
    });
    const lifetime = this.lifetime.signal;
    lifetime.onabort = effect(() => this.follow(this.chatId.value));
    const stopTakingRequests = chatRequest.subscribe((folder) => {
      if (folder === undefined) return;
      chatRequest.value = undefined;
      this.chosenFolder.value = folder;
      this.show(NEW_CHAT);
    });
    lifetime.addEventListener('abort', stopTakingRequests);
    lifetime.addEventListener(
      'abort',
      effect(() => this.followTap()),
    );
    closeWhenSeen(() => this.chatId.value, lifetime);
    const warn = (event: Event) => (this.unsentCount || this.drafts.isAtRisk) && event.preventDefault();
    addEventListener('beforeunload', warn, { signal: lifetime });
    host.signal.addEventListener('abort', () => this.dispose(), { signal: lifetime });
  }

  dispose(): void {
    this.lifetime.abort();
    this.client.close();
  }

  readonly report = (error: Error): void => {
    if (!this.lifetime.signal.aborted) this.host.notify(error.message);
  };

  show(chatId: string, sought?: Sought): void {
    this.chatId.value = chatId;
    this.sought.value = sought;
    this.isListShown.value = false;
    this.unread.value = this.unread.value.filter((id) => id !== chatId);
    if (!sought) this.focusAfterAction();
  }

  /** Of a run, or of the whole chat. */
  showChanges(runId?: string): void {
    this.reviewed.value = { chatId: this.chatId.value, runId };
  }

  /** With no chat, the next new one's. One that the server no longer has offers nothing. */
  backendOf(chat?: Chat): BackendInfo {
    const { backends = [] } = this.overview.value;
    const id = chat?.backend ?? this.chosenBackend.value;
    const known = backends.find((backend) => backend.id === id) ?? (chat ? undefined : backends[0]);
    return known ?? { id, name: chat ? id : 'the agent', models: [], modes: [], features: [] };
  }

  /** Models and modes do not carry over from another agent. */
  readonly chooseBackend = (id: string): void => {
    this.chosenBackend.value = id;
    this.newSettings.value = DEFAULT_SETTINGS;
  };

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
      if ((error as SandtermError<string>).code === 'INVALID_CWD') this.isPickingFolder.value = true;
    } finally {
      this.unsentCount--;
    }
  }

  /** Sends a message of the shown chat that the agent never had once more, with its images. */
  async sendAgain({ id: messageId, text, images = [] }: ChatMessage): Promise<void> {
    const { conversation } = this;
    if (!conversation) return;
    const fetch = (index: number) => this.client.request('image.get', { chatId: conversation.id, messageId, index });
    this.unsentCount++;
    try {
      const replies = await Promise.all(images.map((_, index) => fetch(index)));
      await conversation.send(
        text,
        replies.map(({ image }) => image),
      );
    } finally {
      this.unsentCount--;
    }
  }

  /** The folder of the shown chat, or of the next new one. */
  async useFolder(cwd: string): Promise<void> {
    const chatId = this.chatId.value;
    if (chatId === NEW_CHAT) this.chosenFolder.value = cwd;
    else await this.client.request('chat.move', { chatId, cwd });
  }

  configure(changes: Partial<Settings & Pick<Chat, 'allowedTools'>>): void {
    const chatId = this.chatId.value;
    if (chatId === NEW_CHAT) this.newSettings.value = { ...this.newSettings.value, ...changes };
    else this.client.request('chat.configure', { chatId, ...changes }).catch(this.report);
  }

  private async create(): Promise<Conversation> {
    this.isCreating.value = true;
    try {
      const cwd = this.newFolder.value;
      const worktree = this.worktreeOf.value === cwd || undefined;
      const conversation = await this.client.create({
        cwd,
        worktree,
        backend: this.backend.value.id,
        ...this.newSettings.value,
      });
      // The next chat is offered the project, and not this chat's worktree.
      this.chosenFolder.value = worktree && cwd;
      this.worktreeOf.value = undefined;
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

  /** A page that has slept may not know the chat yet, so the server is asked. */
  private followTap(): void {
    const chatId = tappedChat.value;
    if (!chatId || !this.overview.value.chats) return;
    tappedChat.value = null;
    this.client.request('chats.list', {}).then(({ chats }) => {
      if (chats.some(({ id }) => id === chatId)) this.show(chatId);
      else this.host.notify("That chat was deleted, or is another user's.");
    }, this.report);
  }

  /** A chat that waits is why the pane was opened, unless a new one has been begun. */
  private showWaiting(chats: Chat[]): void {
    const waiting = chats.find(({ state }) => state === 'waiting');
    const { text, images } = this.drafts.of(NEW_CHAT);
    const isBegun = text || images.length || this.isCreating.peek() || this.isPickingFolder.peek();
    if (waiting && this.chatId.peek() === NEW_CHAT && !isBegun) this.chatId.value = waiting.id;
  }

  /** Goes by states and not by events, so that what happened while the link was down counts too. */
  private review(before: Chat[] | undefined, chats: Chat[]): void {
    if (!this.chat.peek()) this.chatId.value = NEW_CHAT;
    if (!before) this.showWaiting(chats);
    const earlier = new Map(before?.map(({ id, state }) => [id, state]));
    const remaining = new Set(chats.map(({ id }) => id));
    for (const id of earlier.keys()) if (!remaining.has(id)) this.drafts.take(id);
    for (const chat of chats) {
      const news = newsOf(earlier.get(chat.id), chat);
      if (!news) continue;
      if (chat.id !== this.chatId.peek()) this.unread.value = [...this.unread.peek(), chat.id];
      this.onAttention();
      showNotification(news, chat, this.backendOf(chat).name);
    }
  }
}

// One chat as clients see it: its settings, its state and its messages. Each change is saved, and then told.
import type { Chat, ChatImage, ChatMessage } from '../protocol/chat.ts';
import { DEFAULT_MODEL, type Draft } from './backend.ts';
import type { ChatRun } from './chat-run.ts';
import type { ConversationContext } from './context.ts';
import type { Attachments } from './history.ts';
import { ChatProgress } from './progress.ts';
import type { ChatRecord } from './store.ts';

const UNTITLED = 'New chat';
const AUTO_TITLE_CHARS = 60;

export function describeChat(record: ChatRecord, state: Chat['state'] = 'idle'): Chat {
  const { id, backend, title, cwd, createdAt, updatedAt, permissionMode, allowedTools } = record;
  const model = record.model === DEFAULT_MODEL ? null : record.model;
  const settings = { backend, cwd, model, permissionMode, allowedTools };
  return { id, title: title || UNTITLED, ...settings, createdAt, updatedAt, state };
}

function titleFrom(text: string): string {
  const [line = ''] = text.trim().split('\n', 1);
  const characters = [...line.slice(0, AUTO_TITLE_CHARS * 2 + 1)];
  return characters.length > AUTO_TITLE_CHARS ? `${characters.slice(0, AUTO_TITLE_CHARS).join('')}…` : line.trim();
}

export class StoredChat {
  /** A terminal may hold it for longer, and clients must not hear of it again. */
  isDeleted = false;
  lastRunStatus?: Chat['lastRunStatus'];
  private state: Chat['state'] = 'idle';
  readonly progress: ChatProgress;

  constructor(
    public record: ChatRecord,
    private readonly context: ConversationContext,
  ) {
    this.progress = new ChatProgress(record.id, context, () => {
      this.announce();
      context.onStateChange();
    });
  }

  describe(): Chat {
    const work = { hasBackgroundWork: this.hasBackgroundWork || undefined, wakesAt: this.progress.wakesAt };
    return { ...describeChat(this.record, this.state), ...work, lastRunStatus: this.lastRunStatus };
  }

  get hasBackgroundWork(): boolean {
    return this.progress.tasks.isBusy;
  }

  /** Returns whether it changed. */
  setState(state: Chat['state']): boolean {
    if (state === this.state) return false;
    this.state = state;
    this.announce();
    return true;
  }

  update(changes: Partial<ChatRecord>): void {
    const record = { ...this.record, ...changes };
    this.context.store.save(record);
    this.record = record;
    if (!('sessionId' in changes)) this.announce();
  }

  /** A user's message, with the run that it starts; with no run, it is queued. */
  accept(text: string, attachments: Attachments & { credentialId: string }, run?: ChatRun): ChatMessage {
    const { history, store } = this.context;
    const { id, userId, title } = this.record;
    const record = { ...this.record, title: title || titleFrom(text), updatedAt: Date.now() };
    history.checkRoom(userId);
    const message = history.together(() => {
      store.save(record);
      if (run) history.startRun(id, run.id, true);
      return history.add(id, { role: 'user', text, runId: run?.id, delivery: run ? undefined : 'queued' }, attachments);
    });
    this.record = record;
    this.context.subscribers.tell({ type: 'message.added', chatId: id, message });
    if (!run) this.announce();
    return message;
  }

  /** Takes a message out of the queue: into `run`, or as cancelled. */
  dequeue(messageId: string, run?: ChatRun): ChatMessage {
    const { history, subscribers } = this.context;
    const message = history.together(() => {
      if (run) history.startRun(this.record.id, run.id, true);
      return history.dequeue(messageId, run?.id);
    });
    subscribers.tell({ type: 'message.updated', chatId: this.record.id, message });
    return message;
  }

  add(draft: Draft, run?: ChatRun, sourceId?: string, images?: ChatImage[]): void {
    const { history, subscribers } = this.context;
    const { id, userId } = this.record;
    const endsText = run && draft.role === 'assistant';
    history.checkRoom(userId);
    const message = history.add(id, { ...draft, runId: run?.id }, { images });
    if (endsText) run.partialText = '';
    if (run) run.statusText = undefined;
    if (sourceId) run?.noteSource(message.id, sourceId);
    subscribers.tell({ type: 'message.added', chatId: id, message });
  }

  retract(messageIds: string[]): void {
    const { history, subscribers, backend } = this.context;
    const text = `${backend.name} took this part of the reply back.`;
    for (const message of history.together(() => messageIds.map((id) => history.retract(id, text)))) {
      subscribers.tell({ type: 'message.replaced', chatId: this.record.id, message });
    }
  }

  announce(): void {
    if (!this.isDeleted) this.context.subscribers.tell({ type: 'chat.updated', chat: this.describe() });
  }
}

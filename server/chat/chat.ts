// One chat as clients see it: its settings, its state and its messages. Each change goes through its recorder.

import type { Chat, ChatImage, ChatMessage, RunOutcome } from '../protocol/chat.ts';
import { RETRACTED } from '../protocol/chat-constants.ts';
import { DEFAULT_MODEL, type Draft, type Outcome } from './backend.ts';
import type { ChatRun } from './chat-run.ts';
import type { ConversationContext } from './context.ts';
import { titleFrom } from './drafts.ts';
import type { History } from './history.ts';
import { ChatProgress, type StoredProgress } from './progress.ts';
import { type ChatRecord, updateChat } from './store.ts';
import {
  type Attachments,
  dequeueMessage,
  finishRun,
  insertRun,
  newMessage,
  ROW_BYTES,
  replaceMessage,
} from './writes.ts';

const UNTITLED = 'New chat';
const AUTO_TITLE_CHARS = 60;

export function describeChat(record: ChatRecord, state: Chat['state'] = 'idle'): Chat {
  const { id, backend, title, cwd, createdAt, updatedAt, permissionMode, allowedTools } = record;
  const model = record.model === DEFAULT_MODEL ? null : record.model;
  const settings = { backend, cwd, model, permissionMode, allowedTools };
  return { id, title: title || UNTITLED, ...settings, createdAt, updatedAt, state };
}

export class StoredChat {
  /** A terminal may hold it for longer, and clients must not hear of it again. */
  isDeleted = false;
  lastRunStatus?: Chat['lastRunStatus'];
  /** Whether the agent is known to have said or done anything. */
  hasReply = false;
  private state: Chat['state'] = 'idle';
  readonly progress: ChatProgress;

  constructor(
    public record: ChatRecord,
    progress: StoredProgress,
    private readonly context: ConversationContext,
  ) {
    this.progress = new ChatProgress(record.id, progress, context.recorder, () => {
      this.announce();
      context.onStateChange();
    });
  }

  get history(): History {
    return this.context.history;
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
    this.context.recorder.write([updateChat(record)]);
    this.record = record;
    if (!('sessionId' in changes)) this.announce();
  }

  /** A user's message, with the run that it starts; with no run, it is queued. */
  accept(text: string, attachments: Attachments & { credentialId: string }, run?: ChatRun): ChatMessage {
    const { room, recorder } = this.context;
    const record = {
      ...this.record,
      title: this.record.title || titleFrom(text, AUTO_TITLE_CHARS),
      updatedAt: Date.now(),
    };
    room.check();
    recorder.write([updateChat(record)]);
    this.record = record;
    if (run) this.addRun(run);
    const message = this.insert(
      { role: 'user', text, runId: run?.id, delivery: run ? undefined : 'queued' },
      attachments,
    );
    if (!run) this.announce();
    return message;
  }

  addRun(run: ChatRun): void {
    const { room, recorder } = this.context;
    recorder.write([insertRun(this.record.id, run.id, !run.isUnderWay), room.charge(this.record.id, ROW_BYTES)]);
  }

  /** Takes a message out of the queue: into `run`, or as cancelled. */
  dequeue(messageId: string, run?: ChatRun): void {
    const { history, recorder } = this.context;
    if (run) this.addRun(run);
    recorder.write([dequeueMessage(messageId, run?.id)]);
    // A queue can be large, so only the database has its texts. On a full disk, that still has this one as queued.
    const change = { runId: run?.id, delivery: run ? undefined : 'cancelled' } as const;
    recorder.tell(async () => ({
      type: 'message.updated',
      chatId: this.record.id,
      message: { ...(await history.message(messageId)), ...change },
    }));
  }

  add(draft: Draft, run?: ChatRun, sourceId?: string, images?: ChatImage[]): ChatMessage {
    this.context.room.check();
    const message = this.insert({ ...draft, runId: run?.id }, { images });
    if (run && draft.role === 'assistant') run.partialText = '';
    if (run) run.statusText = undefined;
    if (sourceId) run?.noteSource(message, sourceId);
    return message;
  }

  /** With the text that had streamed, and what went wrong. No limit refuses those. */
  endRun(run: ChatRun, ending: Outcome): RunOutcome {
    const outcome = run.end(ending);
    const { runId, error, errorCode: code } = outcome;
    this.context.recorder.write([finishRun(outcome)]);
    if (run.partialText) this.insert({ role: 'assistant', text: run.partialText, runId });
    if (error) this.insert({ role: 'error', text: error, code, runId });
    return outcome;
  }

  /** The rows stay, without their content, since clients page and catch up by the ids and the count of messages. */
  retract(run: ChatRun, sourceIds: string[]): void {
    const { recorder, backend } = this.context;
    const text = `${backend.name} took this part of the reply back.`;
    for (const { id, createdAt } of run.takeMessagesFrom(sourceIds)) {
      const message: ChatMessage = { id, createdAt, runId: run.id, role: 'system', code: RETRACTED, text };
      recorder.write([replaceMessage(message)]);
      recorder.tell({ type: 'message.replaced', chatId: this.record.id, message });
    }
  }

  announce(): void {
    if (!this.isDeleted) this.context.recorder.tell({ type: 'chat.updated', chat: this.describe() });
  }

  private insert(draft: Draft, attachments?: Attachments): ChatMessage {
    const { room, recorder } = this.context;
    const chatId = this.record.id;
    const { message, queries, bytes } = newMessage(chatId, draft, attachments);
    recorder.write([...queries, room.charge(chatId, bytes)], bytes);
    recorder.tell({ type: 'message.added', chatId, message });
    this.hasReply ||= draft.role === 'assistant' || draft.role === 'tool_use';
    return message;
  }
}

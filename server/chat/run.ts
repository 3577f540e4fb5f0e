// One run: the text that is streaming, which is saved as it goes, and how the run ended.
import { newId } from '../auth/secrets.ts';
import type { ChatImage, RunOutcome } from '../protocol/chat.ts';
import { MAX_MESSAGE_CHARS } from '../protocol/chat-constants.ts';
import type { Audience } from './audience.ts';
import type { AgentEvent, Outcome } from './backend.ts';
import type { History } from './history.ts';

/** After a crash, the saved text is at most this old. */
const SAVE_TEXT_AFTER_MS = 400;
/** A process that has not obeyed a stop by then is ended. */
const STOP_GRACE_MS = 3000;
/** A silence of the model's API is reported after this long, and again each time that it has lasted as long again. */
const API_SILENCE_MS = 5000;
/** How many of a run's newest messages can be taken back. */
const MAX_RETRACTABLE = 1000;

export interface Prompt {
  text: string;
  images: ChatImage[];
}

export class Run {
  readonly id = newId();
  partialText = '';
  statusText?: string;
  /** False until the process has the message. */
  isUnderWay = false;
  /** The user's message, until the process has begun a turn with it. */
  undelivered?: Prompt;
  /** From a message's id to the process's name for it. */
  private readonly sources = new Map<string, string>();
  private silentMs = 0;
  private silenceTimer?: NodeJS.Timeout;
  private readonly startedAt = Date.now();
  private saveTimer?: NodeJS.Timeout;
  private stopTimer?: NodeJS.Timeout;

  constructor(
    private readonly chatId: string,
    private readonly context: { history: History; audience: Audience; onFault(error: unknown): void },
  ) {}

  get isStopping(): boolean {
    return !!this.stopTimer;
  }

  stream(delta: string): void {
    if (this.partialText.length > MAX_MESSAGE_CHARS) return;
    this.partialText += delta;
    this.statusText = undefined;
    this.context.audience.tell({ type: 'stream.text', chatId: this.chatId, runId: this.id, delta });
    this.saveSoon();
  }

  voidText(): void {
    if (!this.partialText) return;
    this.partialText = '';
    this.context.audience.tell({ type: 'stream.reset', chatId: this.chatId, runId: this.id });
    this.saveSoon();
  }

  report({ message, retry }: Omit<Extract<AgentEvent, { type: 'status' }>, 'type'>): void {
    this.statusText = message;
    this.context.audience.tell({ type: 'run.status', chatId: this.chatId, runId: this.id, message, retry });
  }

  awaitApi(isAwaited: boolean): void {
    clearInterval(this.silenceTimer);
    if (this.silentMs && this.statusText) this.report({ message: 'Working…' });
    this.silentMs = 0;
    if (!isAwaited) return;
    this.silenceTimer = setInterval(() => {
      this.silentMs += API_SILENCE_MS;
      this.report({ message: `Waiting for the model's API, which has sent nothing for ${this.silentMs / 1000} s…` });
    }, API_SILENCE_MS);
  }

  noteSource(messageId: string, sourceId: string): void {
    const [oldest = ''] = this.sources.set(messageId, sourceId).keys();
    if (this.sources.size > MAX_RETRACTABLE) this.sources.delete(oldest);
  }

  /** The ids of the messages that came from these sources. Each is returned once. */
  takeMessagesFrom(sourceIds: string[]): string[] {
    const wanted = new Set(sourceIds);
    const messageIds = [...this.sources].filter(([, sourceId]) => wanted.has(sourceId)).map(([id]) => id);
    for (const id of messageIds) this.sources.delete(id);
    return messageIds;
  }

  expectStop(onOverdue: () => void): void {
    this.stopTimer ??= setTimeout(onOverdue, STOP_GRACE_MS);
  }

  /** Clients hear of the end even if it cannot be saved, and then as that failure. */
  finish(ending: Outcome, explain: (error: unknown) => Outcome): Outcome {
    clearTimeout(this.saveTimer);
    clearTimeout(this.stopTimer);
    clearInterval(this.silenceTimer);
    const { chatId, id: runId } = this;
    const { history, audience } = this.context;
    const isUndelivered = (this.undelivered && ending.status !== 'success') || undefined;
    let outcome: RunOutcome = {
      ...ending,
      runId,
      isUndelivered,
      durationMs: ending.durationMs ?? Date.now() - this.startedAt,
    };
    const save = () => {
      for (const message of history.finishRun(chatId, outcome, this.partialText)) {
        audience.tell({ type: 'message.added', chatId, message });
      }
    };
    try {
      save();
    } catch (error) {
      outcome = { ...outcome, ...explain(error) };
      history.owe(save);
    }
    audience.tell({ type: 'run.finished', chatId, ...outcome });
    return outcome;
  }

  private saveSoon(): void {
    this.saveTimer ??= setTimeout(() => {
      this.saveTimer = undefined;
      try {
        this.context.history.savePartial(this.id, this.partialText);
      } catch (error) {
        this.context.onFault(error);
      }
    }, SAVE_TEXT_AFTER_MS);
  }
}

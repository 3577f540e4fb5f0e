// One run: the text that is streaming, which is saved as it goes, and how the run ended.
import { newId } from '../auth/secrets.ts';
import { MAX_MESSAGE_CHARS } from '../protocol/chat-constants.ts';
import type { Audience } from './audience.ts';
import type { AgentEvent, Outcome } from './backend.ts';
import type { History } from './history.ts';

/** After a crash, the saved text is at most this old. */
const SAVE_TEXT_AFTER_MS = 400;
/** A process that has not obeyed a stop by then is ended. */
const STOP_GRACE_MS = 3000;

export class Run {
  readonly id = newId();
  partialText = '';
  statusText?: string;
  /** False until the process has the message. */
  isUnderWay = false;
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

  expectStop(onOverdue: () => void): void {
    this.stopTimer ??= setTimeout(onOverdue, STOP_GRACE_MS);
  }

  /** Clients hear of the end even if it cannot be saved, and then as that failure. */
  finish(ending: Outcome, explain: (error: unknown) => Outcome): void {
    clearTimeout(this.saveTimer);
    clearTimeout(this.stopTimer);
    const { chatId, id: runId } = this;
    const { history, audience } = this.context;
    let outcome = { ...ending, runId, durationMs: ending.durationMs ?? Date.now() - this.startedAt };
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

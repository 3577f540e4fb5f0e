// One run: the text that is streaming, and how the run ended.
import { newId } from '../auth/secrets.ts';
import type { ChatMessage, RunOutcome } from '../protocol/chat.ts';
import { MAX_MESSAGE_CHARS } from '../protocol/chat-constants.ts';
import type { AgentEvent, Outcome } from './backend.ts';
import type { Recorder } from './recorder.ts';
import { type OpenRun, updateRun } from './writes.ts';

/** A process that has not obeyed a stop by then is ended. */
const STOP_GRACE_MS = 3000;
/** A silence of the model's API is reported after this long, and again each time that it has lasted as long again. */
const API_SILENCE_MS = 5000;
/** How many of a run's newest messages can be taken back. */
const MAX_RETRACTABLE = 1000;

/** A message of the run's, with the process's name for it. */
type Source = Pick<ChatMessage, 'id' | 'createdAt'> & { sourceId: string };

/** What a checkpoint holds of it, beside its row. */
export interface SavedRun {
  id: string;
  startedAt: number;
  statusText?: string;
  isStopping: boolean;
  isUndelivered: boolean;
  isApiAwaited: boolean;
  ending?: Outcome;
  sources: Source[];
}

export class ChatRun {
  readonly id: string;
  partialText: string;
  statusText?: string;
  /** False until a process is handed the message. */
  isUnderWay: boolean;
  /** The id of the user's message, until the process has begun a turn with it. */
  undelivered?: string;
  /** How its turn has ended, while it waits for its snapshot. */
  ending?: Outcome;
  changes?: RunOutcome['changes'];
  /** Oldest first. */
  private sources: Source[];
  private silentMs = 0;
  private silenceTimer?: NodeJS.Timeout;
  private readonly startedAt: number;
  private stopTimer?: NodeJS.Timeout;

  constructor(
    private readonly chatId: string,
    private readonly recorder: Recorder,
    /** As the database has it. */
    private row: OpenRun = { id: newId(), partialText: '', isPending: true },
    saved?: SavedRun,
  ) {
    ({ id: this.id, partialText: this.partialText } = row);
    this.isUnderWay = !row.isPending;
    this.startedAt = saved?.startedAt ?? Date.now();
    this.statusText = saved?.statusText;
    this.sources = saved?.sources ?? [];
    this.awaitApi(!!saved?.isApiAwaited);
  }

  get isStopping(): boolean {
    return !!this.stopTimer;
  }

  stream(delta: string): void {
    if (this.partialText.length > MAX_MESSAGE_CHARS) return;
    this.partialText += delta;
    this.statusText = undefined;
    this.recorder.tell({ type: 'stream.text', chatId: this.chatId, runId: this.id, delta });
  }

  voidText(): void {
    if (!this.partialText) return;
    this.partialText = '';
    this.recorder.tell({ type: 'stream.reset', chatId: this.chatId, runId: this.id });
  }

  report({ message, retry }: Omit<Extract<AgentEvent, { type: 'status' }>, 'type'>): void {
    this.statusText = message;
    this.recorder.tell({ type: 'run.status', chatId: this.chatId, runId: this.id, message, retry });
  }

  awaitApi(isAwaited: boolean): void {
    clearInterval(this.silenceTimer);
    if (this.silentMs && this.statusText) this.report({ message: 'Working…' });
    this.silentMs = 0;
    this.silenceTimer = undefined;
    if (!isAwaited) return;
    this.silenceTimer = setInterval(() => {
      this.silentMs += API_SILENCE_MS;
      this.report({ message: `Waiting for the model's API, which has sent nothing for ${this.silentMs / 1000} s…` });
    }, API_SILENCE_MS);
  }

  noteSource({ id, createdAt }: ChatMessage, sourceId: string): void {
    if (this.sources.push({ id, createdAt, sourceId }) > MAX_RETRACTABLE) this.sources.shift();
  }

  /** The messages that came from these sources. Each is returned once. */
  takeMessagesFrom(sourceIds: string[]): Source[] {
    const wanted = new Set(sourceIds);
    const taken = this.sources.filter(({ sourceId }) => wanted.has(sourceId));
    this.sources = this.sources.filter(({ sourceId }) => !wanted.has(sourceId));
    return taken;
  }

  expectStop(onOverdue: () => void): void {
    this.stopTimer ??= setTimeout(onOverdue, STOP_GRACE_MS);
  }

  /** Brings its row up to date, and returns the rest. */
  save(): SavedRun {
    const { id, partialText, startedAt, statusText, isStopping, ending } = this;
    const row = { id, partialText, isPending: !this.isUnderWay };
    if (partialText !== this.row.partialText || row.isPending !== this.row.isPending) {
      this.recorder.write([updateRun(row)]);
    }
    this.row = row;
    const flags = { isStopping, isUndelivered: !!this.undelivered, isApiAwaited: !!this.silenceTimer };
    return { id, startedAt, statusText, ending, ...flags, sources: this.sources };
  }

  clearTimers(): void {
    clearTimeout(this.stopTimer);
    clearInterval(this.silenceTimer);
  }

  end(ending: Outcome): RunOutcome {
    this.clearTimers();
    return {
      ...ending,
      runId: this.id,
      isUndelivered: (!!this.undelivered && ending.status !== 'success') || undefined,
      changes: this.changes,
      durationMs: ending.durationMs ?? Date.now() - this.startedAt,
    };
  }
}

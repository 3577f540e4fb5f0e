// Stores a chat's changes in batches, each with its checkpoint. Neither clients nor the process learn of one before that.

import { LARGE_BYTES, letKeysPass } from '../pause.ts';
import type { ServerMessage } from '../protocol/chat.ts';
import { type Query, SLICE_BYTES, type Store, type Turn } from '../store/store.ts';
import type { Agent } from './backend.ts';
import { type Checkpoint, Checkpoints } from './checkpoints.ts';
import type { Subscribers } from './subscribers.ts';

/** How long streamed text goes unsaved. A later server reads it again, or, with no supervisor, goes without. */
const SAVE_AFTER_MS = 400;
/** Past it, or a slice's bytes, the process is not read until they are stored. */
const MAX_UNSAVED_QUERIES = 200;

interface Recorded {
  agent(): Agent | undefined;
  /** Writes what only memory holds. Returns the checkpoint, if the process can outlive the server. */
  save(): Checkpoint | undefined;
  /** Returns the way to put memory back as it is now. */
  mark(): () => void;
  /** Ends the run and the process. With `isUnsaved`, memory has been put back to what the disk has. */
  onFault(error: unknown, isUnsaved: boolean): void;
}

/** One transaction. It takes its place in the user's lane with its first change, and more join until its turn comes. */
class Batch {
  readonly queries: Query[] = [];
  bytes = 0;
  failure?: { error: unknown };
  onSaved?: () => void;
  /** Never rejects. */
  settled: Promise<unknown> = Promise.resolve();

  constructor(readonly undo: () => void) {}
}

export class Recorder {
  readonly checkpoints: Checkpoints;
  private recorded!: Recorded;
  /** Oldest first. */
  private unsaved: Batch[] = [];
  private open?: Batch;
  private isInStep = false;
  /** Set once it is closed. */
  private refusal?: Error;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly store: Store,
    private readonly userId: string,
    chatId: string,
    private readonly subscribers: Subscribers,
  ) {
    this.checkpoints = new Checkpoints(chatId);
  }

  follow(recorded: Recorded): void {
    this.recorded = recorded;
  }

  /** Call it before memory is changed, or within a step. `bytes` is the size of large values. */
  write(queries: Query[], bytes = 0): void {
    if (this.refusal) return;
    const batch = this.begin();
    batch.queries.push(...queries);
    batch.bytes += bytes;
  }

  /** Clients hear it once all before it is stored, and never if that fails. */
  tell(event: ServerMessage | (() => Promise<ServerMessage>)): void {
    if (this.refusal) return;
    const batch = this.unsaved.at(-1);
    this.subscribers.tell(
      event,
      batch?.settled.then(() => !batch.failure),
    );
  }

  /** If `work` throws, the chat has failed, and so does this. */
  step<Result>(work: () => Result): Result {
    if (this.isInStep) return work();
    this.write([]);
    this.isInStep = true;
    try {
      return work();
    } catch (error) {
      this.recorded.onFault(error, false);
      throw error;
    } finally {
      this.isInStep = false;
    }
  }

  /** For a step that no request waits for. */
  tryStep(work: () => void = () => {}): void {
    try {
      this.step(work);
    } catch {
      // The run has ended with this error.
    }
  }

  saveSoon(): void {
    this.timer ??= setTimeout(() => this.tryStep(), SAVE_AFTER_MS);
  }

  /** Resolves when all so far is on the disk. If it rejects, none of what was not has happened. */
  async saved(): Promise<void> {
    if (this.refusal) throw this.refusal;
    const batch = this.unsaved.at(-1);
    await batch?.settled;
    if (batch?.failure) throw batch.failure.error;
  }

  /** Never rejects. */
  settled(): Promise<unknown> {
    return this.unsaved.at(-1)?.settled ?? Promise.resolve();
  }

  /** What the process's next line must wait for, if the disk or the clients are behind. */
  get backlog(): Promise<unknown> | undefined {
    const sum = (of: (batch: Batch) => number) => this.unsaved.reduce((total, batch) => total + of(batch), 0);
    const isFull =
      sum(({ queries }) => queries.length) > MAX_UNSAVED_QUERIES || sum(({ bytes }) => bytes) > SLICE_BYTES;
    return isFull ? this.settled() : this.subscribers.backlog;
  }

  /** Ends the open batch, so that a read which is asked for now finds the chat just as it is now. */
  cut(): void {
    const batch = this.open;
    if (!batch) return;
    clearTimeout(this.timer);
    this.timer = undefined;
    try {
      const checkpoint = this.recorded.save();
      if (checkpoint) batch.queries.push(...this.checkpoints.save(checkpoint));
      batch.onSaved = this.recorded.agent()?.markSaved();
      this.open = undefined;
    } catch (error) {
      this.fail(batch, error);
    }
  }

  /** The chat is deleted, or left to the next server. Nothing more is written, told or acknowledged. */
  close(refusal: Error): void {
    this.cut();
    clearTimeout(this.timer);
    this.refusal = refusal;
  }

  private begin(): Batch {
    if (this.open) return this.open;
    const undos = [this.recorded.mark(), this.checkpoints.mark()];
    const batch = new Batch(() => undos.forEach((undo) => void undo()));
    this.unsaved.push(batch);
    this.open = batch;
    batch.settled = this.store.turn(this.userId, (db) => this.commit(batch, db));
    return batch;
  }

  private async commit(batch: Batch, db: Turn): Promise<void> {
    if (batch.bytes > LARGE_BYTES) await letKeysPass();
    if (this.open === batch) this.cut();
    if (batch.failure) return;
    try {
      await db.write(...batch.queries);
    } catch (error) {
      return this.fail(batch, error);
    }
    this.unsaved.shift();
    batch.onSaved?.();
  }

  /** Later batches rest on it, and fail with it. The end of the run that follows cannot be refused, so it is owed. */
  private fail(batch: Batch, error: unknown): void {
    for (const each of this.unsaved.splice(this.unsaved.indexOf(batch))) each.failure = { error };
    // The next server reads on from the checkpoint before.
    if (this.refusal) return;
    batch.undo();
    const ending = new Batch(() => {});
    this.open = ending;
    this.recorded.onFault(error, true);
    this.open = undefined;
    if (ending.queries.length) void this.store.owe(this.userId, (db) => db.write(...ending.queries));
  }
}

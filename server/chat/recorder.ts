// Stores each step of a chat together with its checkpoint. Neither clients nor the process learn of a step before that.
import type { Agent } from './backend.ts';
import type { Checkpoint } from './checkpoints.ts';
import type { ConversationContext } from './context.ts';

/** How long streamed text goes unsaved. A later server reads it again, or, with no supervisor, goes without. */
const SAVE_AFTER_MS = 400;

interface Recorded {
  agent(): Agent | undefined;
  /** Writes what only memory holds. Returns the checkpoint, if the process can outlive the server. */
  save(): Checkpoint | undefined;
  /** Returns the way to put memory back as it is now. */
  mark(): () => void;
  onFault(error: unknown): void;
}

export class Recorder {
  private isInStep = false;
  private timer?: NodeJS.Timeout;
  private programId?: string;

  constructor(
    private readonly chatId: string,
    private readonly context: Pick<ConversationContext, 'history' | 'checkpoints' | 'subscribers' | 'explain'>,
    private readonly recorded: Recorded,
  ) {}

  load(): Checkpoint | undefined {
    const checkpoint = this.context.checkpoints.load(this.chatId);
    this.programId = checkpoint?.agent.programId;
    return checkpoint;
  }

  /** All of `work` happens, or none of it: then the chat has failed, and this throws. */
  step<Result>(work: () => Result): Result {
    if (this.isInStep) return work();
    const undos = [this.context.subscribers.mark(), this.recorded.mark()];
    this.cancelSave();
    this.isInStep = true;
    try {
      const result = this.context.history.together(() => {
        const result = work();
        this.save();
        return result;
      });
      this.isInStep = false;
      this.recorded.agent()?.noteSaved();
      return result;
    } catch (error) {
      this.isInStep = false;
      for (const undo of undos) undo();
      this.recorded.onFault(error);
      throw error;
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

  /** The process is being closed, and no server may take it up again. */
  dropCheckpoint(): void {
    const { chatId, programId, context } = this;
    this.cancelSave();
    if (!programId) return;
    const drop = () => context.checkpoints.drop(chatId, programId);
    try {
      drop();
    } catch (error) {
      context.explain(error);
      context.history.owe(drop);
    }
  }

  private save(): void {
    const checkpoint = this.recorded.save();
    if (!checkpoint) return;
    this.context.checkpoints.save(this.chatId, checkpoint);
    this.programId = checkpoint.agent.programId;
  }

  private cancelSave(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }
}

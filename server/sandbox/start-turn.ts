// A sandbox's place in the line of those that start.
import type { SandtermError } from '../protocol/errors.ts';
import type { SandboxContext } from './context.ts';
import type { OnProgress, TakeTurn } from './driver.ts';
import { unlessAborted } from './waits.ts';

/** After an engine's restart, everyone asks at once. All starts would then take minutes, and their supervisors would come too late. */
export const STARTS = { atOnce: 4, longestStayMs: 20_000 };

/** The driver says when the heavy work begins. The place is kept until the sandbox can run programs. */
export class StartTurn {
  end = () => {};
  private waiting?: AbortController;

  constructor(
    private readonly context: SandboxContext,
    private readonly onProgress: OnProgress,
  ) {}

  readonly take: TakeTurn = async () => {
    const { starts, closing } = this.context;
    const mustWait = starts.isFull;
    this.end = await (mustWait ? this.waitInLine() : starts.enter());
    closing.throwIfAborted();
    return mustWait;
  };

  /** If it waits in line, its start fails with this cause. */
  giveUp(cause: SandtermError): void {
    this.waiting?.abort(cause);
  }

  private async waitInLine(): Promise<() => void> {
    this.waiting = new AbortController();
    this.onProgress('Waiting for other sandboxes to start…');
    const leave = await unlessAborted(this.context.starts.enter(), this.waiting.signal, (late) => late());
    this.onProgress('Starting your sandbox…');
    return leave;
  }
}

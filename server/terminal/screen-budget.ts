// The memory that one user's screens may hold. Emulators share a heap, and running out of it would end everyone's.
import { SandtermError } from '../protocol/errors.ts';

interface Holder {
  /** Lets go of its memory at once. */
  evict(cause: SandtermError): void;
}

export class ScreenBudget {
  private readonly weights = new Map<Holder, number>();

  constructor(private readonly limits: { screenBytesPerUser: number }) {}

  note(holder: Holder, bytes: number): void {
    const maxBytes = this.limits.screenBytesPerUser;
    this.weights.set(holder, bytes);
    if ([...this.weights.values()].reduce((sum, each) => sum + each) <= maxBytes) return;
    const [largest] = [...this.weights].reduce((a, b) => (b[1] > a[1] ? b : a));
    const limit = `${Math.round(maxBytes / 2 ** 20)} MiB`;
    const problem = `Your terminals' screens and scrollback hold ${limit}, which is the limit. This was the largest.`;
    largest.evict(new SandtermError('LIMIT_REACHED', problem));
  }

  release(holder: Holder): void {
    this.weights.delete(holder);
  }
}

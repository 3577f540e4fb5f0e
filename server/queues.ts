// Work that must not overlap, in the order in which it was asked for.
import PQueue from 'p-queue';

export class SerialQueue {
  private readonly queue = new PQueue({ concurrency: 1 });

  /** `onIdle` is called each time that it runs empty. */
  constructor(onIdle?: () => void) {
    if (onIdle) this.queue.on('idle', onIdle);
  }

  /** The work under way, and that which waits. */
  get size(): number {
    return this.queue.pending + this.queue.size;
  }

  /** The work never begins before this returns, and its failure does not hold up the next. */
  add<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    return this.queue.add(() => Promise.resolve().then(work));
  }

  /** Resolves when all that was added so far has settled. */
  settled(): Promise<void> {
    return this.add(() => {});
  }
}

/** A queue for each key, forgotten when it is idle. */
export class KeyedQueues<Key = string> {
  private readonly queues = new Map<Key, SerialQueue>();

  add<Result>(key: Key, work: () => Result | Promise<Result>): Promise<Result> {
    const queue = this.queues.get(key) ?? new SerialQueue(() => this.queues.delete(key));
    this.queues.set(key, queue);
    return queue.add(work);
  }

  sizeOf(key: Key): number {
    return this.queues.get(key)?.size ?? 0;
  }

  /** Resolves when all that was added so far, under any key, has settled. */
  async settled(): Promise<void> {
    await Promise.all([...this.queues.values()].map((queue) => queue.settled()));
  }
}

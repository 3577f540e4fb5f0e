// Work that must not overlap, in the order in which it was asked for.
import PQueue from 'p-queue';

function later<Result>(work: () => Result | Promise<Result>): () => Promise<Result> {
  return () => Promise.resolve().then(work);
}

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
    return this.queue.add(later(work));
  }

  /** Resolves when all that was added so far has settled. */
  settled(): Promise<void> {
    return this.add(() => {});
  }
}

/** A queue for each key, forgotten when it is idle. Work begins and fails as in a `SerialQueue`. */
export class KeyedQueues<Key = string> {
  private readonly queues = new Map<Key, PQueue>();
  private readonly unsettled = new Set<Promise<unknown>>();

  /** `concurrency` is how much work of one key may be under way. */
  constructor(private readonly concurrency = 1) {}

  add<Result>(key: Key, work: () => Result | Promise<Result>): Promise<Result> {
    const { queues, unsettled, concurrency } = this;
    const queue = queues.get(key) ?? new PQueue({ concurrency }).on('idle', () => queues.delete(key));
    queues.set(key, queue);
    const result: Promise<Result> = queue.add(later(work)).finally(() => unsettled.delete(result));
    unsettled.add(result);
    return result;
  }

  sizeOf(key: Key): number {
    const queue = this.queues.get(key);
    return queue ? queue.pending + queue.size : 0;
  }

  /** Resolves when all that was added so far, under any key, has settled. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.unsettled);
  }
}

/** One queue for all keys, in which each has only a few places, so that keys take turns. */
export class SharedQueue {
  private readonly ofKeys: KeyedQueues;
  private readonly ofAll: PQueue;

  constructor({ atOnce, perKey }: { atOnce: number; perKey: number }) {
    this.ofKeys = new KeyedQueues(perKey);
    this.ofAll = new PQueue({ concurrency: atOnce });
  }

  add<Result>(key: string, work: () => Result | Promise<Result>): Promise<Result> {
    return this.ofKeys.add(key, () => this.ofAll.add(later(work)));
  }
}

/** Lets a few in at a time, in order, and urgent ones first. One who stays too long goes on, but no longer keeps the next out. */
export class Turnstile {
  private readonly queue: PQueue;
  private readonly longestStayMs: number;

  constructor({ atOnce, longestStayMs }: { atOnce: number; longestStayMs: number }) {
    this.queue = new PQueue({ concurrency: atOnce });
    this.longestStayMs = longestStayMs;
  }

  /** The next one to enter has to wait. */
  get isFull(): boolean {
    return this.queue.pending >= this.queue.concurrency;
  }

  /** Resolves with the function to call on leaving, which may be called again. */
  enter({ isUrgent = false } = {}): Promise<() => void> {
    return new Promise((admit) => {
      const stay = async () => {
        let timer: NodeJS.Timeout | undefined;
        await new Promise<void>((leave) => {
          timer = setTimeout(leave, this.longestStayMs).unref();
          admit(leave);
        });
        clearTimeout(timer);
      };
      void this.queue.add(stay, { priority: Number(isUrgent) });
    });
  }
}

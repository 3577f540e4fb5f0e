// Runs screen emulators in worker threads, so that parsing never delays a keystroke. See docs/screen.md.

import { availableParallelism } from 'node:os';
import { type Emulator, type EmulatorOptions, RemoteEmulator } from './emulator.ts';
import type { Request, Response } from './messages.ts';
import { EmulatorThread } from './thread.ts';
import { Trimmer } from './trimmer.ts';

export type { Emulator, EmulatorOptions } from './emulator.ts';
export type { Colors, Extent } from './messages.ts';

/** One core stays free for the main thread, which could not feed more than about four workers anyway. */
const MAX_THREADS = Math.max(1, Math.min(4, availableParallelism() - 1));
/** A thread costs as much memory as several full terminals, so one person's tabs share one. */
const TERMINALS_BEFORE_NEXT_THREAD = 16;
/** An empty thread ends after this, which frees its whole heap at once. A new one starts in about 100 ms. */
const RETIRE_AFTER_MS = 5000;

interface Thread {
  worker: EmulatorThread;
  emulators: Map<number, RemoteEmulator>;
  retireTimer?: NodeJS.Timeout;
}

export class EmulatorPool {
  readonly #threads = new Set<Thread>();
  readonly #trimmer = new Trimmer();
  #nextId = 1;

  open(options: EmulatorOptions): Emulator {
    const id = this.#nextId++;
    const thread = this.#pickThread();
    const { worker, emulators } = thread;
    clearTimeout(thread.retireTimer);
    const { userId, scrollback } = options;
    const { cols, rows } = options.size;
    // Sent with the first job, so that making it does not compete with the program's own start.
    const opening: Request[] = [{ id, type: 'open', userId, size: { cols, rows }, scrollback }];
    const emulator = new RemoteEmulator(options, {
      send: (jobs) => worker.post([...opening.splice(0), ...jobs.map((job) => ({ id, ...job }))]),
      hurry: () => worker.post([{ id, type: 'hurry' }]),
      close: () => {
        emulators.delete(id);
        worker.post([{ id, type: 'dispose' }]);
        if (emulators.size === 0) thread.retireTimer = setTimeout(() => this.#retire(thread), RETIRE_AFTER_MS).unref();
      },
    });
    emulators.set(id, emulator);
    return emulator;
  }

  /** A screen is gone or asleep, and its memory should go back to the system. */
  noteFreed(): void {
    this.#trimmer.noteFreed();
  }

  /** Disposes of every emulator and ends the threads. */
  async close(): Promise<void> {
    const threads = [...this.#threads];
    this.#threads.clear();
    for (const { emulators } of threads) for (const emulator of emulators.values()) emulator.dispose();
    await Promise.all([...threads.map(({ worker }) => worker.end()), this.#trimmer.close()]);
  }

  #retire(thread: Thread): void {
    this.#threads.delete(thread);
    void thread.worker.end().then(() => this.#trimmer.trim());
  }

  #pickThread(): Thread {
    const [emptiest] = [...this.#threads].sort((a, b) => a.emulators.size - b.emulators.size);
    if (!emptiest) return this.#startThread();
    const isCrowded = emptiest.emulators.size >= TERMINALS_BEFORE_NEXT_THREAD;
    return isCrowded && this.#threads.size < MAX_THREADS ? this.#startThread() : emptiest;
  }

  #startThread(): Thread {
    const emulators = new Map<number, RemoteEmulator>();
    const receive = ({ id, reports }: Response) => {
      for (const report of reports) emulators.get(id)?.receive(report);
    };
    const fail = (error: Error) => {
      this.#threads.delete(thread);
      for (const emulator of emulators.values()) emulator.receive({ type: 'failure', error });
    };
    const thread: Thread = { worker: new EmulatorThread(receive, fail), emulators };
    this.#threads.add(thread);
    return thread;
  }
}

// Hands the memory of emulators that are gone back to the system. Each line of a screen is a small allocation, and
// glibc keeps nine tenths of those for ever unless `malloc_trim` is called.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { packagePath } from '../../package.ts';

const TRIM_EVERY_MS = 20_000;
/** V8 collects the garbage of an idle heap when it sees fit, which can be two minutes later. */
const TRIMS_AFTER_FREEING = 8;

export class Trimmer {
  #trimsLeft = 0;
  #timer: NodeJS.Timeout | undefined;
  #trimming: Promise<unknown> | undefined;
  #isOff = process.platform !== 'linux';

  noteFreed(): void {
    if (this.#isOff) return;
    this.#trimsLeft = TRIMS_AFTER_FREEING;
    this.#timer ??= setInterval(() => {
      if (--this.#trimsLeft === 0) this.#timer = void clearInterval(this.#timer);
      this.trim();
    }, TRIM_EVERY_MS).unref();
  }

  async close(): Promise<void> {
    this.#isOff = true;
    clearInterval(this.#timer);
    await this.#trimming;
  }

  /** In a thread of its own, since it takes about 150 ms for each gigabyte. */
  trim(): void {
    if (this.#isOff) return;
    // If no thread can be started, a later trim does the work.
    const run = async () =>
      once(new Worker(packagePath('dist/server/terminal/screen/trim-worker.js'), { execArgv: [] }), 'exit');
    this.#trimming = Promise.allSettled([this.#trimming, run()]).then(() => {});
  }
}

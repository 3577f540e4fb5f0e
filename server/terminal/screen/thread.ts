// One emulator thread, as the main thread sees it. A process that is out of descriptors or pids cannot start one, so
// requests wait until it is up.
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { packagePath } from '../../package.ts';
import type { Request, Response } from './messages.ts';

const [START_AGAIN_MS, MOST_STARTS] = [500, 120];

export class EmulatorThread {
  readonly #onResponse: (response: Response) => void;
  #worker: Worker | undefined;
  #waiting: Request[] | undefined = [];
  #isEnded = false;

  /** `onFailure` is called once, if it dies or never starts. */
  constructor(onResponse: (response: Response) => void, onFailure: (error: Error) => void) {
    this.#onResponse = onResponse;
    void this.#live().then((cause) => {
      if (!this.#isEnded) onFailure(new Error(`The screen emulator's thread failed: ${cause}`, { cause }));
    });
  }

  post(requests: Request[]): void {
    if (this.#waiting) return void this.#waiting.push(...requests);
    const buffers = requests.flatMap((request) => ('bytes' in request ? [request.bytes.buffer] : []));
    this.#worker?.postMessage(requests, buffers);
  }

  async end(): Promise<void> {
    this.#isEnded = true;
    await this.#worker?.terminate();
  }

  /** Resolves with why it ended. */
  async #live(): Promise<unknown> {
    for (let starts = 1; !this.#isEnded; starts++) {
      const cause = await this.#run().catch((error: unknown) => error);
      if (!this.#waiting || starts === MOST_STARTS) return cause;
      await sleep(START_AGAIN_MS, undefined, { ref: false });
    }
  }

  #run(): Promise<never> {
    return new Promise((_, reject) => {
      // The parent's flags, such as a test runner's loaders, would only slow the start. `measureMemory` warns that it is experimental.
      const worker = new Worker(packagePath('dist/server/terminal/screen/worker.js'), { execArgv: ['--no-warnings'] });
      this.#worker = worker;
      worker.on('message', (message: Response | 'up') =>
        message === 'up' ? this.#noteUp() : this.#onResponse(message),
      );
      worker.on('error', reject);
      worker.on('exit', (code) => reject(new Error(`It exited with code ${code}`)));
    });
  }

  #noteUp(): void {
    const requests = this.#waiting ?? [];
    this.#waiting = undefined;
    this.post(requests);
  }
}

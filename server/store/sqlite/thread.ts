// One connection to SQLite, in a thread that is started with its first job.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { packagePath } from '../../package.ts';
import { SandtermError } from '../../protocol/errors.ts';
import type { Answer, Connection, Job } from '../connection.ts';
import type { Reply } from './worker.ts';

/** Rows only pass through, so a small heap does. V8 would let it grow to 48 MB before it collects. */
const YOUNG_HEAP_MB = 4;

export class DatabaseThread implements Connection {
  private worker?: Worker;
  private isRestarted = false;
  /** Oldest first, as the thread answers. */
  private readonly waiting: { resolve(answer: Answer): void; reject(error: Error): void }[] = [];

  constructor(private readonly role: { dataDir: string; isReader: boolean }) {}

  run(job: Job): Promise<Answer> {
    return new Promise((resolve, reject) => {
      this.worker ??= this.start();
      this.worker.postMessage(job);
      this.waiting.push({ resolve, reject });
    });
  }

  async close(): Promise<void> {
    const { worker } = this;
    if (!worker) return;
    worker.postMessage('close');
    await once(worker, 'exit').catch(() => {});
  }

  /** If it dies, the jobs that it had fail, and the next one starts another. */
  private start(): Worker {
    const worker = new Worker(packagePath('dist/server/store/sqlite/worker.js'), {
      workerData: { ...this.role, isRestarted: this.isRestarted },
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
    });
    let cause = new Error("The database's thread has ended.");
    worker.on('message', (reply: Reply) => {
      const job = this.waiting.shift();
      if ('answer' in reply) job?.resolve(reply.answer);
      else job?.reject(Object.assign(new Error(reply.error.message), { code: reply.error.code }));
    });
    worker.on('error', (error) => {
      cause = error;
    });
    worker.on('exit', () => {
      [this.worker, this.isRestarted] = [undefined, true];
      for (const job of this.waiting.splice(0))
        job.reject(new SandtermError('STORAGE_FAILED', cause.message, { cause }));
    });
    return worker;
  }
}

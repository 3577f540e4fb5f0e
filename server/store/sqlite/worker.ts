// The entry point of a database thread. It answers jobs in the order in which they came.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import type { Answer, Job } from '../connection.ts';
import { Jobs } from './jobs.ts';
import { openDatabase, openToRead } from './open.ts';

export type Reply = { answer: Answer } | { error: { code?: string; message: string } };

const port = parentPort as MessagePort;
const db = (workerData.isReader ? openToRead : openDatabase)(workerData.dataDir);
const jobs = new Jobs(db, workerData.isRestarted);

function replyTo(job: Job): Reply {
  try {
    return { answer: jobs.answer(job) };
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    return { error: { code, message } };
  }
}

port.on('message', (job: Job | 'close') => {
  if (job !== 'close') return port.postMessage(replyTo(job));
  db.close();
  port.close();
});

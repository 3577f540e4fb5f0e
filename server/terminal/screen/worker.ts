// The entry point of an emulator thread: gives its terminals turns, round robin.
import { parentPort } from 'node:worker_threads';
import { JobQueue } from './job-queue.ts';
import type { Report, Request, Response } from './messages.ts';

/** Long enough that switching costs little, short enough that a few busy neighbours go unnoticed. */
const TURN_MS = 2;

const queues = new Map<number, JobQueue>();
/** In the order of their next turns. */
const waiting = new Set<number>();
let scheduled = false;

parentPort?.on('message', (requests: Request[]) => requests.forEach(receive));

function receive(request: Request): void {
  const { id } = request;
  if (request.type === 'open')
    isolate(id, () => queues.set(id, new JobQueue(request.size, request.scrollback, () => wake(id))));
  else if (request.type === 'dispose') dispose(id);
  else queues.get(id)?.push(request);
}

function wake(id: number): void {
  waiting.add(id);
  schedule();
}

/** Each turn is a task of its own, so that new requests are seen in between. */
function schedule(): void {
  if (scheduled || waiting.size === 0) return;
  scheduled = true;
  setImmediate(() => {
    scheduled = false;
    const [id] = waiting;
    if (id !== undefined) isolate(id, () => takeTurn(id));
    schedule();
  });
}

function takeTurn(id: number): void {
  waiting.delete(id);
  const queue = queues.get(id);
  if (!queue) return;
  report(id, queue.takeTurn(performance.now() + TURN_MS));
  if (!queue.isIdle) waiting.add(id);
}

/** An exception inside xterm.js ends the terminal that caused it, and no other. */
function isolate(id: number, work: () => void): void {
  try {
    work();
  } catch (cause) {
    dispose(id);
    report(id, [{ type: 'failure', error: new Error(`The screen emulator failed: ${cause}`, { cause }) }]);
  }
}

function dispose(id: number): void {
  queues.get(id)?.dispose();
  queues.delete(id);
  waiting.delete(id);
}

function report(id: number, reports: Report[]): void {
  if (reports.length > 0) parentPort?.postMessage({ id, reports } satisfies Response);
}

// The entry point of an emulator thread: gives its terminals turns.
import { parentPort } from 'node:worker_threads';
import { noteDropped } from './garbage.ts';
import { JobQueue } from './job-queue.ts';
import type { Report, Request, Response } from './messages.ts';
import { Turns } from './turns.ts';

/** Long enough that switching costs little, short enough that a few busy neighbours go unnoticed. */
const TURN_MS = 2;

const terminals = new Map<number, { userId: string; queue: JobQueue }>();
const turns = new Turns();
let scheduled = false;

parentPort?.on('message', (requests: Request[]) => requests.forEach(receive));
parentPort?.postMessage('up');

function receive(request: Request): void {
  const { id } = request;
  if (request.type === 'open') {
    const { userId, size, scrollback } = request;
    isolate(id, () => terminals.set(id, { userId, queue: new JobQueue(size, scrollback, () => wake(userId, id)) }));
  } else if (request.type === 'dispose') dispose(id);
  else if (request.type === 'hurry') turns.hurried.add(id);
  else terminals.get(id)?.queue.push(request);
}

function wake(userId: string, id: number): void {
  turns.add(userId, id);
  schedule();
}

/** Each turn is a task of its own, so that new requests are seen in between. */
function schedule(): void {
  if (scheduled || turns.isEmpty) return;
  scheduled = true;
  setImmediate(() => {
    scheduled = false;
    const id = turns.take();
    if (id !== undefined) isolate(id, () => takeTurn(id));
    schedule();
  });
}

function takeTurn(id: number): void {
  const terminal = terminals.get(id);
  if (!terminal) return;
  report(id, terminal.queue.takeTurn(performance.now() + TURN_MS));
  if (!terminal.queue.isIdle) turns.add(terminal.userId, id);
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
  terminals.get(id)?.queue.dispose();
  terminals.delete(id);
  turns.hurried.delete(id);
  noteDropped();
}

function report(id: number, reports: Report[]): void {
  if (reports.length > 0) parentPort?.postMessage({ id, reports } satisfies Response);
}

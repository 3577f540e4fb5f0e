// On a busy machine, the thread that carries keystrokes would wait for a core behind the server's own emulators,
// compression and garbage collectors. Only Linux gives each thread a priority.
import { readdir } from 'node:fs/promises';
import { constants, getPriority, setPriority } from 'node:os';

/** A third of the share. They still keep up beside other programs, since a repaint waits for an emulator. */
const STEPS_DOWN = 5;

async function lowerOtherThreads(): Promise<void> {
  const priority = Math.min(getPriority() + STEPS_DOWN, constants.priority.PRIORITY_LOW);
  const threads = await readdir('/proc/self/task').catch(() => []);
  for (const thread of threads.map(Number)) {
    try {
      if (thread !== process.pid) setPriority(thread, priority);
    } catch {
      // It has just ended.
    }
  }
}

/** For a process that is the server's alone. Commands that it runs keep the main thread's priority. */
export function putMainThreadFirst(): void {
  if (process.platform === 'linux') process.on('worker', (worker) => worker.once('online', lowerOtherThreads));
}

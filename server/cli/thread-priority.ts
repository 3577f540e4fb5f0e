// On a busy machine, the thread that carries keystrokes would wait for a core behind the server's own emulators,
// compression and garbage collectors. Only Linux gives each thread a priority.
import { readdirSync } from 'node:fs';
import { constants, getPriority, setPriority } from 'node:os';

/** A third of the share. They still keep up beside other programs, since a repaint waits for an emulator. */
const STEPS_DOWN = 5;

function lowerOtherThreads(): void {
  const priority = Math.min(getPriority() + STEPS_DOWN, constants.priority.PRIORITY_LOW);
  for (const thread of readdirSync('/proc/self/task').map(Number)) {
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

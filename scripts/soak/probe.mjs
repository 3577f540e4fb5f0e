// Loaded into the server by the soak. On SIGUSR2 it collects garbage, and logs what the process holds.
import { createHook } from 'node:async_hooks';
import { readdirSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  // Node's own count leaves out timers that were unref'd.
  const timers = new Set();
  createHook({
    init: (id, type) => type === 'Timeout' && timers.add(id),
    destroy: (id) => timers.delete(id),
  }).enable();
  process.on('SIGUSR2', () => {
    globalThis.gc();
    const { rss, heapUsed } = process.memoryUsage();
    const descriptors = readdirSync('/proc/self/fd').length;
    console.error(`probe ${JSON.stringify({ rss, heapUsed, descriptors, timers: timers.size })}`);
  });
}

// Loaded into the server by the soak. On SIGUSR2 it collects garbage, and logs what the process holds.
import { createHook } from 'node:async_hooks';
import { readdirSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  // Node's own count leaves out timers that were unref'd.
  const timers = new Set();
  createHook({ init: (_id, type, _trigger, timer) => type === 'Timeout' && timers.add(timer) }).enable();
  // A `destroy` hook would have Node track every promise, which slows the server down.
  const forgetEnded = () => {
    for (const timer of timers) if (timer._destroyed) timers.delete(timer);
  };
  setInterval(forgetEnded, 1000).unref();
  process.on('SIGUSR2', () => {
    forgetEnded();
    globalThis.gc();
    const { rss, heapUsed } = process.memoryUsage();
    const descriptors = readdirSync('/proc/self/fd').length;
    console.error(`probe ${JSON.stringify({ rss, heapUsed, descriptors, timers: timers.size })}`);
  });
}

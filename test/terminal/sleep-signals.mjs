// Loaded into a server: on SIGUSR2 its monotonic clock skips a minute, so that quiet terminals sleep.
// SIGURG ends its emulator threads.
import { Worker } from 'node:worker_threads';

const now = performance.now.bind(performance);
let skippedMs = 0;
performance.now = () => now() + skippedMs;
process.on('SIGUSR2', () => {
  skippedMs += 60_000;
});

const emulators = new Set();
const { postMessage } = Worker.prototype;
Worker.prototype.postMessage = function (message, transfer) {
  if (message?.[0]?.type === 'open') emulators.add(this);
  postMessage.call(this, message, transfer);
};
process.on('SIGURG', () => {
  for (const worker of emulators) void worker.terminate();
});

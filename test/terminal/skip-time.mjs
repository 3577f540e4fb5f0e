// Loaded into a server: on SIGUSR2 its monotonic clock skips a minute, so that quiet terminals sleep.
const now = performance.now.bind(performance);
let skippedMs = 0;
performance.now = () => now() + skippedMs;
process.on('SIGUSR2', () => {
  skippedMs += 60_000;
});

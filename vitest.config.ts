import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // Upper bounds for a loaded machine. Tests wait for events, so a passing one never gets near them.
    testTimeout: 90_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    // Most tests wait on an engine or a browser, so more files than cores can run at once.
    maxWorkers: 3,
  },
});

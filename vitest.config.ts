import { defineConfig } from 'vitest/config';

const IN_A_BROWSER = ['test/web/*.test.ts', 'test/team/{oidc,proxy}.test.ts'];

export default defineConfig({
  test: {
    // Upper bounds for a loaded machine. Tests wait for events, so a passing one never gets near them.
    testTimeout: 90_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    // Most tests wait on an engine or a browser, so more files than cores can run at once.
    maxWorkers: 3,
    // One after the other: Chromium drops its requests whenever the machine gains or loses a Docker network.
    projects: [
      { extends: true, test: { name: 'server', include: ['test/**/*.test.ts'], exclude: IN_A_BROWSER } },
      { extends: true, test: { name: 'browser', include: IN_A_BROWSER, sequence: { groupOrder: 1 } } },
    ],
  },
});

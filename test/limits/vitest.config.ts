// `npm run test:limits`. These take too long for `npm test`: some wait for a real minute.
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/limits/*.slow.ts'],
    globalSetup: 'test/support/network.ts',
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 60_000, interval: 25 } },
    // Node.js 20 has the browser's WebSocket only behind this flag.
    execArgv: ['--experimental-websocket'],
    maxWorkers: 3,
    maxConcurrency: 10,
  },
});

// `npm run test:limits`. These take too long for `npm test`: some wait for a real minute.
import { defineConfig } from 'vitest/config';
import { PATIENCE } from '../../vitest.config.ts';

export default defineConfig({
  test: {
    include: ['test/limits/*.slow.ts'],
    globalSetup: 'test/support/network.ts',
    ...PATIENCE,
    // Node.js 20 has the browser's WebSocket only behind this flag.
    execArgv: ['--experimental-websocket'],
    maxWorkers: 3,
    maxConcurrency: 10,
  },
});

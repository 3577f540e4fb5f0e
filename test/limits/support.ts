// Servers with a small heap, and with a clock that a test can move.
import { afterAll, beforeAll, onTestFinished, vi } from 'vitest';
import { TestServer } from '../support/server.ts';

export const KIB = 1024;
export const MIB = 1024 * KIB;
export const MINUTE = 60_000;
export const DAY = 24 * 60 * MINUTE;
export const profiles = { shell: { command: ['sh'] }, brief: { command: ['true'] } };
export const times = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));

export function capped<Server extends TestServer>(server: Server): Server {
  server.env.NODE_OPTIONS = `--max-old-space-size=192 --import=${new URL('clock.mjs', import.meta.url)}`;
  return server;
}

/** One for all the tests of a file or a `describe`. */
export function shared<Server extends TestServer>(server: Server): Server {
  beforeAll(async () => void (await capped(server).start()));
  afterAll(() => server.dispose());
  return server;
}

/** One for this test alone. */
export function started<Server extends TestServer>(server: Server): Promise<Server> {
  onTestFinished(() => server.dispose());
  return capped(server).start();
}

export const plainServer = (config = {}) => new TestServer({ profiles, ...config });

export async function restartAhead(server: TestServer, ms: number) {
  await server.stop();
  server.env.CLOCK_AHEAD_MS = `${ms}`;
  await server.start();
}

export function fakeTimers(options?) {
  vi.useFakeTimers(options);
  onTestFinished(() => void vi.useRealTimers());
}

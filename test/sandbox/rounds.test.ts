// The reaper's rounds over many sandboxes, and over one that the engine hangs on.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadConfig } from '../../server/config/load.ts';
import { createDriver } from '../../server/sandbox/drivers/index.ts';
import { reap } from '../../server/sandbox/reaper.ts';

test('a few sandboxes are checked at a time, and a stop that fails leaves out no other', async () => {
  let [underWay, most, stops] = [0, 0, 0];
  const idle = Array.from({ length: 200 }, () => ({
    state: 'running',
    activity: { deadline: () => ({ at: 0 }) },
    review: async () => false,
    async measure() {
      most = Math.max(most, ++underWay);
      await nextTurn();
      underWay--;
    },
    async stop() {
      if (++stops === 1) throw new Error('refused');
    },
  }));
  await expect(reap({ reconcile() {}, active: () => idle } as never)).rejects.toThrow('refused');
  expect({ most, stops }).toEqual({ most: 8, stops: 200 });
});

test('a round that a shutdown overtakes checks no more sandboxes', async () => {
  const measure = vi.fn(async () => {
    sandboxes.isClosing = true;
  });
  const busy = { state: 'running', activity: { deadline: () => ({ at: Infinity }) }, review() {}, measure };
  const sandboxes = { isClosing: false, reconcile() {}, active: () => Array(200).fill(busy) };
  await reap(sandboxes as never);
  expect(measure).toHaveBeenCalledOnce();
});

test.each(['review', 'adopt'] as const)('%s gives up on a container that the engine hangs on', async (method) => {
  const dataDir = mkdtempSync(join(tmpdir(), 'sandterm-'));
  const socket = join(dataDir, 'engine');
  const patience = new AbortController();
  vi.spyOn(AbortSignal, 'timeout').mockReturnValue(patience.signal);
  const engine = createServer(({ url }, reply) => (url?.includes('_ping') ? reply.end('OK') : patience.abort()));
  await once(engine.listen(socket), 'listening');
  onTestFinished(() => {
    vi.restoreAllMocks();
    engine.close().closeAllConnections();
    rmSync(dataDir, { recursive: true });
  });
  const config = loadConfig({ env: {}, dataDir, settings: { sandbox: { docker: { host: `unix://${socket}` } } } });
  const driver = await createDriver('docker', config, 'stuck');
  await expect(driver[method]?.({ id: 'ada', settings: config.sandbox })).rejects.toThrow('is not answering');
});

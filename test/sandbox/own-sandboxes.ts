// The sandboxes of one test, with no server around them.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { loadConfig } from '../../server/config/load.ts';
import { createLogger } from '../../server/log.ts';
import { SandtermError } from '../../server/protocol/errors.ts';
import { createDriver } from '../../server/sandbox/drivers/index.ts';
import { Sandboxes } from '../../server/sandbox/sandboxes.ts';
import { removeSandboxes } from '../support/needs.ts';

export const STOP = new SandtermError('SERVER_STOPPED', 'The test is over.');

export async function ownSandboxes(sandbox, options = {}) {
  const [dataDir, instanceId] = [mkdtempSync(join(tmpdir(), 'sandterm-')), randomBytes(4).toString('hex')];
  const config = loadConfig({ env: process.env, dataDir, settings: { sandbox } });
  const driver = await createDriver(config.sandbox.driver, config, instanceId);
  const sandboxes = new Sandboxes(driver, config, { instanceId, log: createLogger('silent'), ...options });
  onTestFinished(async () => {
    vi.useRealTimers();
    await Promise.all(sandboxes.active().map((each) => each.stop(STOP)));
    sandboxes.close();
    if (driver.isolated) removeSandboxes(instanceId);
    rmSync(dataDir, { recursive: true, force: true });
  });
  return { sandboxes, dataDir };
}

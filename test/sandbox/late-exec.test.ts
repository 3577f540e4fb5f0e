// A program whose exec begins only after its user was told that it failed.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadConfig } from '../../server/config/load.ts';
import { createLogger } from '../../server/log.ts';
import { SandtermError } from '../../server/protocol/errors.ts';
import { createDriver } from '../../server/sandbox/drivers/index.ts';
import { Sandboxes } from '../../server/sandbox/sandboxes.ts';

test('a start that takes over a minute fails with that cause, and the program is ended when it comes', async () => {
  const dataDir = mkdtempSync(join(tmpdir(), 'sandterm-'));
  const config = loadConfig({ env: process.env, dataDir, settings: { sandbox: { driver: 'local' } } });
  const instanceId = `late${process.pid}`;
  const driver = await createDriver('local', config, instanceId);
  const sandboxes = new Sandboxes(driver, config, { instanceId, log: createLogger('silent') });
  const sandbox = sandboxes.of('owner');
  onTestFinished(async () => {
    vi.useRealTimers();
    await sandbox.stop(new SandtermError('SERVER_STOPPED', 'The test is over.'));
    sandboxes.close();
    rmSync(dataDir, { recursive: true, force: true });
  });
  const running = await sandbox.ensureRunning();
  // The exec's first command is `sh`, and this one waits for a file.
  const slowShell = `#!/bin/sh\necho $$ >${dataDir}/pid\nuntil [ -e ${dataDir}/go ] || [ ! -d ${dataDir} ]; do sleep 0.05; done\nexec /bin/sh "$@"\n`;
  writeFileSync(join(dataDir, 'sh'), slowShell, { mode: 0o755 });

  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const env = { PATH: `${dataDir}:${process.env.PATH}` };
  const failure = running.spawn({ argv: ['sleep', '300'], env, isExec: true }).catch((error) => error);
  await vi.advanceTimersByTimeAsync(60_000);
  vi.useRealTimers();
  expect(await failure).toMatchObject({ code: 'SANDBOX_UNAVAILABLE', message: expect.stringMatching(/over a minute/) });

  const pid = () => Number(readFileSync(join(dataDir, 'pid'), 'utf8'));
  await expect.poll(pid).toBeGreaterThan(0);
  expect(existsSync(`/proc/${pid()}`)).toBe(true);
  writeFileSync(join(dataDir, 'go'), '');
  await expect.poll(() => existsSync(`/proc/${pid()}`)).toBe(false);
});

// A sandbox on the test cluster, with a driver of its own.
import { randomBytes } from 'node:crypto';
import { loadConfig } from '../../server/config/load.ts';
import { createLogger } from '../../server/log.ts';
import { createDriver } from '../../server/sandbox/drivers/index.ts';
import { Sandboxes } from '../../server/sandbox/sandboxes.ts';

/** `context` is the test's own, since these tests run side by side. */
export async function newSandbox(context, namespace, settings = {}, instanceId = randomBytes(4).toString('hex')) {
  const config = loadConfig({ env: {}, settings: { sandbox: namespace.settings(settings) } });
  const driver = await createDriver('kubernetes', config, instanceId);
  const sandbox = new Sandboxes(driver, config, { instanceId, log: createLogger('silent') }).of('owner');
  context.onTestFinished(() => driver.close());
  context.onTestFinished(() => driver.stop('owner'));
  const name = `sandterm-${instanceId}-owner`;
  return {
    instanceId,
    config,
    driver,
    sandbox,
    name,
    sh: async (script: string) => (await sandbox.run({ argv: ['sh', '-c', script] })).stdout.trim(),
    get: async (kind: string) => JSON.parse(await namespace.kubectl('get', kind, name, '-o', 'json')),
    async terminal(script = 'cat') {
      const process = await sandbox.openPty({ argv: ['sh', '-c', script] }, { cols: 80, rows: 24 });
      process.output.resume();
      return process;
    },
  };
}

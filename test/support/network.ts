// Runs before any test. Chromium drops its requests whenever its machine gains a network, and the first sandbox would make one.
import { connectEngine, ping } from '../../server/sandbox/drivers/docker/engine.ts';
import { ensureNetwork } from '../../server/sandbox/drivers/docker/network.ts';

export async function setup() {
  const engine = connectEngine(undefined, process.env);
  // With no engine, the suites that need one say so themselves.
  await ping(engine).then(
    () => ensureNetwork(engine.api, { network: 'internet' }),
    () => {},
  );
}

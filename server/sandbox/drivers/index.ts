// Chooses and builds the driver. Each is loaded only when used, since their clients are large.
import type { Config, DriverName } from '../../config/schema.ts';
import type { SandboxDriver } from '../driver.ts';

export async function createDriver(name: DriverName, config: Config, instanceId: string): Promise<SandboxDriver> {
  if (name === 'local') {
    const { LocalDriver } = await import('./local.ts');
    return new LocalDriver(config, instanceId);
  }
  if (name === 'kubernetes') {
    const { KubernetesDriver } = await import('./kubernetes/driver.ts');
    return new KubernetesDriver(config.sandbox, instanceId, config.hostEnv);
  }
  const { DockerDriver } = await import('./docker/driver.ts');
  return new DockerDriver(config, instanceId);
}

/** For the first start only: later, an engine that is down must not move anyone onto the host. */
export async function detectDriver(config: Config, instanceId: string): Promise<DriverName> {
  const docker = await createDriver('docker', config, instanceId);
  return docker.list().then(
    () => 'docker',
    () => 'local',
  );
}

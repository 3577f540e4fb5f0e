// The network that a sandbox joins.
import type Docker from 'dockerode';
import type { SandboxSettings } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';
import { ignoring } from './engine.ts';

/** Shared by every server on the engine: its members cannot reach each other, and an engine has only 31 subnets. */
const NETWORK = 'sandterm-sandboxes';
const BETWEEN_CONTAINERS = 'com.docker.network.bridge.enable_icc';

/** Sandboxes that start together share one look, or each would make the network. */
const ensuring = new WeakMap<Docker, Promise<string>>();

/** Older engines let two servers make it at once, and then start nothing on either. So twins are removed. */
async function find(docker: Docker): Promise<Docker.NetworkInspectInfo | undefined> {
  const matches = await docker.listNetworks({ filters: { name: [NETWORK] } });
  const kept = new Set(matches.filter(({ Name }) => Name === NETWORK).sort((a, b) => a.Id.localeCompare(b.Id)));
  for (const network of kept) {
    if (kept.size === 1) break;
    // One that is in use is refused with 403.
    const removing = docker.getNetwork(network.Id).remove().catch(ignoring(404));
    await removing.then(() => kept.delete(network), ignoring(403));
  }
  return [...kept][0];
}

/** The container's network mode. */
export async function ensureNetwork(docker: Docker, { network: mode }: SandboxSettings): Promise<string> {
  // The gateway and the allow-list need no network: the supervisor carries them to the sandbox's loopback.
  if (mode !== 'internet') return 'none';
  const id = ensuring.get(docker) ?? findOrCreate(docker).finally(() => ensuring.delete(docker));
  ensuring.set(docker, id);
  return id;
}

/** `docker network prune` removes the network of stopped containers, which then cannot start. */
export async function rejoinNetwork(docker: Docker, stopped: Docker.ContainerInspectInfo, mode: string): Promise<void> {
  const joined = Object.entries(stopped.NetworkSettings.Networks);
  if (mode === 'none' || joined.some(([, { NetworkID }]) => NetworkID === mode)) return;
  for (const [name] of joined) await docker.getNetwork(name).disconnect({ Container: stopped.Id, Force: true });
  await docker.getNetwork(mode).connect({ Container: stopped.Id });
}

async function findOrCreate(docker: Docker): Promise<string> {
  let network = await find(docker);
  if (!network) {
    const options = {
      Name: NETWORK,
      Driver: 'bridge',
      CheckDuplicate: true,
      Options: { [BETWEEN_CONTAINERS]: 'false' },
    };
    await docker.createNetwork(options).catch(ignoring(409));
    network = await find(docker);
  }
  if (network?.Options?.[BETWEEN_CONTAINERS] !== 'false') {
    const problem = `The Docker network ${NETWORK} lets containers reach each other. Remove it; it will be made again.`;
    const otherwise = 'Podman cannot keep them apart: there, set sandbox.network to allowlist, gateway or none.';
    throw new SandtermError('SANDBOX_UNAVAILABLE', `${problem} ${otherwise}`);
  }
  return network.Id;
}

// The network that a sandbox joins.
import type Docker from 'dockerode';
import type { SandboxSettings } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';
import { ignoring } from './engine.ts';

/** Shared by every server on the engine: its members cannot reach each other, and an engine has only 31 subnets. */
const NETWORK = 'sandterm-sandboxes';
const BETWEEN_CONTAINERS = 'com.docker.network.bridge.enable_icc';

async function find(docker: Docker): Promise<Docker.NetworkInspectInfo | undefined> {
  const matches = await docker.listNetworks({ filters: { name: [NETWORK] } });
  return matches.find(({ Name }) => Name === NETWORK);
}

/** The container's network mode. It is an id, since older engines let two networks share a name. */
export async function ensureNetwork(docker: Docker, { network: mode }: SandboxSettings): Promise<string> {
  // The gateway needs no network: it is relayed to the sandbox's loopback.
  if (mode !== 'internet') return 'none';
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
    throw new SandtermError('SANDBOX_UNAVAILABLE', problem);
  }
  return network.Id;
}

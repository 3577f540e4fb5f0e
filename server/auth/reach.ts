// Who may reach into their sandbox other than by its profiles: through its ports, or over ssh.
import type { Config } from '../config/schema.ts';
import { OWNER_ID } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';

/** `ports` covers previews and tunnels. */
export type Reach = 'ports' | 'ssh';

const WHAT = { ports: 'Previews and port forwarding are', ssh: 'ssh is' };

function usersOf({ ports, ssh, previews }: Config, reach: Reach) {
  return reach === 'ssh' ? ssh.users : (ports.users ?? (previews.url ? 'all' : 'owner'));
}

export function mayReach(config: Config, userId: string, reach: Reach): boolean {
  const users = usersOf(config, reach);
  return users === 'all' || (users === 'owner' && userId === OWNER_ID);
}

export function requireReach(config: Config, userId: string, reach: Reach): void {
  if (mayReach(config, userId, reach)) return;
  const state = usersOf(config, reach) === 'none' ? 'turned off on this server' : "for this server's owner only";
  throw new SandtermError('FORBIDDEN', `${WHAT[reach]} ${state}. The operator can change that with ${reach}.users.`);
}

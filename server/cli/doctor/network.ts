// Checks that sandboxes have the network that suits the server's users.
import type { DataFolder } from '../../data-folder.ts';
import type { Finding } from './finding.ts';

const topic = 'network';

export function* checkNetwork({ config, users }: DataFolder): Generator<Finding> {
  const { network, driver, supervisor, egress } = config.sandbox;
  const hasTeam = config.auth.oidc || config.auth.header || users.list().filter((user) => !user.removedAt).length > 1;
  if (network === 'internet' && hasTeam && driver !== 'local') {
    const unless = driver === 'kubernetes' ? 'a NetworkPolicy' : "the host's firewall";
    const said = `With sandbox.network: internet, every user reaches any host, and unless ${unless} stops it, your intranet and a cloud's metadata service.`;
    yield { topic, said, fix: 'Set sandbox.network to allowlist; see docs/network.md.', isOptional: true };
  }
  if (network !== 'allowlist') return;
  if (driver === 'local') {
    yield { topic, said: 'The local sandbox cannot enforce an allow-list.', fix: 'Use --sandbox docker.' };
  } else if (!supervisor) {
    const said = 'With no supervisor, sandboxes reach nothing, not even the allowed hosts.';
    yield { topic, said, fix: 'Remove sandbox.supervisor: false.' };
  } else {
    yield { topic, said: `Sandboxes reach only what is allowed. Rules in the config: ${egress.allow.length}.` };
  }
}

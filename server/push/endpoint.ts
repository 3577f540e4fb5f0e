// Where a push may go. A subscription's address comes from a user, so only public HTTPS will do. Pure.
import { isIP } from 'node:net';
import { canonicalHost, covers, type Rule, type Target } from '../config/egress.ts';
import { judge, type Policy } from '../egress/policy.ts';
import { SandtermError } from '../protocol/errors.ts';

const HTTPS_PORT = 443;
/** Those of Chrome, Firefox, Safari and Edge. */
const BROWSERS_SERVICES = [
  'fcm.googleapis.com',
  '*.push.services.mozilla.com',
  '*.push.apple.com',
  '*.notify.windows.com',
];

/** Any public address, but for those in `denied`. */
export function publicOnly({ port }: Target, ownAddresses: string[] = [], denied: Rule[] = []): Policy {
  return { configured: [], granted: [{ host: '*', port }], denied, ownAddresses, ownPorts: [] };
}

/** Known to be public, so a company's proxy may look it up where this server cannot. */
export const isBrowsersService = (target: Target): boolean =>
  BROWSERS_SERVICES.some((host) => covers({ host, port: HTTPS_PORT }, target));

/** Judges an address as far as it can be before its name is looked up. */
export function targetOf(endpoint: string): Target {
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  const host = url && canonicalHost(url.hostname);
  if (!host || url.protocol !== 'https:' || url.username || url.password || url.port === '0') {
    throw new SandtermError('INVALID_REQUEST', "A push service's address is an https:// URL with no user or password.");
  }
  const target = { host, port: Number(url.port) || HTTPS_PORT };
  const isLocalName = !isIP(host) && /^[^.]*$|\.(localhost|local|internal)$/.test(host);
  if (isLocalName || judge(publicOnly(target), target)) {
    throw new SandtermError('INVALID_REQUEST', `Pushes go only to public addresses, and ${host} is not one.`);
  }
  return target;
}

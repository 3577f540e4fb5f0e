// Opens a connection for a sandbox: looks the name up once, checks every address, and connects to one that passed.

import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect, isIP, type LookupFunction, type Socket } from 'node:net';
import { canonicalHost, coversPort, type Rule, type Target } from '../config/egress.ts';
import { KeyedQueues } from '../queues.ts';
import { unlessAborted } from '../sandbox/waits.ts';
import { kindOf } from './addresses.ts';
import { type CompanyProxy, ProxyRefusal, whenReady } from './company-proxy.ts';
import { judge, type Policy, Refused } from './policy.ts';

/** Node's 250 ms gives up on a distant host's first address. */
const NEXT_ADDRESS_AFTER_MS = 2000;
/** How a proxy says that it takes names only, or tunnels to port 443 only. */
const WANTS_A_NAME = [403, 405];

export interface Route {
  socket: Socket;
  /** Absent if only the company's proxy knows it. */
  address?: string;
  /** Set if the socket ends at that proxy, which then wants a whole URL and these headers. */
  proxyHeaders?: Record<string, string>;
}

export interface Dial {
  userId: string;
  target: Target;
  policy: Policy;
  proxy?: CompanyProxy;
  isPlainHttp: boolean;
  /** The proxy is given only an address that was checked, never a name to look up itself. */
  needsAddress?: boolean;
  signal: AbortSignal;
}

/** Lookups share a few threads and cannot be cancelled, so those for one name are made one. */
const lookups = new Map<string, Promise<string[]>>();

function addressesOf(host: string): Promise<string[]> {
  if (isIP(host)) return Promise.resolve([host]);
  const found =
    lookups.get(host) ??
    lookup(host, { all: true })
      .then((answers) => answers.flatMap(({ address }) => canonicalHost(address) ?? []))
      .finally(() => lookups.delete(host));
  lookups.set(host, found);
  return found;
}

const turns = new KeyedQueues();

/** One at a time for each user, whose slow names would otherwise take every thread. One that was given up is skipped. */
function lookUpInTurn({ userId, target: { host }, signal }: Dial): Promise<string[]> {
  if (isIP(host)) return addressesOf(host);
  return turns.add(userId, () => (signal.aborted ? [] : addressesOf(host)));
}

/** A denied name is denied under its other names too. */
async function withAddresses(denied: Rule[], port: number): Promise<Rule[]> {
  const named = denied.filter((rule) => coversPort(rule, port) && !rule.host.startsWith('*'));
  const addresses = await Promise.all(named.map(({ host }) => addressesOf(host).catch(() => [])));
  return [...denied, ...addresses.flat().map((host) => ({ host, port }))];
}

export function check(policy: Policy, target: Target, address?: string): void {
  const objection = judge(policy, target, address);
  if (objection) throw new Refused(target, objection, address);
}

async function connectDirectly({ target, policy, signal }: Dial, addresses: string[]): Promise<Route> {
  const checked = addresses.map((address) => ({ address, family: isIP(address) }));
  const lookup: LookupFunction = (_name, _options, answer) => setImmediate(answer, null, checked);
  const timing = { autoSelectFamily: true, autoSelectFamilyAttemptTimeout: NEXT_ADDRESS_AFTER_MS };
  const socket = connect({ ...target, ...timing, lookup, allowHalfOpen: true });
  const connected = once(socket, 'connect', { signal }).then(() => {
    // The system does not list the address of a bridge with nothing on it, such as an idle docker0.
    const { localAddress = '', remoteAddress } = socket;
    if (localAddress !== remoteAddress || kindOf(localAddress) !== 'private') return;
    check({ ...policy, ownAddresses: [localAddress] }, target, localAddress);
  });
  await whenReady(socket, connected);
  return { socket, address: canonicalHost(socket.remoteAddress ?? '') };
}

async function connectByProxy(given: Dial, proxy: CompanyProxy, addresses: string[]) {
  const { target, isPlainHttp, needsAddress, signal } = given;
  const address = addresses.find((each) => isIP(each) === 4) ?? addresses[0];
  if (needsAddress && !address) throw new Refused(target, 'private');
  try {
    if (address) return { socket: await proxy.tunnel({ host: address, port: target.port }, signal), address };
  } catch (error) {
    if (needsAddress || !(error instanceof ProxyRefusal && WANTS_A_NAME.includes(error.status ?? 0))) throw error;
  }
  if (isPlainHttp) return { socket: await proxy.connect(signal), address, proxyHeaders: proxy.headers };
  return { socket: await proxy.tunnel(target, signal), address };
}

/** Rejects with Refused if the policy forbids it. */
export async function dial(given: Dial): Promise<Route> {
  const { target, proxy, signal } = given;
  // Before any lookup, since a name can itself carry data out.
  check(given.policy, target);
  // Behind a company's proxy, often only that can look names up.
  const finding = lookUpInTurn(given).catch((error) => (proxy ? [] : Promise.reject(error)));
  const looking = Promise.all([finding, withAddresses(given.policy.denied, target.port)]);
  const [found, denied] = await unlessAborted(looking, signal);
  const policy = { ...given.policy, denied };
  const passed = found.filter((address) => !judge(policy, target, address));
  // A proxy that is given the name may pick any of them.
  if (proxy || passed.length === 0) for (const address of found) check(policy, target, address);
  return proxy ? connectByProxy(given, proxy, passed) : connectDirectly({ ...given, policy }, passed);
}

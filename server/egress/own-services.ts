// What trusts the server's address, and so must never be reached for a sandbox.
import { networkInterfaces } from 'node:os';
import { canonicalHost, type Rule } from '../config/egress.ts';
import type { Config, DriverName } from '../config/schema.ts';
import { findEndpoint } from '../sandbox/drivers/docker/endpoint.ts';

/** Listing them takes milliseconds on a machine with many containers. */
const ADDRESSES_LAST_MS = 1000;
const ENGINE_PORTS = [2375, 2376];
let listed = { addresses: [] as string[], at: Number.NEGATIVE_INFINITY };

export function ownAddresses(): string[] {
  if (performance.now() - listed.at > ADDRESSES_LAST_MS) {
    const interfaces = Object.values(networkInterfaces()).flatMap((each) => each ?? []);
    listed = { addresses: interfaces.flatMap(({ address }) => canonicalHost(address) ?? []), at: performance.now() };
  }
  return listed.addresses;
}

/** Where the engine or the cluster's API listens, if that is on the network. */
export function engineAddresses({ sandbox, hostEnv }: Config, driver: DriverName): Rule[] {
  const cluster = canonicalHost(hostEnv.KUBERNETES_SERVICE_HOST ?? '');
  const found = cluster ? [{ host: cluster, port: Number(hostEnv.KUBERNETES_SERVICE_PORT) || 443 }] : [];
  const address = driver === 'docker' ? findEndpoint(sandbox.docker.host, hostEnv).address : '';
  const url = /^(tcp|https?|ssh):/.test(address) ? new URL(address) : undefined;
  const host = url && canonicalHost(url.hostname);
  if (!url || !host) return found;
  const ports = url.protocol === 'ssh:' || !url.port ? ENGINE_PORTS : [Number(url.port)];
  return [...found, ...ports.map((port) => ({ host, port }))];
}

// Listeners on the engine's bridge, which stand for the hosts that the allow-list lets through and those that it does not.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostAddress } from '../../test/support/claude.ts';

export interface Host {
  /** `HOST:PORT`. */
  address: string;
  connections: number;
}

let bridge: string | undefined;

/** It sends each request's body back. */
export async function startHost(): Promise<Host> {
  bridge ??= hostAddress();
  const listener = createServer((asked, answer) => asked.pipe(answer)).unref();
  await once(listener.listen(0, bridge), 'listening');
  const host = { address: `${bridge}:${(listener.address() as AddressInfo).port}`, connections: 0 };
  listener.on('connection', () => host.connections++);
  return host;
}

// One POST to a push service, over a connection to an address that was checked. It follows no redirect.
import { once } from 'node:events';
import { type IncomingMessage, type OutgoingHttpHeaders, request } from 'node:http';
import { isIP } from 'node:net';
import { connect } from 'node:tls';
import type { Rule } from '../config/egress.ts';
import type { Environment } from '../config/schema.ts';
import { companyProxies } from '../egress/company-proxy.ts';
import { dial } from '../egress/dial.ts';
import { ownAddresses } from '../egress/own-services.ts';
import { isBrowsersService, publicOnly, targetOf } from './endpoint.ts';

export interface Post {
  userId: string;
  endpoint: string;
  headers: OutgoingHttpHeaders;
  body: Buffer;
  hostEnv: Environment;
  /** Closed even if they are public. */
  denied: Rule[];
  signal: AbortSignal;
}

/** Resolves with the answer's status. Its body is never read. */
export async function post({ userId, endpoint, headers, body, hostEnv, denied, signal }: Post): Promise<number> {
  const target = targetOf(endpoint);
  const proxies = companyProxies(hostEnv);
  const { socket } = await dial({
    userId,
    target,
    policy: publicOnly(target, ownAddresses(), [...denied, ...proxies.addresses]),
    proxy: proxies.choose(target, false),
    isPlainHttp: false,
    needsAddress: !isBrowsersService(target),
    signal,
  });
  try {
    const { host, pathname, search } = new URL(endpoint);
    const asking = request({
      method: 'POST',
      path: pathname + search,
      headers: { ...headers, host },
      createConnection: () => connect({ socket, host: target.host, servername: isIP(target.host) ? '' : target.host }),
    });
    const [answer] = await once(asking.on('error', () => {}).end(body), 'response', { signal });
    return (answer as IncomingMessage).destroy().statusCode ?? 0;
  } finally {
    socket.destroy();
  }
}

// For the server's own requests to the outside, which go through a company's proxy unless NO_PROXY says otherwise.
import type { Dispatcher, RequestInit } from 'undici';
import { proxySettings } from './proxy.ts';
import type { Environment } from './schema.ts';

/** undici is large, so it is loaded only when a request needs it. */
export async function proxyDispatcher(env: Environment): Promise<Dispatcher> {
  const { EnvHttpProxyAgent } = await import('undici');
  try {
    // Proxies commonly allow a tunnel to port 443 alone, so plain HTTP does not ask for one.
    return new EnvHttpProxyAgent({ ...proxySettings(env), proxyTunnel: false });
  } catch {
    // The cause quotes the address, which may hold a password.
    throw new Error('HTTPS_PROXY or HTTP_PROXY is not an address such as http://proxy.example.com:3128');
  }
}

/** undici's own fetch, since Node's accepts only a dispatcher of the version that it was built with. */
export function proxiedFetch(env: Environment): (url: string, init: RequestInit) => Promise<Response> {
  let dispatcher: Promise<Dispatcher> | undefined;
  return async (url, init) => {
    const { fetch } = await import('undici');
    dispatcher ??= proxyDispatcher(env);
    return (await fetch(url, { ...init, dispatcher: await dispatcher })) as Response;
  };
}

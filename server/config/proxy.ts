// A company's proxy, as the usual variables name it.
import type { Environment } from './schema.ts';

export interface ProxySettings {
  httpProxy: string;
  httpsProxy: string;
  noProxy: string;
}

/** Each is empty if it is not set. As in curl, lower case wins, and an address with no scheme is http://. */
export function proxySettings(env: Environment): ProxySettings {
  const read = (name: string) => env[name] || env[name.toUpperCase()] || '';
  const withScheme = (address: string) => (!address || address.includes('://') ? address : `http://${address}`);
  return {
    httpProxy: withScheme(read('http_proxy')),
    httpsProxy: withScheme(read('https_proxy')),
    noProxy: read('no_proxy'),
  };
}

/** In both letter cases, since programs differ in which they read. */
export function proxyVariables({ httpProxy, httpsProxy, noProxy }: Partial<ProxySettings>): Record<string, string> {
  const given = Object.entries({ http_proxy: httpProxy, https_proxy: httpsProxy, no_proxy: noProxy });
  return Object.fromEntries(
    given.flatMap(([name, value]) => (value ? [name, name.toUpperCase()].map((each) => [each, value]) : [])),
  );
}

/** The variables that keep a program with this environment from calling `url` through a proxy. */
export function bypassingProxy(url: string, env: Environment): Record<string, string> {
  const { httpProxy, httpsProxy, noProxy } = proxySettings(env);
  if (!(httpProxy || httpsProxy) || noProxy === '*') return {};
  return proxyVariables({ noProxy: [noProxy, new URL(url).hostname].filter(Boolean).join(',') });
}

// The server's own HTTPS_PROXY and HTTP_PROXY, for the connections that it makes for sandboxes.
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { connect as connectTls } from 'node:tls';
import ipaddr from 'ipaddr.js';
import { canonicalHost, formatRule, splitPort, type Target } from '../config/egress.ts';
import { proxySettings } from '../config/proxy.ts';
import type { Environment } from '../config/schema.ts';
import { SandtermError } from '../protocol/errors.ts';

export class ProxyRefusal extends Error {
  constructor(readonly status?: number) {
    super(`the server's own proxy answered with HTTP ${status}`);
  }
}

export class CompanyProxy {
  readonly address: Target;
  readonly headers: Record<string, string> = {};
  private readonly isTls: boolean;

  constructor(written: string) {
    const url = /^https?:/i.test(written) && URL.canParse(written) ? new URL(written) : undefined;
    const host = url && canonicalHost(url.hostname);
    if (!url || !host) {
      const problem = 'HTTPS_PROXY or HTTP_PROXY is not an address such as http://proxy.example.com:3128';
      throw new SandtermError('INVALID_CONFIG', problem);
    }
    this.isTls = url.protocol === 'https:';
    this.address = { host, port: Number(url.port) || (this.isTls ? 443 : 80) };
    const login = Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString('base64');
    if (url.username) this.headers['proxy-authorization'] = `Basic ${login}`;
  }

  async connect(signal: AbortSignal): Promise<Socket> {
    const { host, port } = this.address;
    const options = { host, port, allowHalfOpen: true, servername: isIP(host) ? undefined : host };
    const socket = this.isTls ? connectTls(options) : connect(options);
    return whenReady(socket, once(socket, this.isTls ? 'secureConnect' : 'connect', { signal }));
  }

  async tunnel(target: Target, signal: AbortSignal): Promise<Socket> {
    const [socket, path] = [await this.connect(signal), formatRule(target)];
    const headers = { ...this.headers, host: path };
    const asking = request({ method: 'CONNECT', path, headers, createConnection: () => socket });
    const answered = once(asking.on('error', () => {}).end(), 'connect', { signal }).then(([answer, , early]) => {
      const { statusCode } = answer as IncomingMessage;
      if (statusCode !== 200) throw new ProxyRefusal(statusCode);
      socket.unshift(early);
    });
    return whenReady(socket, answered);
  }
}

/** The socket, which is destroyed if `ready` fails. */
export async function whenReady(socket: Socket, ready: Promise<unknown>): Promise<Socket> {
  socket.on('error', () => {});
  try {
    await ready;
    return socket.setNoDelay(true).setKeepAlive(true, 60_000);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** As curl reads NO_PROXY: `*`, names with all that is under them, addresses and ranges. A port may follow. */
export function isExempt(noProxy: string, { host, port }: Target): boolean {
  return noProxy.split(/[,\s]+/).some((entry) => {
    if (ipaddr.isValidCIDR(entry)) {
      const [range, address] = [ipaddr.parseCIDR(entry), isIP(host) ? ipaddr.parse(host) : undefined];
      return address?.kind() === range[0].kind() && address.match(range);
    }
    const exempt = splitPort(entry);
    const name = exempt && (exempt.port ?? port) === port && canonicalHost(exempt.host.replace(/^\*?\./, ''));
    return entry === '*' || (!!name && (host === name || host.endsWith(`.${name}`)));
  });
}

export function companyProxies(env: Environment) {
  const { httpProxy, httpsProxy, noProxy } = proxySettings(env);
  const [plain, secure] = [httpProxy, httpsProxy].map((written) => (written ? new CompanyProxy(written) : undefined));
  return {
    addresses: [plain, secure].flatMap((proxy) => proxy?.address ?? []),
    choose: (target: Target, isPlainHttp: boolean) =>
      isExempt(noProxy, target) ? undefined : isPlainHttp ? plain : (secure ?? plain),
  };
}

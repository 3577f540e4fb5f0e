// The addresses under which this server may be reached, and the pages that may call it.
import { isIPv6 } from 'node:net';
import { type Config, DEV_ORIGIN } from '../config/schema.ts';

/** The server's end of a connection. */
export interface LocalEnd {
  localAddress?: string;
  localPort?: number;
}

export const isLoopback = (host: string): boolean => /^(localhost|::1|127(\.\d+){3})$/i.test(host);
const bracketed = (host: string) => (isIPv6(host) ? `[${host}]` : host);

/** Compared as URLs, since proxies add `:443` and names ignore case. */
function isHostOf(url: string, host: string): boolean {
  const { protocol, origin } = new URL(url);
  return URL.canParse(`${protocol}//${host}`) && new URL(`${protocol}//${host}`).href === `${origin}/`;
}

export class Site {
  /** The sub-path of the public URL, such as /tools/term, or empty. */
  readonly basePath: string;

  constructor(private readonly config: Config) {
    this.basePath = config.publicUrl ? new URL(config.publicUrl).pathname.replace(/\/$/, '') : '';
  }

  /** Other sites' pages that may call this server with a credential of their own. */
  get foreignOrigins(): string[] {
    return [this.config.origin, this.config.dev && DEV_ORIGIN].filter((origin) => typeof origin === 'string');
  }

  /** How this machine reaches the server. */
  localUrl(port: number): string {
    const { host } = this.config;
    return this.urlAt(host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host, port);
  }

  /** The part of the pairing link before the fragment. */
  linkBase(port: number): string {
    return this.foreignOrigins[0] ?? this.config.publicUrl ?? this.localUrl(port);
  }

  /** Only names that the operator gave and literal addresses, so a name rebound to this machine is refused. */
  ownOrigins({ localAddress = '127.0.0.1', localPort = 0 }: LocalEnd): string[] {
    const { host, publicUrl } = this.config;
    const names = ['127.0.0.1', 'localhost', localAddress.replace(/^::ffff:|%.*/g, '')];
    const urls = [...names.map((name) => this.urlAt(name, localPort)), publicUrl];
    if (host !== '0.0.0.0' && host !== '::') urls.push(this.urlAt(host, localPort));
    return [...new Set(urls.filter((url) => url !== undefined).map((url) => new URL(url).origin))];
  }

  allowsHost(host: string, end: LocalEnd): boolean {
    return this.ownOrigins(end).some((origin) => isHostOf(origin, host));
  }

  isPublicHost(host: string): boolean {
    return !!this.config.publicUrl && isHostOf(this.config.publicUrl, host);
  }

  /** Where the page is, for someone who came under this Host, which the gate has checked. */
  baseUrl({ host }: { host: string }): string {
    return (this.isPublicHost(host) && this.config.publicUrl) || `${this.config.tls ? 'https' : 'http'}://${host}`;
  }

  get isPublicSecure(): boolean {
    return this.config.publicUrl?.startsWith('https:') ?? false;
  }

  allowsOrigin(origin: string, end: LocalEnd): boolean {
    return this.ownOrigins(end).includes(origin) || this.foreignOrigins.includes(origin);
  }

  private urlAt(host: string, port: number): string {
    return `${this.config.tls ? 'https' : 'http'}://${bracketed(host)}:${port}`;
  }
}

// The host name of each preview: PORT-TAG under the wildcard, where the tag stands for one user of one server.
import { createHash } from 'node:crypto';
import { isLoopback } from '../auth/site.ts';
import type { Config } from '../config/schema.ts';
import { SandtermError } from '../protocol/errors.ts';

const PREVIEW_HOST = /^([1-9]\d{0,4}-[\da-f]{16})\.([a-z\d.-]+)(:\d{1,5})?$/;

/** The preview that a request is for. Whose it is, only a pass can say. */
export interface Address {
  label: string;
  origin: string;
}

export class PreviewNames {
  constructor(
    private readonly config: Config,
    private readonly instanceId: string,
  ) {}

  /** Every preview, as a source in a Content-Security-Policy. */
  get frameSource(): string {
    return this.config.previews.url ?? `${this.ownProtocol}//*.localhost:*`;
  }

  /** Hashed, so that a guest is not told whose preview it is. */
  labelOf({ userId, port }: { userId: string; port: number }): string {
    return `${port}-${createHash('sha256').update(`${this.instanceId} ${userId}`).digest('hex').slice(0, 16)}`;
  }

  /** The address with the `*` in it, for someone who has the page at `pageUrl`. */
  wildcardFor(pageUrl: string, ownPort?: number): string {
    if (this.config.previews.url) return this.config.previews.url;
    const { protocol, hostname, port } = new URL(pageUrl);
    if (isLoopback(hostname.replace(/^\[|\]$/g, '')) || hostname.endsWith('.localhost')) {
      // The page's port may be a published one. With another protocol it is a proxy's, which knows no such name.
      return new URL(`${this.ownProtocol}//*.localhost:${protocol === this.ownProtocol ? port : ownPort}`).origin;
    }
    const fix = 'The operator can give them one with previews.url. Until then, use `sandterm forward`.';
    throw new SandtermError('CONFLICT', `Previews have no host name on this server. ${fix}`);
  }

  /** Undefined for any Host that is not a preview's. */
  addressOf(host = ''): Address | undefined {
    const [, label, domain, port = ''] = PREVIEW_HOST.exec(host.toLowerCase()) ?? [];
    const wildcard = label && (this.config.previews.url ?? `${this.ownProtocol}//*.localhost${port}`);
    if (!label || !wildcard || URL.parse(wildcard)?.hostname !== `*.${domain}`) return undefined;
    return { label, origin: new URL(wildcard.replace('*', label)).origin };
  }

  private get ownProtocol(): string {
    return this.config.tls ? 'https:' : 'http:';
  }
}

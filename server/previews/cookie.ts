// The cookie that holds a preview's pass, on that preview's host name alone.
import type { IncomingMessage } from 'node:http';
import type { Address } from './names.ts';

export const PASS_COOKIE = 'sandterm-preview';
/** The only cookies that a browser keeps for a frame in another site's page. */
export const FOR_FRAMES = 'SameSite=None; Secure; Partitioned';

export interface HeldSecret {
  secret: string;
  /** Whether it was set for a frame in another site's page. */
  isFramed: boolean;
}

/** With the prefix, no sibling name can set it. */
const nameOf = ({ origin }: Address, isFramed: boolean) =>
  `${origin.startsWith('https:') ? '__Host-' : ''}${PASS_COOKIE}${isFramed ? '-frame' : ''}`;

export const cookiesOf = ({ headers }: IncomingMessage): string[] =>
  (headers.cookie ?? '').split(';').flatMap((pair) => pair.trim() || []);

/** Over plain HTTP a sibling name can plant more under the same name, so all are returned. */
export function heldSecrets(request: IncomingMessage, address: Address): HeldSecret[] {
  const pairs = cookiesOf(request);
  return [false, true].flatMap((isFramed) => {
    const start = `${nameOf(address, isFramed)}=`;
    return pairs
      .filter((pair) => pair.startsWith(start))
      .map((pair) => ({ secret: pair.slice(start.length), isFramed }));
  });
}

export function passCookie(address: Address, { secret, isFramed }: HeldSecret, expiresAt: number): string {
  const reach = isFramed ? FOR_FRAMES : `SameSite=Lax${address.origin.startsWith('https:') ? '; Secure' : ''}`;
  const seconds = Math.ceil((expiresAt - Date.now()) / 1000);
  return `${nameOf(address, isFramed)}=${secret}; Path=/; Max-Age=${seconds}; HttpOnly; ${reach}`;
}

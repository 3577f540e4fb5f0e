// The keys under `previews`, `ports` and `ssh`: who may reach into a sandbox, and under which host names.
import { z } from 'zod';
import { choice, text } from './values.ts';

const WILDCARD_URL = /^https?:\/\/\*(\.[a-z\d]([a-z\d-]*[a-z\d])?)+(:\d{1,5})?\/?$/;
const error = 'write an address whose name begins with *., such as https://*.preview.example.com';

const wildcardUrl = text
  .toLowerCase()
  .refine((url) => WILDCARD_URL.test(url) && URL.canParse(url), { error, abort: true })
  .transform((url) => new URL(url).origin);

const users = choice('all', 'owner', 'none');

export const PreviewsSchema = z.strictObject({ url: wildcardUrl.optional() });
/** The default depends on `previews.url`: see auth/reach.ts. */
export const PortsSchema = z.strictObject({ users: users.optional() });
export const SshSchema = z.strictObject({ users: users.default('owner') });

const lastTwoLabels = (name: string) => name.split('.').slice(-2).join('.');

/**
 * Whether a preview's script might set cookies for this host name. With no list of public suffixes,
 * two names under one such as co.uk count as related too, which errs on the safe side.
 */
export const sharesDomain = (previewsUrl: string | undefined, hostname: string): boolean =>
  !!previewsUrl && lastTwoLabels(new URL(previewsUrl).hostname) === lastTwoLabels(hostname.toLowerCase());

/** Only a cookie named `__Host-` is safe from a sibling name, and browsers take those over HTTPS alone. */
export function plainSiblingOf(settings: {
  previews: { url?: string };
  publicUrl?: string;
  host: string;
  tls?: object;
}) {
  const { previews, publicUrl, host, tls } = settings;
  const pages = [publicUrl, `${tls ? 'https' : 'http'}://${host}`].flatMap((url) => URL.parse(url ?? '') ?? []);
  const isPlain = ({ protocol }: URL) => protocol === 'http:' || previews.url?.startsWith('http:');
  return pages.find((page) => sharesDomain(previews.url, page.hostname) && isPlain(page))?.hostname;
}

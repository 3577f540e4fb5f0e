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

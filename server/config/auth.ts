// The keys under `auth` and `tls`: ways to sign in besides a token, and serving HTTPS without a proxy.
import { z } from 'zod';
import { choice, duration, httpUrl, list, text } from './values.ts';

const IN_THE_CLEAR = /^http:\/\/(?!(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(\/|$))/i;
const domain = text
  .toLowerCase()
  .regex(/^@?[^\s@*/]+$/, 'write the part after the @, such as example.com')
  .transform((name) => name.replace('@', ''));

const OidcSchema = z
  .strictObject({
    issuer: httpUrl.refine((url) => !IN_THE_CLEAR.test(url), 'use https; plain http is for loopback only'),
    clientId: text,
    clientSecret: text.optional(),
    scopes: list(text).default(['openid', 'email', 'profile']),
    domains: list(domain).default([]),
    groups: list(text).default([]),
    adminGroup: text.optional(),
    groupsClaim: text.default('groups'),
    /** The provider is asked again after this, which is when a change there takes effect. */
    sessionLifetime: duration.prefault('7d'),
  })
  .refine(
    ({ domains, groups, adminGroup }) => domains.length || groups.length || adminGroup,
    'say who may enter, with domains, groups or adminGroup',
  );

const headerName = (example: string) =>
  text.toLowerCase().regex(/^[\w-]+$/, `write the name of a header, such as ${example}`);

const HeaderSchema = z.strictObject({
  name: headerName('X-Forwarded-User'),
  admins: list(text).default([]),
  groupsHeader: headerName('X-Forwarded-Groups').optional(),
  groupsSeparator: choice(',', '|', ';').default(','),
});

export const AuthSchema = z.strictObject({ oidc: OidcSchema.optional(), header: HeaderSchema.optional() });
export const TlsSchema = z.strictObject({ cert: text, key: text });

export type OidcSettings = z.output<typeof OidcSchema>;
export type HeaderSettings = z.output<typeof HeaderSchema>;
export type TlsSettings = z.output<typeof TlsSchema>;

// From an identity provider's claims: who someone is, and whether they may enter.
import type { OidcSettings } from '../config/auth.ts';
import type { Identity } from './users.ts';

type Claims = Record<string, unknown>;
export type Admission = Identity & { isAllowed: boolean };

export const GOOGLE = /^(https:\/\/)?accounts\.google\.com$/;

/** Entra ID has no email_verified; xms_edov is its word for it. Some providers send either as text. */
const hasVerifiedEmail = ({ email, email_verified, xms_edov }: Claims) =>
  !!email && /^(true|1)$/.test(String(email_verified ?? xms_edov));

/** `signed` is the ID token, and `fetched` the user info. */
export function admit(
  settings: OidcSettings,
  signed: Claims & { iss: string; sub: string },
  fetched: Claims,
): Admission {
  const { domains, groups, adminGroup, groupsClaim } = settings;
  const { iss: issuer, sub: subject } = signed;
  const claims: Claims = { ...fetched, ...signed };
  // An address counts as verified only by the same source that gives it.
  const verified = [signed, fetched].find(hasVerifiedEmail);
  const email = verified && String(verified.email);
  // A private Google account can have a verified work address, and keeps it after its holder has left. It has no hd.
  const isManaged = !GOOGLE.test(issuer) || !!signed.hd;
  const isAtDomain = isManaged && domains.some((name) => email?.toLowerCase().endsWith(`@${name}`));

  const ownGroups = [claims[groupsClaim]].flat().filter((group) => typeof group === 'string');
  const isIn = (group?: string) => !!group && ownGroups.includes(group);
  const admin = isIn(adminGroup);
  const name = email ?? String(claims.preferred_username ?? subject);
  const fullName = typeof claims.name === 'string' ? claims.name : null;
  const isAllowed = admin || groups.some(isIn) || isAtDomain;
  return { issuer, subject, name, admin, email: email ?? null, fullName, groups: ownGroups, isAllowed };
}

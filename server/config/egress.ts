// The `sandbox.egress` section of the config, and how its rules and their hosts are spelled.
import { isIP, isIPv4, isIPv6 } from 'node:net';
import ipaddr from 'ipaddr.js';
import { z } from 'zod';
import { list, text } from './values.ts';

export const MAX_EGRESS_RULES = 1000;
const MAX_HOST_CHARS = 253;
const NAME = /^[a-z\d_-]{1,63}(\.[a-z\d_-]{1,63})*$/;
const WEB_PORTS = [80, 443];
const SSH_PORT = 22;
const FORMS = 'write a host, such as example.com, *.example.com, git.example.com:22 or [2001:db8::1]:443';

/** `host` is a canonical host, `*.` and a name, or `*`. With no port, it means 80 and 443. */
export interface Rule {
  host: string;
  port?: number;
}

export interface Target {
  host: string;
  port: number;
}

/** The one spelling of a host: lower-case ASCII with no final dot, or an address. Undefined if it is not a host. */
export function canonicalHost(written: string): string | undefined {
  const bare = written.replace(/^\[([^:]*:.*)\]$/, '$1');
  const inUrl = isIPv6(bare) ? `[${bare}]` : bare;
  if (/[\s/\\?#@%]/.test(bare) || (bare.includes(':') && !isIPv6(bare)) || !URL.canParse(`http://${inUrl}`)) return;
  // This also reads 0x7f.1 and 2130706433 as the address that a resolver would take them for.
  const host = new URL(`http://${inUrl}`).hostname.replace(/^\[|\]$|\.$/g, '');
  if (isIP(host)) return ipaddr.process(host).toString();
  return host.length <= MAX_HOST_CHARS && NAME.test(host) ? host : undefined;
}

/** HOST, HOST:PORT or an IPv6 address with no port. Undefined if the port is not one. */
export function splitPort(written: string): Rule | undefined {
  const [, host = written, digits] = (!isIPv6(written) && /^(.*):(\d+)$/.exec(written)) || [];
  if (digits === undefined) return { host };
  const port = Number(digits);
  return port >= 1 && port <= 65_535 ? { host, port } : undefined;
}

export function formatRule({ host, port }: Rule): string {
  return (isIPv6(host) ? `[${host}]` : host) + (port ? `:${port}` : '');
}

export const coversPort = (rule: Rule, port: number): boolean =>
  rule.port ? rule.port === port : WEB_PORTS.includes(port);

export function covers(rule: Rule, { host, port }: Target): boolean {
  if (!coversPort(rule, port)) return false;
  return rule.host === '*' || rule.host === host || (rule.host.startsWith('*.') && host.endsWith(rule.host.slice(1)));
}

function readHostAndPort(written: string): Rule | undefined {
  const rule = splitPort(written);
  if (!rule || rule.host === '*') return rule;
  const wildcard = rule.host.startsWith('*.') ? '*.' : '';
  const host = canonicalHost(rule.host.slice(wildcard.length));
  // `8080` and `010.0.0.1` are addresses too, but not the ones that their writer had in mind.
  const isMisread = host && isIPv4(host) && !isIPv6(rule.host.replace(/[[\]]/g, '')) && rule.host !== host;
  return !host || isMisread || (wildcard && isIP(host)) ? undefined : { ...rule, host: wildcard + host };
}

/** A rule, or else advice on how to write it. The advice never quotes a password or a path. */
export function readRule(written: string): Rule | string {
  const [, scheme, user, authority = '', rest = ''] =
    /^(?:([a-z+]+):\/\/)?(?:([^/]*)@)?([^/?#]*)(.*)$/is.exec(written.trim()) ?? [];
  const isScpStyle = !scheme && user !== undefined;
  const rule = readHostAndPort(isScpStyle ? authority.replace(/:[^\]]*$/, '') : authority);
  if (!rule) return FORMS;
  if (!scheme && isIP(rule.host) && /^\/\d+$/.test(rest)) return 'ranges are not supported: write each address';
  if (isScpStyle || /ssh/i.test(scheme ?? '')) rule.port ??= SSH_PORT;
  if (scheme && !rule.port && !/^(http|ws)s?$/i.test(scheme)) return `add the port: write ${formatRule(rule)}:PORT`;
  const isNarrower = user !== undefined || rest.length > 1;
  return isNarrower ? `a rule allows a whole host, with no user or path: write ${formatRule(rule)}` : rule;
}

const rule = text.transform((written, context) => {
  const read = readRule(written);
  if (typeof read !== 'string') return read;
  context.addIssue(read);
  return z.NEVER;
});
const rules = list(rule)
  .refine(({ length }) => length <= MAX_EGRESS_RULES, `give at most ${MAX_EGRESS_RULES} rules`)
  .default([]);

export const EgressSchema = z.strictObject({ allow: rules, deny: rules });

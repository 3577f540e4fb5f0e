// Whether a sandbox may connect somewhere. Pure: names are looked up elsewhere.
import { isIP } from 'node:net';
import { covers, coversPort, formatRule, type Rule, type Target } from '../config/egress.ts';
import { isThisMachine, kindOf } from './addresses.ts';

export interface Policy {
  /** From the config file. */
  configured: Rule[];
  /** From the API. They reach public addresses only. */
  granted: Rule[];
  /** Never reached, whatever the rules above say. */
  denied: Rule[];
  /** This machine's addresses, and the ports on which Sandterm listens there. */
  ownAddresses: string[];
  ownPorts: number[];
}

export type Objection = 'unlisted' | 'private' | 'denied';

/** Undefined if it may. With no `address`, a name is judged as far as it can be before it is looked up. */
export function judge(policy: Policy, target: Target, found?: string): Objection | undefined {
  const { configured, granted, denied, ownAddresses, ownPorts } = policy;
  const { host, port } = target;
  const isListed = (rules: Rule[], name = host) => rules.some((rule) => covers(rule, { host: name, port }));
  const isNamed = (name: string) => configured.some((rule) => rule.host === name && coversPort(rule, port));
  const address = isIP(host) ? host : found;

  if (isListed(denied) || (address && isListed(denied, address))) return 'denied';
  if (address && ownPorts.includes(port) && isThisMachine(address, ownAddresses)) return 'denied';
  const kind = address && kindOf(address, ownAddresses);
  const isOpen = !address || kind === 'public' || isNamed(address) || (kind === 'private' && isNamed(host));
  if (!isOpen) return 'private';
  return isListed(configured) || isListed(granted) ? undefined : 'unlisted';
}

const ADVICE: Record<Objection, string> = {
  unlisted: "is not on the allow-list. Ask an admin to allow it: it is listed under Admin, Network in Sandterm's page.",
  private: "is not a public address. Ask the operator to add it to sandbox.egress.allow in the server's config file.",
  denied: 'is closed to sandboxes, and no rule can allow it.',
};

/** The message is one line of ASCII, for the program that asked. */
export class Refused extends Error {
  constructor(
    readonly target: Target,
    readonly why: Objection,
    readonly address?: string,
  ) {
    super(`${formatRule(target)} ${ADVICE[why]}`);
  }
}

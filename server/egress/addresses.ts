// What kind of place an IP address is.
import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

/** `local` is the machine itself, its link, its cloud's metadata, and whatever is not an ordinary host. */
export type AddressKind = 'public' | 'private' | 'local';

/** Clouds' metadata services that are not link-local: Alibaba, Azure, Oracle, AWS and Google. */
const METADATA = ['100.100.100.200', '168.63.129.16', '192.0.0.192', 'fd00:ec2::254', 'fd00:ec2::23', 'fd20:ce::254'];
/** By ipaddr.js's names. */
const PRIVATE_RANGES = ['private', 'carrierGradeNat', 'uniqueLocal'];
const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR('2000::/3');
const NAT64 = ipaddr.IPv6.parseCIDR('64:ff9b::/96');

/** `own` are this machine's addresses, in canonical spelling. */
export function kindOf(written: string, own: readonly string[] = []): AddressKind {
  const address = ipaddr.process(written);
  if (own.includes(`${address}`) || METADATA.includes(`${address}`)) return 'local';
  if (PRIVATE_RANGES.includes(address.range())) return 'private';
  if (address instanceof ipaddr.IPv6) {
    if (address.match(NAT64)) return kindOf(address.toByteArray().slice(-4).join('.'), own);
    if (!address.match(GLOBAL_IPV6)) return 'local';
  }
  return address.range() === 'unicast' ? 'public' : 'local';
}

/** Whether a connection to this address ends on this machine. Of names, only `localhost` is known to. */
export function isThisMachine(written: string, own: readonly string[]): boolean {
  if (!isIP(written)) return written === 'localhost';
  const address = ipaddr.process(written);
  return own.includes(`${address}`) || ['loopback', 'unspecified'].includes(address.range());
}

// Sign-in that a proxy has already done. Its header counts only on a connection from a listed address.

import type { IncomingMessage } from 'node:http';
import { BlockList, isIPv6 } from 'node:net';
import type { HeaderSettings } from '../config/auth.ts';
import { MAX_NAME_CHARS } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import { KeyedQueues } from '../queues.ts';
import type { Credentials, Principal } from './credentials.ts';
import { PROXY_ISSUER, type Users } from './users.ts';

const LABEL = 'Signed in by the proxy';

/** Node reads a header's bytes as Latin-1. */
const asUtf8 = (value: string) => Buffer.from(value, 'latin1').toString();
const familyOf = (address: string) => (isIPv6(address) ? 'ipv6' : 'ipv4');

export class IdentityHeader {
  private readonly proxies = new BlockList();
  /** A page's first requests come together, and make one sign-in. */
  private readonly signIns = new KeyedQueues();

  constructor(
    private readonly settings: HeaderSettings,
    trustedProxies: string[],
    private readonly users: Users,
    private readonly credentials: Credentials,
    private readonly onSignIn: (principal: Principal) => void,
  ) {
    for (const [address = '', prefix] of trustedProxies.map((range) => range.split('/'))) {
      this.proxies.addSubnet(address, Number(prefix ?? (isIPv6(address) ? 128 : 32)), familyOf(address));
    }
  }

  async principalOf({
    socket: { remoteAddress = '' },
    headersDistinct,
  }: IncomingMessage): Promise<Principal | undefined> {
    const [value, ...more] = headersDistinct[this.settings.name] ?? [];
    if (!value || !this.proxies.check(remoteAddress, familyOf(remoteAddress))) return undefined;
    // The subject keeps the bytes as they came, so that two names can never become one.
    const name = asUtf8(value);
    if (more.length || name.length > MAX_NAME_CHARS) {
      const rule = `once, with at most ${MAX_NAME_CHARS} characters`;
      throw new SandtermError('FORBIDDEN', `The proxy must send ${this.settings.name} ${rule}.`);
    }
    const user = await this.users.vouchedFor({
      issuer: PROXY_ISSUER,
      subject: value,
      name,
      admin: this.settings.admins.includes(name),
      email: /^[^\s@]+@[^\s@]+$/.test(name) ? name : null,
      fullName: null,
      groups: this.groupsIn(headersDistinct),
    });
    if (user.removedAt) throw new SandtermError('FORBIDDEN', 'Your account was removed.');
    return this.signIns.add(user.id, () => this.signIn(user.id));
  }

  /** With a credential whose secret nobody has: tickets and sockets hang on it, and close when it is revoked. */
  private async signIn(userId: string): Promise<Principal | undefined> {
    const standing = await this.credentials.deviceNamed(userId, LABEL);
    const id = standing ?? (await this.credentials.issue({ userId, kind: 'device', label: LABEL })).id;
    const principal = await this.credentials.current(id);
    if (principal && !standing) this.onSignIn(principal);
    return principal;
  }

  private groupsIn(headers: IncomingMessage['headersDistinct']): string[] {
    const { groupsHeader, groupsSeparator } = this.settings;
    const lines = (groupsHeader && headers[groupsHeader]) || [];
    return lines.flatMap((line) => asUtf8(line).split(groupsSeparator)).map((group) => group.trim());
  }
}

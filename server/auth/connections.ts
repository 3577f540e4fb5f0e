// The open sockets of each credential, so that revoking one closes them.
import { SandtermError } from '../protocol/errors.ts';
import { accountOf, type Credentials, type Principal } from './credentials.ts';

const MAX_SOCKETS_PER_SHARE = 50;

interface Connection {
  principal: Principal;
  onRevoked(): void;
}

export class Connections {
  private readonly open = new Set<Connection>();

  constructor(
    private readonly credentials: Credentials,
    private readonly limits: { socketsPerUser: number },
  ) {}

  get count(): number {
    return this.open.size;
  }

  /** Returns the function to call when the connection ends. */
  add(principal: Principal, onRevoked: () => void): () => void {
    const { socketsPerUser } = this.limits;
    const same = [...this.open]
      .map((other) => other.principal)
      .filter((other) => accountOf(other) === accountOf(principal));
    const ofLink = principal.share ? same.filter(({ credentialId }) => credentialId === principal.credentialId) : [];
    if (same.length >= socketsPerUser || ofLink.length >= MAX_SOCKETS_PER_SHARE) {
      const limit = same.length >= socketsPerUser ? socketsPerUser : MAX_SOCKETS_PER_SHARE;
      throw new SandtermError('LIMIT_REACHED', `You have ${limit} connections open, which is the limit. Close some.`);
    }
    const connection = { principal, onRevoked };
    this.open.add(connection);
    return () => this.open.delete(connection);
  }

  async closeRevoked(): Promise<void> {
    const revoked = await this.credentials.revokedAmong([...this.open].map(({ principal }) => principal.credentialId));
    for (const connection of this.open) {
      if (!revoked.has(connection.principal.credentialId)) continue;
      this.open.delete(connection);
      connection.onRevoked();
    }
  }
}

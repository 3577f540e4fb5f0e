// Each user's token for the gateway. It opens nothing else, and outlasts a restart, as programs do.
import { createHmac, timingSafeEqual } from 'node:crypto';
import { hashSecret, newSecret } from '../auth/secrets.ts';
import type { Database } from '../store/database.ts';

const TOKEN = /^sandterm-(\w+)-[0-9a-f]{64}$/;

export class GatewayTokens {
  private readonly saltOf;

  constructor(
    private readonly db: Database,
    private readonly apiKey: string,
  ) {
    this.saltOf = db.prepare<[string], string>('SELECT salt FROM gatewayTokens WHERE userId = ?').pluck();
  }

  /** The same one until it is revoked. A removed user has none. */
  of(userId: string): string | undefined {
    const token = this.current(userId);
    if (token) return token;
    this.db
      .prepare('INSERT INTO gatewayTokens SELECT id, ? FROM users WHERE id = ? AND removedAt IS NULL')
      .run(newSecret(), userId);
    return this.current(userId);
  }

  /** The id of the user whose token this is. */
  holderOf(token: string): string | undefined {
    const userId = TOKEN.exec(token)?.[1];
    const expected = userId && this.current(userId);
    return expected && timingSafeEqual(hashSecret(token), hashSecret(expected)) ? userId : undefined;
  }

  revoke(userId: string): void {
    this.db.prepare('DELETE FROM gatewayTokens WHERE userId = ?').run(userId);
  }

  private current(userId: string): string | undefined {
    const salt = this.saltOf.get(userId);
    return salt && `sandterm-${userId}-${createHmac('sha256', this.apiKey).update(salt).digest('hex')}`;
  }
}

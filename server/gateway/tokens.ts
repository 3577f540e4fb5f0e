// Each user's token for the gateway. It opens nothing else, and outlasts a restart, as programs do.

import { createHmac, timingSafeEqual } from 'node:crypto';
import { hashSecret, newSecret } from '../auth/secrets.ts';
import type { Users } from '../auth/users.ts';
import { accessLane, type Store } from '../store/store.ts';
import { tables } from '../store/tables.ts';
import { UserRows } from '../store/user-rows.ts';

const TOKEN = /^sandterm-(\w+)-[0-9a-f]{64}$/;

export class GatewayTokens {
  /** A program starts with its token at once, while the salt is on its way to the disk. */
  private readonly unsaved = new Map<string, string>();

  private constructor(
    private readonly store: Store,
    private readonly users: Users,
    private readonly rows: UserRows<'gatewayTokens'>,
    private readonly apiKey: string,
  ) {}

  static async load({ store, users }: { store: Store; users: Users }, apiKey: string): Promise<GatewayTokens> {
    return new GatewayTokens(store, users, await UserRows.load(store, 'gatewayTokens'), apiKey);
  }

  /** The same one until it is revoked. A removed user has none. */
  of(userId: string): string | undefined {
    if (!this.current(userId) && this.isPresent(userId)) this.issue(userId);
    return this.current(userId);
  }

  /** The id of the user whose token this is. */
  holderOf(token: string): string | undefined {
    const userId = TOKEN.exec(token)?.[1];
    const expected = userId && this.current(userId);
    return expected && timingSafeEqual(hashSecret(token), hashSecret(expected)) ? userId : undefined;
  }

  revoke(userId: string): Promise<void> {
    const remove = tables.deleteFrom('gatewayTokens').where('userId', '=', userId);
    return this.store.turn(accessLane(userId), (db) => this.rows.write(db, userId, remove));
  }

  private isPresent(userId: string): boolean {
    return this.users.find(userId)?.removedAt === null;
  }

  private issue(userId: string): void {
    const salt = newSecret();
    this.unsaved.set(userId, salt);
    const unlessRemoved = tables.selectFrom('users').where('id', '=', userId).where('removedAt', 'is', null);
    const insert = tables
      .replaceInto('gatewayTokens')
      .columns(['userId', 'salt'])
      .expression(unlessRemoved.select(({ val }) => ['id', val(salt).as('salt')]));
    void this.store.owe(accessLane(userId), async (db) => {
      await this.rows.write(db, userId, insert);
      this.unsaved.delete(userId);
    });
  }

  private current(userId: string): string | undefined {
    const salt = this.isPresent(userId) ? (this.unsaved.get(userId) ?? this.rows.of(userId)[0]?.salt) : undefined;
    return salt && `sandterm-${userId}-${createHmac('sha256', this.apiKey).update(salt).digest('hex')}`;
  }
}

// The browsers to which each user's pushes go.
import { ECDH } from 'node:crypto';
import type { Credentials, Principal } from '../auth/credentials.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { PushSubscriptionBody } from '../protocol/push.ts';
import type { Database } from '../store/database.ts';
import { targetOf } from './endpoint.ts';

/** One more replaces the one that was renewed longest ago. A page renews its own at each load. */
export const MAX_SUBSCRIPTIONS_PER_USER = 20;

export interface Subscription {
  userId: string;
  endpoint: string;
  credentialId: string;
  p256dh: string;
  auth: string;
  showsText: 0 | 1;
}

function checkKey(p256dh: string): void {
  try {
    ECDH.convertKey(p256dh, 'prime256v1', 'base64url');
  } catch {
    throw new SandtermError('INVALID_REQUEST', 'keys.p256dh is not a public key on the curve P-256.');
  }
}

export class Subscriptions {
  constructor(
    private readonly db: Database,
    private readonly credentials: Credentials,
  ) {}

  /** A revoked sign-in has taken its rows along, but an expired one may still be stored. */
  of(userId: string): Subscription[] {
    const rows = this.db
      .prepare<[string], Subscription>('SELECT * FROM pushSubscriptions WHERE userId = ?')
      .all(userId);
    return rows.filter(({ credentialId }) => this.credentials.current(credentialId));
  }

  find(userId: string, endpoint: string): Subscription | undefined {
    return this.of(userId).find((each) => each.endpoint === endpoint);
  }

  userIds(): string[] {
    return this.db.prepare<[], string>('SELECT DISTINCT userId FROM pushSubscriptions').pluck().all();
  }

  /** Returns whether that is more than a renewal. */
  put({ userId, credentialId }: Principal, { endpoint, keys, showsText }: PushSubscriptionBody): boolean {
    targetOf(endpoint);
    checkKey(keys.p256dh);
    const isNews = this.find(userId, endpoint)?.showsText !== Number(showsText);
    const trim = `DELETE FROM pushSubscriptions WHERE rowid IN
      (SELECT rowid FROM pushSubscriptions WHERE userId = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)`;
    this.db.transaction(() => {
      this.db
        .prepare('REPLACE INTO pushSubscriptions VALUES (?, ?, ?, ?, ?, ?)')
        .run(userId, endpoint, credentialId, keys.p256dh, keys.auth, Number(showsText));
      this.db.prepare(trim).run(userId, MAX_SUBSCRIPTIONS_PER_USER);
    })();
    return isNews;
  }

  /** Returns whether there was one. */
  delete(userId: string, endpoint: string): boolean {
    const query = 'DELETE FROM pushSubscriptions WHERE userId = ? AND endpoint = ?';
    return this.db.prepare(query).run(userId, endpoint).changes > 0;
  }

  deleteMadeWith(credentialId: string): void {
    this.db.prepare('DELETE FROM pushSubscriptions WHERE credentialId = ?').run(credentialId);
  }
}

// The browsers to which each user's pushes go.
import { ECDH } from 'node:crypto';
import type { Credentials, Principal } from '../auth/credentials.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { PushSubscriptionBody } from '../protocol/push.ts';
import type { Store } from '../store/store.ts';
import { flag, tables } from '../store/tables.ts';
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

const stored = tables.selectFrom('pushSubscriptions');
const deleting = (userId: string) => tables.deleteFrom('pushSubscriptions').where('userId', '=', userId);

function checkKey(p256dh: string): void {
  try {
    ECDH.convertKey(p256dh, 'prime256v1', 'base64url');
  } catch {
    throw new SandtermError('INVALID_REQUEST', 'keys.p256dh is not a public key on the curve P-256.');
  }
}

export class Subscriptions {
  constructor(
    private readonly store: Store,
    private readonly credentials: Credentials,
  ) {}

  /** A revoked sign-in has taken its rows along, but an expired one may still be stored. */
  async of(userId: string): Promise<Subscription[]> {
    const rows = await this.store.read(userId, stored.selectAll().where('userId', '=', userId));
    const ended = await this.credentials.revokedAmong(rows.map(({ credentialId }) => credentialId));
    return rows.filter(({ credentialId }) => !ended.has(credentialId));
  }

  async find(userId: string, endpoint: string): Promise<Subscription | undefined> {
    return (await this.of(userId)).find((each) => each.endpoint === endpoint);
  }

  async userIds(): Promise<string[]> {
    return (await this.store.lookUp(stored.select('userId').distinct())).map(({ userId }) => userId);
  }

  /** Resolves with whether that is more than a renewal. */
  async put(
    { userId, credentialId }: Principal,
    { endpoint, keys, ...choices }: PushSubscriptionBody,
  ): Promise<boolean> {
    targetOf(endpoint);
    checkKey(keys.p256dh);
    const row = {
      userId,
      endpoint,
      credentialId,
      p256dh: keys.p256dh,
      auth: keys.auth,
      showsText: flag(choices.showsText),
    };
    const isNews = (await this.find(userId, endpoint))?.showsText !== row.showsText;
    const newest = stored.select('rowid').where('userId', '=', userId).orderBy('rowid', 'desc');
    await this.store.write(
      userId,
      tables.replaceInto('pushSubscriptions').values(row),
      deleting(userId).where('rowid', 'not in', newest.limit(MAX_SUBSCRIPTIONS_PER_USER)),
    );
    return isNews;
  }

  /** Resolves with whether there was one. */
  async delete(userId: string, endpoint: string): Promise<boolean> {
    const [gone] = await this.store.write(
      userId,
      deleting(userId).where('endpoint', '=', endpoint).returning('userId'),
    );
    return gone.length > 0;
  }

  async deleteMadeWith({ userId, credentialId }: Principal): Promise<void> {
    await this.store.write(userId, deleting(userId).where('credentialId', '=', credentialId));
  }
}

// Every secret that lets someone in: the pairing key, tokens, signed-in devices and share links. Stored hashed.
import type { ExpressionBuilder } from 'kysely';
import { SandtermError } from '../protocol/errors.ts';
import { accessLane, type Query, type Store, type Turn } from '../store/store.ts';
import { listOf, type Tables, tables } from '../store/tables.ts';
import { hashSecret, newId, newSecret } from './secrets.ts';

/** Of each kind. A sign-in past it replaces the device that was unused for longest; anything else is refused. */
const MAX_CREDENTIALS_PER_USER = 200;
/** "Last used" is for people to read, and is not worth a disk write per request. */
const LAST_USED_PRECISION_MS = 60_000;

export interface Credential {
  id: string;
  userId: string;
  kind: 'key' | 'token' | 'device' | 'share';
  label: string;
  parentId: string | null;
  terminalId: string | null;
  writable: 0 | 1;
  createdAt: number;
  lastUsedAt: number | null;
  expiresAt: number | null;
}
export type NewCredential = Pick<Credential, 'userId' | 'kind' | 'label'> &
  Partial<Pick<Credential, 'parentId' | 'terminalId' | 'writable' | 'expiresAt'>>;

/** Who is asking. A guest holds a share link: `userId` is then the terminal's owner, who lends nothing else. */
export interface Principal {
  userId: string;
  name: string;
  role: 'guest' | 'user' | 'admin';
  credentialId: string;
  share?: { terminalId: string; writable: boolean };
}

/** A user's guests share one account, so they neither use up the user's allowances nor multiply them. */
export const guestsOf = (userId: string): string => `${userId}'s guests`;
/** Whose allowances are used. */
export const accountOf = ({ share, userId }: Principal): string => (share ? guestsOf(userId) : userId);

type Holder = Credential & { name: string; admin: 0 | 1 };

const isUnexpired = ({ eb, or }: ExpressionBuilder<Tables, 'credentials'>) =>
  or([eb('expiresAt', 'is', null), eb('expiresAt', '>', Date.now())]);
const current = () => tables.selectFrom('credentials').where(isUnexpired);
const holders = () =>
  current().innerJoin('users', 'users.id', 'userId').selectAll('credentials').select(['name', 'admin']);
const newestFirst = (userId: string) =>
  current()
    .selectAll()
    .where('userId', '=', userId)
    .orderBy(({ fn }) => fn.coalesce('lastUsedAt', 'createdAt'), 'desc');
export const credentialEnded = () => new SandtermError('UNAUTHORIZED', 'The credential was revoked or has expired.');

/** The earliest of the times that are given. */
function earliest(...times: (number | null | undefined)[]): number | null {
  const given = times.filter((time) => typeof time === 'number');
  return given.length ? Math.min(...given) : null;
}

function principalOf({ id, userId, kind, label, name, admin, terminalId, writable }: Holder): Principal {
  if (kind !== 'share') return { userId, name, role: admin ? 'admin' : 'user', credentialId: id };
  const share = { terminalId: terminalId ?? '', writable: writable === 1 };
  return { userId, name: `guest (${label})`, role: 'guest', credentialId: id, share };
}

/** What to revoke, so that there is room for one more. `held` is newest first. */
function makeRoom(held: Credential[], { kind }: NewCredential): Query[] {
  const stalest = held.filter((each) => each.kind === kind)[MAX_CREDENTIALS_PER_USER - 1];
  if (!stalest) return [];
  if (kind === 'device') return [tables.deleteFrom('credentials').where('id', '=', stalest.id)];
  throw new SandtermError('LIMIT_REACHED', `You have ${MAX_CREDENTIALS_PER_USER} ${kind}s. Revoke one first.`);
}

export class Credentials {
  /** Until the disk has the new time, every look-up still finds the old one. */
  private readonly beingMarked = new Set<string>();

  constructor(private readonly store: Store) {}

  issue(fields: NewCredential): Promise<{ id: string; secret: string }> {
    return this.store.turn(accessLane(fields.userId), async (db) => {
      const held = await db.read(newestFirst(fields.userId));
      return this.add(db, fields, newSecret(), held, makeRoom(held, fields));
    });
  }

  /** Issues one and revokes the user's others of its kind, with everything that was made from them. */
  async replace(fields: NewCredential, secret = newSecret()): Promise<string> {
    const { userId, kind } = fields;
    const revoke = tables.deleteFrom('credentials').where('userId', '=', userId).where('kind', '=', kind);
    await this.store.turn(accessLane(userId), (db) => this.add(db, fields, secret, [], [revoke]));
    return secret;
  }

  async authenticate(secret: string): Promise<Principal | undefined> {
    const [holder] = await this.store.lookUp(holders().where('hash', '=', hashSecret(secret)));
    if (holder && Date.now() - (holder.lastUsedAt ?? 0) > LAST_USED_PRECISION_MS) this.markUsed(holder);
    return holder && principalOf(holder);
  }

  /** Undefined once the credential has expired or was revoked, by this process or by a command beside it. */
  async current(id: string): Promise<Principal | undefined> {
    const [holder] = await this.store.lookUp(holders().where('credentials.id', '=', id));
    return holder && principalOf(holder);
  }

  /** Those of these ids that are no longer current. */
  async revokedAmong(ids: Iterable<string>): Promise<Set<string>> {
    const revoked = new Set(ids);
    if (revoked.size === 0) return revoked;
    for (const { id } of await this.store.lookUp(current().select('id').where('id', 'in', listOf(revoked)))) {
      revoked.delete(id);
    }
    return revoked;
  }

  /** The parent for what is made with this credential. A device stands for its own, so signing out revokes nothing more. */
  async sourceOf(id: string): Promise<string | null> {
    const [own] = await this.store.lookUp(current().select(['kind', 'parentId']).where('id', '=', id));
    return own?.kind === 'device' ? own.parentId : id;
  }

  list(userId: string): Promise<Credential[]> {
    return this.store.read(accessLane(userId), newestFirst(userId));
  }

  /** The id of the user's device with this label. */
  async deviceNamed(userId: string, label: string): Promise<string | undefined> {
    const query = current().select('id').where('userId', '=', userId).where('kind', '=', 'device');
    return (await this.store.lookUp(query.where('label', '=', label).limit(1)))[0]?.id;
  }

  /** When each user last used a credential. */
  async lastUses(): Promise<Map<string, number | null>> {
    const query = current().select(({ fn }) => ['userId', fn.max('lastUsedAt').as('at')]);
    return new Map((await this.store.lookUp(query.groupBy('userId'))).map(({ userId, at }) => [userId, at]));
  }

  /** Resolves with what it was. */
  async revoke(userId: string, id: string): Promise<Credential> {
    const query = tables.deleteFrom('credentials').where('userId', '=', userId).where('id', '=', id);
    const [[revoked]] = await this.store.write(accessLane(userId), query.where('kind', '!=', 'key').returningAll());
    if (!revoked) throw new SandtermError('NOT_FOUND', 'No such credential.');
    return revoked;
  }

  /** The parent, or the user, may have gone since the request was let in. */
  private async add(db: Turn, fields: NewCredential, secret: string, held: Credential[], before: Query[]) {
    const { userId, parentId } = fields;
    const parent = held.find(({ id }) => id === parentId);
    const [user] = await db.read(tables.selectFrom('users').select('removedAt').where('id', '=', userId));
    if (user?.removedAt !== null || (parentId && !parent)) throw credentialEnded();
    // Or a sign-in could be stretched for ever, by trading it for another.
    const expiresAt = earliest(fields.expiresAt, parent?.expiresAt);
    const row = { ...fields, id: newId(), expiresAt, hash: hashSecret(secret), createdAt: Date.now() };
    const expired = tables.deleteFrom('credentials').where('userId', '=', userId).where('expiresAt', '<=', Date.now());
    await db.write(expired, ...before, tables.insertInto('credentials').values(row));
    return { id: row.id, secret };
  }

  /** Nobody waits for it: a full disk must not lock people out. */
  private markUsed({ id, userId }: Credential): void {
    if (this.beingMarked.has(id)) return;
    this.beingMarked.add(id);
    const done = () => this.beingMarked.delete(id);
    const update = tables.updateTable('credentials').set({ lastUsedAt: Date.now() }).where('id', '=', id);
    this.store.write(accessLane(userId), update).then(done, done);
  }
}

// The people who may have a sandbox.
import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { MAX_NAME_CHARS, OWNER_ID } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Database } from '../store/database.ts';
import { newId } from './secrets.ts';

export interface User {
  id: string;
  name: string;
  admin: 0 | 1;
  issuer: string | null;
  subject: string | null;
  createdAt: number;
  removedAt: number | null;
}

/** What an identity provider or a proxy said of a user when they last signed in. */
export interface Claims {
  /** Only one that was verified. */
  email: string | null;
  fullName: string | null;
  groups: string[];
}

/** Someone as an identity provider or a proxy knows them. Only the issuer and the subject say who it is. */
export interface Identity extends Claims {
  issuer: string;
  subject: string;
  name: string;
  admin: boolean;
}

/** The issuer of those whom a proxy names. */
export const PROXY_ISSUER = 'proxy';
/** Later groups, and a longer address or group, are left out. Cutting one short could make it another's. */
export const MAX_GROUPS = 1000;
const MAX_CLAIM_CHARS = 320;

const fits = (claim: string | null) => !!claim && claim.length <= MAX_CLAIM_CHARS;
const asLabel = (name: string) => name.replace(/\p{Cc}/gu, ' ').slice(0, MAX_NAME_CHARS);

export class Users {
  readonly changes = new EventEmitter<{ claims: [userId: string] }>();
  private readonly selectUser;
  private readonly selectClaims;

  constructor(private readonly db: Database) {
    this.selectUser = db.prepare<[string], User>('SELECT * FROM users WHERE id = ?');
    this.selectClaims = db.prepare<[string], Omit<Claims, 'groups'> & { groups: string }>(
      'SELECT email, fullName, groups FROM claims WHERE userId = ?',
    );
  }

  list(): User[] {
    return this.db.prepare<[], User>('SELECT * FROM users ORDER BY rowid').all();
  }

  removedIds(): string[] {
    return this.db.prepare<[], string>('SELECT id FROM users WHERE removedAt IS NOT NULL').pluck().all();
  }

  find(id: string): User | undefined {
    return this.selectUser.get(id);
  }

  byId(id: string): User {
    const user = this.find(id);
    if (!user) throw new SandtermError('NOT_FOUND', 'There is no such user.');
    return user;
  }

  /** An id is accepted too, for a name that several users share. */
  byName(name: string, { removed = false } = {}): User {
    const query = `SELECT * FROM users WHERE :name IN (name, id) AND removedAt IS ${removed ? 'NOT NULL' : 'NULL'}`;
    const [user, ...others] = this.db.prepare<{ name: string }, User>(query).all({ name });
    const wanted = removed ? 'removed user' : 'user';
    if (!user) throw new SandtermError('NOT_FOUND', `There is no ${wanted} named ${JSON.stringify(name)}.`);
    if (others.length) {
      const ids = [user, ...others].map(({ id }) => id).join(', ');
      throw new SandtermError('CONFLICT', `Several users are named ${JSON.stringify(name)}. Give one id: ${ids}.`);
    }
    return user;
  }

  add(name: string, admin = false): User {
    if (!name || name !== name.trim() || name.length > MAX_NAME_CHARS || /\p{Cc}/u.test(name)) {
      const rule = `1 to ${MAX_NAME_CHARS} characters, with no control character and no space at either end`;
      throw new SandtermError('INVALID_REQUEST', `A name has ${rule}.`);
    }
    const id = newId();
    const { changes } = this.db
      .prepare('INSERT INTO users (id, name, admin, createdAt) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING')
      .run(id, name, Number(admin), Date.now());
    if (!changes) throw new SandtermError('CONFLICT', `There is already a user named ${JSON.stringify(name)}.`);
    return this.byId(id);
  }

  /** Adds them the first time, and follows their name and role afterwards. One who was removed stays so. */
  vouchedFor(identity: Identity): User {
    const { issuer, subject } = identity;
    const [name, admin] = [asLabel(identity.name), Number(identity.admin)];
    const upsert = `INSERT INTO users VALUES (?, ?, ?, ?, ?, ?, NULL)
      ON CONFLICT (issuer, subject) DO UPDATE SET name = excluded.name, admin = excluded.admin RETURNING *`;
    const known = this.byIdentity(identity);
    const user =
      known?.name === name && known.admin === admin
        ? known
        : (this.db.prepare(upsert).get(newId(), name, admin, issuer, subject, Date.now()) as User);
    this.saveClaims(user.id, identity);
    return user;
  }

  /** Someone who may no longer enter can still have an earlier sign-in, which must not keep their old groups. */
  noteRefused(identity: Identity): void {
    const known = this.byIdentity(identity);
    if (known) this.saveClaims(known.id, identity);
  }

  /** Empty for a user with a token. */
  claimsOf(id: string): Claims {
    const saved = this.selectClaims.get(id);
    return saved ? { ...saved, groups: JSON.parse(saved.groups) } : { email: null, fullName: null, groups: [] };
  }

  /** The name that an admin or a proxy gave them, or the address that their provider verified. Never another's id. */
  provenNameOf(id: string): string | undefined {
    const user = this.find(id);
    const name = user?.issuer && user.issuer !== PROXY_ISSUER ? this.claimsOf(id).email : user?.name;
    return name && !this.find(name) ? name : undefined;
  }

  /** Deletes a removed user, with all that the database holds of theirs but the audit log. */
  forget(id: string): void {
    this.db.prepare('DELETE FROM users WHERE id = ? AND removedAt IS NOT NULL').run(id);
  }

  /** Revokes all their credentials. The row stays, so that their files can be found and purged. */
  remove(id: string): void {
    if (id === OWNER_ID) throw new SandtermError('FORBIDDEN', 'The owner cannot be removed; use `sandterm reset-key`.');
    this.db.transaction(() => {
      this.db.prepare('UPDATE users SET removedAt = ? WHERE id = ?').run(Date.now(), id);
      this.db.prepare('DELETE FROM credentials WHERE userId = ?').run(id);
    })();
  }

  /** Lets a removed user in again, to the files that they had. Their old credentials stay revoked. */
  restore(id: string): void {
    const { name, removedAt } = this.byId(id);
    if (!removedAt) throw new SandtermError('CONFLICT', 'This user was not removed.');
    if (!this.db.prepare('UPDATE OR IGNORE users SET removedAt = NULL WHERE id = ?').run(id).changes) {
      throw new SandtermError('CONFLICT', `Another user is named ${JSON.stringify(name)} now. Remove them first.`);
    }
  }

  private byIdentity({ issuer, subject }: Identity): User | undefined {
    return this.db.prepare<string[], User>('SELECT * FROM users WHERE issuer = ? AND subject = ?').get(issuer, subject);
  }

  /** A proxy's come with every request, so only a change is written. */
  private saveClaims(userId: string, given: Claims): void {
    const claims = {
      email: fits(given.email) ? given.email : null,
      fullName: given.fullName && asLabel(given.fullName),
      groups: [...new Set(given.groups.filter(fits))].slice(0, MAX_GROUPS).sort(),
    };
    if (isDeepStrictEqual(claims, this.claimsOf(userId))) return;
    this.db
      .prepare('REPLACE INTO claims VALUES (:userId, :email, :fullName, :groups)')
      .run({ ...claims, userId, groups: JSON.stringify(claims.groups) });
    this.changes.emit('claims', userId);
  }
}

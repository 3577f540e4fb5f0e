// The people who may have a sandbox. Every launch asks about them, so they are kept in memory.

import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { MAX_NAME_CHARS, OWNER_ID } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import { accessLane, type Query, type Store } from '../store/store.ts';
import { flag, tables } from '../store/tables.ts';
import { UserRows } from '../store/user-rows.ts';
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
  private all = new Map<string, User>();

  private constructor(
    private readonly store: Store,
    private readonly claims: UserRows<'claims'>,
  ) {}

  static async load(store: Store): Promise<Users> {
    const users = new Users(store, await UserRows.load(store, 'claims'));
    await store.keepRead(async (db) => {
      const rows = await db.read(tables.selectFrom('users').selectAll().orderBy('rowid'));
      users.all = new Map(rows.map((user) => [user.id, user]));
    });
    return users;
  }

  list(): User[] {
    return [...this.all.values()];
  }

  removedIds(): string[] {
    return this.list().flatMap(({ id, removedAt }) => (removedAt === null ? [] : id));
  }

  find(id: string): User | undefined {
    return this.all.get(id);
  }

  byId(id: string): User {
    const user = this.find(id);
    if (!user) throw new SandtermError('NOT_FOUND', 'There is no such user.');
    return user;
  }

  /** An id is accepted too, for a name that several users share. */
  byName(name: string, { removed = false } = {}): User {
    const [user, ...others] = this.list().filter(
      (each) => [each.name, each.id].includes(name) && (each.removedAt !== null) === removed,
    );
    const wanted = removed ? 'removed user' : 'user';
    if (!user) throw new SandtermError('NOT_FOUND', `There is no ${wanted} named ${JSON.stringify(name)}.`);
    if (others.length) {
      const ids = [user, ...others].map(({ id }) => id).join(', ');
      throw new SandtermError('CONFLICT', `Several users are named ${JSON.stringify(name)}. Give one id: ${ids}.`);
    }
    return user;
  }

  async add(name: string, admin = false): Promise<User> {
    if (!name || name !== name.trim() || name.length > MAX_NAME_CHARS || /\p{Cc}/u.test(name)) {
      const rule = `1 to ${MAX_NAME_CHARS} characters, with no control character and no space at either end`;
      throw new SandtermError('INVALID_REQUEST', `A name has ${rule}.`);
    }
    const row = { id: newId(), name, admin: flag(admin), createdAt: Date.now() };
    const insert = tables
      .insertInto('users')
      .values(row)
      .onConflict((taken) => taken.doNothing());
    const [[user]] = await this.store.write(accessLane(row.id), insert.returningAll());
    if (!user) throw new SandtermError('CONFLICT', `There is already a user named ${JSON.stringify(name)}.`);
    this.all.set(user.id, user);
    return user;
  }

  /** Adds them the first time, and follows their name and role afterwards. One who was removed stays so. */
  async vouchedFor(identity: Identity): Promise<User> {
    const { issuer, subject } = identity;
    const given = { name: asLabel(identity.name), admin: flag(identity.admin) };
    // A command may just have removed them.
    await this.store.refresh();
    let user = this.byIdentity(identity);
    if (user?.name !== given.name || user.admin !== given.admin) {
      const id = user?.id ?? newId();
      const upsert = tables
        .insertInto('users')
        .values({ id, ...given, issuer, subject, createdAt: Date.now() })
        .onConflict((known) => known.columns(['issuer', 'subject']).doUpdateSet(given));
      user = (await this.store.write(accessLane(id), upsert.returningAll()))[0][0] as User;
      this.all.set(user.id, user);
    }
    await this.saveClaims(user.id, identity);
    return user;
  }

  /** Someone who may no longer enter can still have an earlier sign-in, which must not keep their old groups. */
  async noteRefused(identity: Identity): Promise<void> {
    const known = this.byIdentity(identity);
    if (known) await this.saveClaims(known.id, identity);
  }

  /** Empty for a user with a token. */
  claimsOf(id: string): Claims {
    const { email = null, fullName = null, groups = '[]' } = this.claims.of(id)[0] ?? {};
    return { email, fullName, groups: JSON.parse(groups) };
  }

  /** The name that an admin or a proxy gave them, or the address that their provider verified. Never another's id. */
  provenNameOf(id: string): string | undefined {
    const user = this.find(id);
    const name = user?.issuer && user.issuer !== PROXY_ISSUER ? this.claimsOf(id).email : user?.name;
    return name && !this.find(name) ? name : undefined;
  }

  /** Deletes a removed user, with all that the database holds of theirs but the audit log. */
  async forget(id: string): Promise<void> {
    await this.change(id, tables.deleteFrom('users').where('id', '=', id).where('removedAt', 'is not', null));
  }

  /** Revokes all their credentials. The row stays, so that their files can be found and purged. */
  async remove(id: string): Promise<void> {
    if (id === OWNER_ID) throw new SandtermError('FORBIDDEN', 'The owner cannot be removed; use `sandterm reset-key`.');
    await this.change(
      id,
      tables.updateTable('users').set({ removedAt: Date.now() }).where('id', '=', id),
      tables.deleteFrom('credentials').where('userId', '=', id),
    );
  }

  /** Lets a removed user in again, to the files that they had. Their old credentials stay revoked. */
  async restore(id: string): Promise<void> {
    const { name, issuer, removedAt } = this.byId(id);
    if (!removedAt) throw new SandtermError('CONFLICT', 'This user was not removed.');
    if (!issuer && this.list().some((other) => other.name === name && !other.issuer && !other.removedAt)) {
      throw new SandtermError('CONFLICT', `Another user is named ${JSON.stringify(name)} now. Remove them first.`);
    }
    await this.change(id, tables.updateTable('users').set({ removedAt: null }).where('id', '=', id));
  }

  /** Triggers and cascades carry it to other tables that are kept in memory. */
  private async change(id: string, ...queries: Query[]): Promise<void> {
    await this.store.write(accessLane(id), ...queries);
    await this.store.reread();
  }

  private byIdentity({ issuer, subject }: Identity): User | undefined {
    return this.list().find((user) => user.issuer === issuer && user.subject === subject);
  }

  /** A proxy's come with every request, so only a change is written. */
  private async saveClaims(userId: string, given: Claims): Promise<void> {
    const claims = {
      email: fits(given.email) ? given.email : null,
      fullName: given.fullName && asLabel(given.fullName),
      groups: [...new Set(given.groups.filter(fits))].slice(0, MAX_GROUPS).sort(),
    };
    if (isDeepStrictEqual(claims, this.claimsOf(userId))) return;
    const replace = tables.replaceInto('claims').values({ ...claims, userId, groups: JSON.stringify(claims.groups) });
    await this.store.turn(accessLane(userId), (db) => this.claims.write(db, userId, replace));
    this.changes.emit('claims', userId);
  }
}

// Every secret that lets someone in: the pairing key, tokens, signed-in devices and share links. Stored hashed.
import { SandtermError } from '../protocol/errors.ts';
import type { Database } from '../store/database.ts';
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

/** Whose allowances are used. A user's guests share one, so they neither use up the user's nor multiply them. */
export const accountOf = ({ share, userId }: Principal): string => (share ? `${userId}'s guests` : userId);

type Holder = Credential & { name: string; admin: 0 | 1 };
const UNEXPIRED = '(expiresAt IS NULL OR expiresAt > :now)';
const HOLDERS = `SELECT c.*, name, admin FROM credentials c JOIN users u ON u.id = userId WHERE ${UNEXPIRED}`;

function principalOf({ id, userId, kind, label, name, admin, terminalId, writable }: Holder): Principal {
  if (kind !== 'share') return { userId, name, role: admin ? 'admin' : 'user', credentialId: id };
  const share = { terminalId: terminalId ?? '', writable: writable === 1 };
  return { userId, name: `guest (${label})`, role: 'guest', credentialId: id, share };
}

export class Credentials {
  private readonly byHash;
  private readonly byId;

  constructor(private readonly db: Database) {
    this.byHash = db.prepare<{ hash: Buffer; now: number }, Holder>(`${HOLDERS} AND hash = :hash`);
    this.byId = db.prepare<{ id: string; now: number }, Holder>(`${HOLDERS} AND c.id = :id`);
  }

  issue(fields: NewCredential): { id: string; secret: string } {
    const id = newId();
    const secret = newSecret();
    const defaults = { parentId: null, terminalId: null, writable: 1 };
    this.db
      .transaction(() => {
        this.makeRoom(fields);
        // Or a sign-in could be stretched for ever, by trading it for another.
        const parent = this.byId.get({ id: fields.parentId ?? '', now: Date.now() });
        const ends = [fields.expiresAt, parent?.expiresAt].filter((time) => typeof time === 'number');
        const expiresAt = ends.length ? Math.min(...ends) : null;
        this.db
          .prepare(`INSERT INTO credentials VALUES
            (:id, :userId, :kind, :hash, :label, :parentId, :terminalId, :writable, :createdAt, NULL, :expiresAt)`)
          .run({ ...defaults, ...fields, id, expiresAt, hash: hashSecret(secret), createdAt: Date.now() });
      })
      .immediate();
    return { id, secret };
  }

  /** Issues one and revokes the user's others of its kind, with everything that was made from them. */
  replace(fields: NewCredential): string {
    return this.db.transaction(() => {
      this.db.prepare('DELETE FROM credentials WHERE userId = ? AND kind = ?').run(fields.userId, fields.kind);
      return this.issue(fields).secret;
    })();
  }

  authenticate(secret: string): Principal | undefined {
    const now = Date.now();
    const holder = this.byHash.get({ hash: hashSecret(secret), now });
    if (holder && now - (holder.lastUsedAt ?? 0) > LAST_USED_PRECISION_MS) this.markUsed(holder.id, now);
    return holder && principalOf(holder);
  }

  /** Undefined once the credential has expired or was revoked, by this process or by a command beside it. */
  current(id: string): Principal | undefined {
    const holder = this.byId.get({ id, now: Date.now() });
    return holder && principalOf(holder);
  }

  /** The parent for what is made with this credential. A device stands for its own, so signing out revokes nothing more. */
  sourceOf(id: string): string | null {
    const holder = this.byId.get({ id, now: Date.now() });
    return holder?.kind === 'device' ? holder.parentId : id;
  }

  list(userId: string): Credential[] {
    const query = `SELECT * FROM credentials WHERE userId = :userId AND ${UNEXPIRED}
      ORDER BY coalesce(lastUsedAt, createdAt) DESC`;
    return this.db.prepare<{ userId: string; now: number }, Credential>(query).all({ userId, now: Date.now() });
  }

  /** Returns what it was. */
  revoke(userId: string, id: string): Credential {
    const query = "DELETE FROM credentials WHERE userId = ? AND id = ? AND kind != 'key' RETURNING *";
    // Not get(), which would miss a commit that fails.
    const [revoked] = this.db.prepare<string[], Credential>(query).all(userId, id);
    if (!revoked) throw new SandtermError('NOT_FOUND', 'No such credential.');
    return revoked;
  }

  private makeRoom({ userId, kind }: NewCredential): void {
    this.db.prepare(`DELETE FROM credentials WHERE NOT ${UNEXPIRED}`).run({ now: Date.now() });
    const stalest = this.list(userId).filter((each) => each.kind === kind)[MAX_CREDENTIALS_PER_USER - 1];
    if (!stalest) return;
    if (kind !== 'device') {
      throw new SandtermError('LIMIT_REACHED', `You have ${MAX_CREDENTIALS_PER_USER} ${kind}s. Revoke one first.`);
    }
    this.revoke(userId, stalest.id);
  }

  private markUsed(id: string, now: number): void {
    try {
      this.db.prepare('UPDATE credentials SET lastUsedAt = ? WHERE id = ?').run(now, id);
    } catch {
      // A full disk must not lock people out.
    }
  }
}

// The secrets that let a browser into one preview. They are stored hashed, and are no credentials: the API takes none.
import { hashSecret, newId, newSecret } from '../auth/secrets.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Database } from '../store/database.ts';

/** Of each kind. One more share is refused; a link or a visit replaces the oldest. */
const MAX_PASSES_PER_USER = 200;

export interface Pass {
  id: string;
  userId: string;
  port: number;
  kind: 'link' | 'visit' | 'share';
  label: string;
  /** The credential that it ends with. */
  parentId: string | null;
  createdAt: number;
  expiresAt: number;
}

export class Passes {
  private readonly byHash;
  private readonly byId;

  constructor(private readonly db: Database) {
    this.byHash = db.prepare<[Buffer, number], Pass>('SELECT * FROM previewPasses WHERE hash = ? AND expiresAt > ?');
    this.byId = db.prepare<[string, number], Pass>('SELECT * FROM previewPasses WHERE id = ? AND expiresAt > ?');
  }

  issue(fields: Omit<Pass, 'id' | 'createdAt' | 'expiresAt'>, lifetimeMs: number): Pass & { secret: string } {
    const [id, secret, createdAt] = [newId(), newSecret(), Date.now()];
    const insert = this.db.transaction(() => {
      this.makeRoom(fields);
      const parentEnd = this.db.prepare('SELECT expiresAt FROM credentials WHERE id = ?').pluck().get(fields.parentId);
      const expiresAt = Math.min(createdAt + lifetimeMs, Number(parentEnd ?? Number.POSITIVE_INFINITY));
      const pass = { ...fields, id, createdAt, expiresAt };
      this.db
        .prepare(`INSERT INTO previewPasses VALUES
          (:id, :userId, :port, :kind, :hash, :label, :parentId, :createdAt, :expiresAt)`)
        .run({ ...pass, hash: hashSecret(secret) });
      return pass;
    });
    return { ...insert.immediate(), secret };
  }

  find(secret: string): Pass | undefined {
    return this.byHash.get(hashSecret(secret), Date.now());
  }

  isCurrent(id: string): boolean {
    return !!this.byId.get(id, Date.now());
  }

  /** Newest first. */
  list(userId: string, kind: Pass['kind']): Pass[] {
    const query = 'SELECT * FROM previewPasses WHERE userId = ? AND kind = ? AND expiresAt > ? ORDER BY rowid DESC';
    return this.db.prepare<[string, string, number], Pass>(query).all(userId, kind, Date.now());
  }

  /** Returns what it was. */
  revoke({ userId, kind, id }: Pick<Pass, 'userId' | 'kind' | 'id'>): Pass {
    const query = 'DELETE FROM previewPasses WHERE userId = ? AND kind = ? AND id = ? RETURNING *';
    const [revoked] = this.db.prepare<string[], Pass>(query).all(userId, kind, id);
    if (!revoked) throw new SandtermError('NOT_FOUND', 'No such share link.');
    return revoked;
  }

  private makeRoom({ userId, kind }: Pick<Pass, 'userId' | 'kind'>): void {
    this.db.prepare('DELETE FROM previewPasses WHERE userId = ? AND expiresAt <= ?').run(userId, Date.now());
    const oldest = this.list(userId, kind)[MAX_PASSES_PER_USER - 1];
    if (oldest && kind === 'share') {
      throw new SandtermError('LIMIT_REACHED', `You have ${MAX_PASSES_PER_USER} links to previews. Revoke one first.`);
    }
    if (oldest) this.revoke(oldest);
  }
}

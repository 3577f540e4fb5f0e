// The secrets that let a browser into one preview. They are stored hashed, and are no credentials: the API takes none.
import { credentialEnded } from '../auth/credentials.ts';
import { hashSecret, newId, newSecret } from '../auth/secrets.ts';
import { SandtermError } from '../protocol/errors.ts';
import { accessLane, type Query, type Store } from '../store/store.ts';
import { listOf, tables } from '../store/tables.ts';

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

const current = () => tables.selectFrom('previewPasses').where('expiresAt', '>', Date.now());
const newestFirst = (userId: string, kind: Pass['kind']) =>
  current().selectAll().where('userId', '=', userId).where('kind', '=', kind).orderBy('rowid', 'desc');

/** What to revoke, so that there is room for one more. */
function makeRoom(held: Pass[]): Query[] {
  const oldest = held[MAX_PASSES_PER_USER - 1];
  if (!oldest) return [];
  if (oldest.kind !== 'share') return [tables.deleteFrom('previewPasses').where('id', '=', oldest.id)];
  throw new SandtermError('LIMIT_REACHED', `You have ${MAX_PASSES_PER_USER} links to previews. Revoke one first.`);
}

export class Passes {
  constructor(private readonly store: Store) {}

  issue(fields: Omit<Pass, 'id' | 'createdAt' | 'expiresAt'>, lifetimeMs: number): Promise<Pass & { secret: string }> {
    const { userId, kind, parentId } = fields;
    return this.store.turn(accessLane(userId), async (db) => {
      const [parent] = await db.read(tables.selectFrom('credentials').select('expiresAt').where('id', '=', parentId));
      if (parentId && !parent) throw credentialEnded();
      const [id, secret, createdAt] = [newId(), newSecret(), Date.now()];
      const expiresAt = Math.min(createdAt + lifetimeMs, parent?.expiresAt ?? Number.POSITIVE_INFINITY);
      const pass = { ...fields, id, createdAt, expiresAt };
      await db.write(
        tables.deleteFrom('previewPasses').where('userId', '=', userId).where('expiresAt', '<=', createdAt),
        ...makeRoom(await db.read(newestFirst(userId, kind))),
        tables.insertInto('previewPasses').values({ ...pass, hash: hashSecret(secret) }),
      );
      return { ...pass, secret };
    });
  }

  async find(secret: string): Promise<Pass | undefined> {
    return (await this.store.lookUp(current().selectAll().where('hash', '=', hashSecret(secret))))[0];
  }

  async currentAmong(ids: string[]): Promise<Set<string>> {
    const rows = ids.length ? await this.store.lookUp(current().select('id').where('id', 'in', listOf(ids))) : [];
    return new Set(rows.map(({ id }) => id));
  }

  /** Newest first. */
  list(userId: string, kind: Pass['kind']): Promise<Pass[]> {
    return this.store.read(accessLane(userId), newestFirst(userId, kind));
  }

  /** Resolves with what it was, for only one of two who ask at once. */
  async revoke({ userId, kind, id }: Pick<Pass, 'userId' | 'kind' | 'id'>): Promise<Pass | undefined> {
    const query = tables.deleteFrom('previewPasses').where('userId', '=', userId).where('kind', '=', kind);
    return (await this.store.write(accessLane(userId), query.where('id', '=', id).returningAll()))[0][0];
  }
}

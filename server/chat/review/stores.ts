// Every user's stores of snapshots, one for each folder, and their pruning. Nothing here starts a sandbox.

import { createHash } from 'node:crypto';
import { type SqlBool, sql } from 'kysely';
import type { DriverName } from '../../config/schema.ts';
import type { DataFolder } from '../../data-folder.ts';
import type { Sandboxes } from '../../sandbox/sandboxes.ts';
import type { Query } from '../../store/store.ts';
import { listOf, tables } from '../../store/tables.ts';
import { chatsOf } from '../store.ts';
import { Snapshots } from './snapshots.ts';

const DAY_MS = 86_400_000;
const KEPT_DAYS = 30;
const KEPT_STEPS_PER_CHAT = 200;
const PRUNED = `Snapshots are kept for ${KEPT_DAYS} days, and for a chat's last ${KEPT_STEPS_PER_CHAT} changes. Older ones were pruned.`;

/** For chats that are being deleted. */
export function markStoresDue(userId: string, chatIds: string[]): Query {
  const folders = tables
    .selectFrom('chatSteps')
    .select('folder')
    .where('chatId', 'in', listOf(chatIds))
    .union(tables.selectFrom('chats').select('cwd as folder').where('id', 'in', listOf(chatIds)));
  return tables
    .updateTable('snapshotStores')
    .set({ prunedAt: 0 })
    .where('userId', '=', userId)
    .where('folder', 'in', folders);
}

export class Stores {
  private readonly stores = new Map<string, Snapshots>();
  private readonly due = new Set<Snapshots>();

  constructor(
    private readonly data: DataFolder,
    private readonly sandboxes: Sandboxes,
    private readonly driver: DriverName,
  ) {
    sandboxes.changes.on('state', (userId) => this.prune(userId));
  }

  of(userId: string, folder: string): Snapshots {
    const { saved, config } = this.data;
    const name = createHash('sha256').update(`${userId} ${folder}`).digest('hex').slice(0, 32);
    const sandbox = this.sandboxes.of(userId);
    const path = `.local/state/sandterm/snapshots/${saved.instanceId}/${name}`;
    const store = this.stores.get(name) ?? new Snapshots(sandbox, folder, path, sandbox.isolated ? '' : config.dataDir);
    this.stores.set(name, store);
    return store;
  }

  /** Before a snapshot is written, so that none is ever left behind. */
  async register(userId: string, folder: string): Promise<void> {
    const row = { userId, driver: this.driver, folder, prunedAt: Date.now() };
    await this.data.store.write(userId, tables.insertInto('snapshotStores').orIgnore().values(row));
  }

  /** Prunes the stores whose turn it is, if the sandbox runs. */
  prune(userId: string): void {
    if (!this.sandboxes.of(userId).running) return;
    const report = (err: unknown) => this.data.log.debug({ err, userId }, 'could not prune snapshots');
    const query = tables
      .selectFrom('snapshotStores')
      .select('folder')
      .where('prunedAt', '<', Date.now() - DAY_MS);
    const pruneAll = async () => {
      const own = query.where('userId', '=', userId).where('driver', '=', this.driver);
      for (const { folder } of await this.data.store.read(userId, own)) {
        const store = this.of(userId, folder);
        if (this.due.has(store)) continue;
        this.due.add(store);
        await store.turns.add(() => this.pruneStore(userId, store)).catch(report);
      }
    };
    pruneAll().catch(report);
  }

  private async pruneStore(userId: string, store: Snapshots): Promise<void> {
    this.due.delete(store);
    const [{ driver }, { folder }, now] = [this, store, Date.now()];
    const oldest = now - KEPT_DAYS * DAY_MS;
    const chats = chatsOf(userId).select('id').where('driver', '=', driver);
    const isKept = sql<SqlBool>`chatId IN ${chats} AND folder = ${folder} AND before IS NOT NULL`;
    const isThisStore = sql<SqlBool>`userId = ${userId} AND driver = ${driver} AND folder = ${folder}`;
    const newer = sql`SELECT count(*) FROM chatSteps AS later WHERE later.chatId = chatSteps.chatId AND later.id > chatSteps.id`;
    const wanted = await this.data.store.turn(userId, async (db) => {
      const [, kept, inUse] = await db.write(
        tables
          .updateTable('chatSteps')
          .set({ before: null, after: null, omitted: null, files: '[]', problem: PRUNED })
          .where(isKept)
          .where(sql<SqlBool>`(startedAt < ${oldest} OR (${newer}) >= ${KEPT_STEPS_PER_CHAT})`),
        tables.selectFrom('chatSteps').select(['before', 'after']).where(isKept),
        chats.where('cwd', '=', folder).where('updatedAt', '>', oldest).limit(1),
      );
      if (!kept.length && !inUse.length) return undefined;
      // First, so that a chat that is deleted meanwhile makes it due again. A store that is to go stays due until it has.
      await db.write(tables.updateTable('snapshotStores').set({ prunedAt: now }).where(isThisStore));
      return kept.flatMap(({ before, after }) => [before, after]).filter((id) => id !== null);
    });
    await store.prune(wanted);
    if (!wanted) await this.data.store.write(userId, tables.deleteFrom('snapshotStores').where(isThisStore));
  }
}

// Every user's stores of snapshots, one for each folder, and their pruning. Nothing here starts a sandbox.
import { createHash } from 'node:crypto';
import type { DriverName } from '../../config/schema.ts';
import type { DataFolder } from '../../data-folder.ts';
import type { Sandboxes } from '../../sandbox/sandboxes.ts';
import { Snapshots } from './snapshots.ts';

const DAY_MS = 86_400_000;
const KEPT_DAYS = 30;
const KEPT_STEPS_PER_CHAT = 200;
const PRUNED = `Snapshots are kept for ${KEPT_DAYS} days, and for a chat's last ${KEPT_STEPS_PER_CHAT} changes. Older ones were pruned.`;

const OWN_CHATS = 'SELECT id FROM chats WHERE userId = :userId AND driver = :driver';
const OF_STORE = 'userId = :userId AND driver = :driver AND folder = :folder';
const KEPT = `chatId IN (${OWN_CHATS}) AND folder = :folder AND before IS NOT NULL`;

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
  register(userId: string, folder: string): void {
    const insert = this.data.db.prepare('INSERT OR IGNORE INTO snapshotStores VALUES (?, ?, ?, ?)');
    insert.run(userId, this.driver, folder, Date.now());
  }

  /** Call it before the chat's rows are deleted. */
  markDue(userId: string, chatId: string): void {
    const query = `UPDATE snapshotStores SET prunedAt = 0 WHERE userId = :userId AND folder IN
      (SELECT folder FROM chatSteps WHERE chatId = :chatId UNION SELECT cwd FROM chats WHERE id = :chatId)`;
    this.data.db.prepare(query).run({ userId, chatId });
  }

  /** Prunes the stores whose turn it is, if the sandbox runs. */
  prune(userId: string): void {
    const { db, log } = this.data;
    if (!db.open || !this.sandboxes.of(userId).running) return;
    const query = 'SELECT folder FROM snapshotStores WHERE userId = ? AND driver = ? AND prunedAt < ?';
    const folders = db
      .prepare<unknown[], string>(query)
      .pluck()
      .all(userId, this.driver, Date.now() - DAY_MS);
    void (async () => {
      for (const folder of folders) {
        const store = this.of(userId, folder);
        if (this.due.has(store)) continue;
        this.due.add(store);
        await store.turns
          .add(() => this.pruneStore(userId, store))
          .catch((err) => log.debug({ err, userId }, 'could not prune snapshots'));
      }
    })();
  }

  private async pruneStore(userId: string, store: Snapshots): Promise<void> {
    this.due.delete(store);
    const { db } = this.data;
    const now = Date.now();
    const values = { userId, driver: this.driver, folder: store.folder, now, oldest: now - KEPT_DAYS * DAY_MS, PRUNED };
    const newer =
      'SELECT count(*) FROM chatSteps AS later WHERE later.chatId = chatSteps.chatId AND later.id > chatSteps.id';
    db.prepare(`UPDATE chatSteps SET before = NULL, after = NULL, omitted = NULL, files = '[]', problem = :PRUNED
      WHERE ${KEPT} AND (startedAt < :oldest OR (${newer}) >= ${KEPT_STEPS_PER_CHAT})`).run(values);
    const kept = db.prepare(`SELECT before, after FROM chatSteps WHERE ${KEPT}`).raw().all(values) as string[][];
    const isInUse = kept.length || db.prepare(`${OWN_CHATS} AND cwd = :folder AND updatedAt > :oldest`).get(values);
    // First, so that a chat that is deleted meanwhile makes it due again. A store that is to go stays due until it has.
    if (isInUse) db.prepare(`UPDATE snapshotStores SET prunedAt = :now WHERE ${OF_STORE}`).run(values);
    await store.prune(isInUse ? kept.flat().filter(Boolean) : undefined);
    if (!isInUse) db.prepare(`DELETE FROM snapshotStores WHERE ${OF_STORE}`).run(values);
  }
}

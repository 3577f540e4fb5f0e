// Users' requests that their sandbox should not stop for idleness. They are stored, and end with a stop.
import { SandtermError } from '../protocol/errors.ts';
import type { Store } from '../store/store.ts';
import { tables } from '../store/tables.ts';
import { inWords } from './activity.ts';
import type { ExistingSandbox } from './sandbox.ts';
import type { Sandboxes } from './sandboxes.ts';

export class KeepAwake {
  constructor(
    private readonly sandboxes: Sandboxes,
    private readonly store: Store,
  ) {
    sandboxes.changes.on('state', (userId) => {
      const sandbox = sandboxes.of(userId);
      const { state, stopCause } = sandbox;
      // Behind an engine that does not answer, it may well be running.
      const isOver =
        state === 'stopping' || (stopCause && !/^(SANDBOX_UNAVAILABLE|SERVER_STOPPED)$/.test(stopCause.code));
      if (isOver) void this.cancel(sandbox);
    });
  }

  /** Takes over from the server before. */
  async load(): Promise<void> {
    const rows = await this.store.lookUp(tables.selectFrom('keptAwake').selectAll());
    for (const { userId, ...wish } of rows) this.sandboxes.of(userId).activity.keptAwake = wish;
  }

  /** From now, in place of any earlier request. */
  async set(sandbox: ExistingSandbox, ms: number): Promise<void> {
    const { id, activity, state } = sandbox;
    const most = activity.maxAwakeMs;
    if (most === 0)
      throw new SandtermError('FORBIDDEN', 'Keeping a sandbox awake is turned off here (sandbox.keepAwake).');
    if (ms > most) {
      throw new SandtermError(
        'INVALID_REQUEST',
        `A sandbox can be kept awake for at most ${inWords(most)} (sandbox.keepAwake).`,
      );
    }
    if (state !== 'running' && state !== 'starting') {
      throw new SandtermError('CONFLICT', 'The sandbox is not running. Open a terminal first.');
    }
    const since = Date.now();
    const [before, wish] = [activity.keptAwake, { since, until: since + ms }];
    // In memory first, so that a stop during the write cancels it.
    activity.keptAwake = wish;
    activity.noteInput();
    try {
      await this.store.write(id, tables.replaceInto('keptAwake').values({ userId: id, ...wish }));
    } catch (error) {
      if (activity.keptAwake === wish) activity.keptAwake = before;
      throw error;
    } finally {
      this.sandboxes.changes.emit('state', id);
    }
  }

  /** Never rejects. */
  async cancel({ id, activity }: ExistingSandbox): Promise<void> {
    if (!activity.keptAwake) return;
    activity.keptAwake = undefined;
    const forgotten = this.store.owe(id, (db) => db.write(tables.deleteFrom('keptAwake').where('userId', '=', id)));
    this.sandboxes.changes.emit('state', id);
    await forgotten;
  }
}

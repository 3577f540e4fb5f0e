// Users' requests that their sandbox should not stop for idleness. They are stored, and end with a stop.
import type { Logger } from 'pino';
import { SandtermError } from '../protocol/errors.ts';
import type { Database } from '../store/database.ts';
import { inWords } from './activity.ts';
import type { ExistingSandbox } from './sandbox.ts';
import type { Sandboxes } from './sandboxes.ts';

export class KeepAwake {
  constructor(
    private readonly sandboxes: Sandboxes,
    private readonly db: Database,
    log: Logger,
  ) {
    const rows = db.prepare<[], { userId: string; since: number; until: number }>('SELECT * FROM keptAwake').all();
    for (const { userId, ...wish } of rows) sandboxes.of(userId).activity.keptAwake = wish;
    sandboxes.changes.on('state', (userId) => {
      const sandbox = sandboxes.of(userId);
      const { state, stopCause } = sandbox;
      // Behind an engine that does not answer, it may well be running.
      const isOver =
        state === 'stopping' || (stopCause && !/^(SANDBOX_UNAVAILABLE|SERVER_STOPPED)$/.test(stopCause.code));
      try {
        if (isOver) this.cancel(sandbox);
      } catch (err) {
        log.warn({ err, sandbox: userId }, 'could not forget that a sandbox was kept awake');
      }
    });
  }

  /** From now, in place of any earlier request. */
  set(sandbox: ExistingSandbox, ms: number): void {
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
    this.db.prepare('REPLACE INTO keptAwake VALUES (?, ?, ?)').run(id, since, since + ms);
    activity.keptAwake = { since, until: since + ms };
    activity.noteInput();
    this.sandboxes.changes.emit('state', id);
  }

  cancel({ id, activity }: ExistingSandbox): void {
    if (!activity.keptAwake) return;
    activity.keptAwake = undefined;
    this.sandboxes.changes.emit('state', id);
    this.db.prepare('DELETE FROM keptAwake WHERE userId = ?').run(id);
  }
}

// When a sandbox is next worth measuring. Counting files is costly, and reading the host's free space is not.
import { NEAR_SHARE } from '../sandbox/disk-state.ts';

/** Of the limit. A smaller change of the free space is no reason to measure. */
const LEAST_CHANGE_SHARE = 0.01;
const LEAST_GAP_MS = 1000;
/** Leaves the machine to a sandbox that has just started. */
const AFTER_START_MS = 3000;
const BUSY_EVERY_MS = 30_000;
const QUIET_EVERY_MS = 10 * 60_000;
/** Where nothing points to a change, counting takes at most this share of the time. */
const ROUTINE_SHARE = 0.05;

export interface Situation {
  limitBytes: number;
  usedBytes: number;
  isHeld: boolean;
  lastActiveAt: number;
  /** The host's free space is not known, and the limit has to be enforced all the same. */
  isBlind: boolean;
}

export class Schedule {
  /** When the last measurement began. 0 for none by this server. */
  beganAt = 0;
  private tookMs = 0;
  private startedAt = 0;
  /** What the host's disk has lost and gained, each summed on its own. No sandbox can have grown by more. */
  private lostBytes = 0;
  private gainedBytes = 0;

  noteStart(now: number): void {
    // Or starting again and again would put it off for ever.
    if (this.startedAt <= this.beganAt) this.startedAt = now;
  }

  noteFreeSpace(lostBytes: number, gainedBytes: number): void {
    this.lostBytes += lostBytes;
    this.gainedBytes += gainedBytes;
  }

  noteBegin(now: number, withDeleted: boolean): void {
    this.beganAt = now;
    this.gainedBytes = 0;
    // Any other count would miss a deleted file that grows slowly.
    if (withDeleted) this.lostBytes = 0;
  }

  noteEnd(now: number): void {
    this.tookMs = now - this.beganAt;
  }

  /** Since the last measurement ended. */
  restedMs(now: number): number {
    return now - this.beganAt - this.tookMs;
  }

  /** `urgent`: it may have crossed a line, counting deleted files that are still open. */
  due(
    { limitBytes, usedBytes, isHeld, lastActiveAt, isBlind }: Situation,
    now: number,
  ): 'urgent' | 'routine' | undefined {
    const restedMs = this.restedMs(now);
    if (restedMs < Math.max(LEAST_GAP_MS, this.tookMs)) return undefined;
    const least = limitBytes * LEAST_CHANGE_SHARE;
    const nextLine = usedBytes < limitBytes * NEAR_SHARE ? limitBytes * NEAR_SHARE : limitBytes;
    if (this.lostBytes >= Math.max(nextLine - usedBytes, least)) return 'urgent';
    const wasActive = lastActiveAt > this.beganAt;
    // Whoever cleans up should not have to wait.
    if (isHeld && (wasActive || this.gainedBytes >= least)) return 'urgent';
    if (nextLine === limitBytes && wasActive && this.gainedBytes >= least) return 'routine';
    if (this.startedAt > this.beganAt) return now - this.startedAt >= AFTER_START_MS ? 'routine' : undefined;
    const everyMs = wasActive || isBlind || isHeld ? BUSY_EVERY_MS : QUIET_EVERY_MS;
    return restedMs >= Math.max(everyMs, Math.min(this.tookMs / ROUTINE_SHARE, QUIET_EVERY_MS)) ? 'routine' : undefined;
  }
}

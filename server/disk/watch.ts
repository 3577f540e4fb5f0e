// One sandbox's disk: measuring it, holding it past its limit, and releasing it.
import type { Logger } from 'pino';
import { SandtermError, userError } from '../protocol/errors.ts';
import { type DiskMeter, Unmeasurable, type WriteLimit } from '../sandbox/disk-meter.ts';
import { type DiskRecord, grewWhileHeld, type Hold } from '../sandbox/disk-state.ts';
import type { ExistingSandbox } from '../sandbox/sandbox.ts';
import { Schedule } from './schedule.ts';

/** A held sandbox can still make folders and empty files. One that grows by more than this has got round the hold. */
const HELD_SLACK_BYTES = 16 * 2 ** 20;
/** Doubled at each breach, so that starting again and again gains next to nothing. */
const FIRST_LOCK_MS = 60_000;
/** One that cannot be measured this many times in a row is taken to be over its limit. */
const MAX_FAILURES = 2;

export interface WatchContext {
  meter: DiskMeter;
  log: Logger;
  /** Aborted when the server shuts down. Work that this cuts short is no failure. */
  closing: AbortSignal;
  /** What `describe` gives may have changed, and its record has to be stored. */
  onChange(userId: string): void;
  onHold(userId: string, isHeld: boolean): void;
}

export class DiskWatch {
  readonly schedule = new Schedule();
  /** The measurement under way, with what follows from it. Never rejects. */
  checking?: Promise<void>;
  /** Its files may have changed since it was last measured. */
  hasRun = true;
  private failures = 0;
  private usedBytesBefore = 0;
  /** The run of the sandbox whose processes cannot write. */
  private restricted?: object;

  constructor(
    readonly sandbox: ExistingSandbox,
    private readonly context: WatchContext,
  ) {}

  /** Also what is left of a hold once the limit is raised or removed. */
  get isHeldInVain(): boolean {
    return this.sandbox.disk.isHeld && !this.isOver;
  }

  private get isOver(): boolean {
    const { limitBytes, usedBytes = 0 } = this.sandbox.disk;
    return (
      !!limitBytes && !!this.context.meter.limitWrites && (usedBytes > limitBytes || this.failures >= MAX_FAILURES)
    );
  }

  /** Callers share one. With `isUrgent`, deleted files that are still open count too. */
  check(isUrgent = false): Promise<void> {
    this.checking ??= this.measureAndAct(isUrgent)
      .catch((err) => {
        const { closing, log } = this.context;
        if (!closing.aborted) log.warn({ err, sandbox: this.sandbox.id }, 'could not hold or release a sandbox');
      })
      .finally(() => {
        this.checking = undefined;
      });
    return this.checking;
  }

  /** For a held sandbox that starts or is taken up, where something may run already. Never rejects. */
  async restrictAtStart(running: object): Promise<void> {
    if (!this.sandbox.disk.isHeld) return;
    await this.limitWrites(this.sandbox.disk.writeLimit).catch(() => {});
    // Even if that failed: its user has to get in, and each program is confined as it starts.
    this.restricted = running;
  }

  /** Its files were deleted. */
  reset(): void {
    this.failures = 0;
    this.sandbox.disk.problem = undefined;
    this.update({ reading: undefined, hold: undefined });
  }

  private async measureAndAct(isUrgent: boolean): Promise<void> {
    const { disk } = this.sandbox;
    const isMeasured = await this.measure(isUrgent);
    const { hold } = disk.record;
    if (this.isOver) await (hold ? this.keepHeld(hold, isMeasured) : this.hold());
    // A failure is not stored, so a new server does not release it before a count has worked.
    else if (hold && (isMeasured || !disk.limitBytes)) await this.release();
  }

  private async measure(isUrgent: boolean): Promise<boolean> {
    const { sandbox, schedule, context } = this;
    const { disk } = sandbox;
    const withDeleted = isUrgent || disk.isHeld || !!disk.record.reading?.parts.deleted;
    schedule.noteBegin(Date.now(), withDeleted);
    this.hasRun = sandbox.state !== 'stopped';
    try {
      const count = () => context.meter.measure(sandbox.spec, { withDeleted });
      const parts = await (context.meter.countsInside ? sandbox.activity.excuse(count) : count());
      [this.failures, disk.problem] = [0, undefined];
      this.usedBytesBefore = disk.usedBytes ?? 0;
      if (parts) this.update({ reading: { parts, at: schedule.beganAt } });
      return !!parts;
    } catch (err) {
      context.closing.throwIfAborted();
      const problem = err instanceof Unmeasurable ? err.message : userError(err).message;
      if (err instanceof Unmeasurable) this.failures++;
      if (problem !== disk.problem)
        context.log.warn({ err, sandbox: sandbox.id }, "could not measure a sandbox's disk");
      disk.problem = problem;
      this.hasRun = true;
      context.onChange(sandbox.id);
      return false;
    } finally {
      schedule.noteEnd(Date.now());
    }
  }

  private async hold(): Promise<void> {
    const hold = { breaches: 0 };
    this.update({ hold });
    this.context.onHold(this.sandbox.id, true);
    await this.restrict();
    // What it wrote until then is no breach.
    if (await this.measure(true)) await (this.isOver ? this.keepHeld(hold, true) : this.release());
  }

  private async keepHeld(hold: Hold, isMeasured: boolean): Promise<void> {
    const { sandbox } = this;
    const { usedBytes = 0 } = sandbox.disk;
    await this.restrict();
    if (!isMeasured) return;
    // A count misses files that are moved meanwhile, so one low figure is not believed.
    const lowestBytes = Math.min(hold.lowestBytes ?? Infinity, Math.max(usedBytes, this.usedBytesBefore));
    if (usedBytes <= lowestBytes + HELD_SLACK_BYTES) return this.update({ hold: { ...hold, lowestBytes } });
    const lockMs = FIRST_LOCK_MS * 2 ** hold.breaches;
    const locked = { breaches: hold.breaches + 1, lockedUntil: Date.now() + lockMs };
    this.update({ hold: locked });
    await sandbox.stop(grewWhileHeld(lockMs));
    if (await this.measure(false)) this.update({ hold: { ...locked, lowestBytes: sandbox.disk.usedBytes } });
  }

  private async restrict(): Promise<void> {
    const running = await this.whenStarted();
    if (!running || running === this.restricted) return;
    if (await this.limitWrites(this.sandbox.disk.writeLimit)) this.restricted = running;
    else if (running === this.sandbox.running)
      await this.stop('it is over its disk limit. Files are kept. Start a terminal to delete some.');
  }

  private async release(): Promise<void> {
    const { writeLimit } = this.sandbox.disk;
    await this.lift(writeLimit);
    this.restricted = undefined;
    this.update({ hold: undefined });
    this.context.onHold(this.sandbox.id, false);
    // A program that started meanwhile was still confined.
    await this.lift(writeLimit);
  }

  private async lift(limit: WriteLimit): Promise<void> {
    if (!(await this.whenStarted())) return;
    if ((limit === 'soft' && (await this.limitWrites('none'))) || !this.sandbox.running) return;
    await this.stop('its programs could not write. It has room now, so start it again.');
  }

  private async whenStarted() {
    return this.sandbox.state === 'starting' ? this.sandbox.adopt() : this.sandbox.running;
  }

  private stop(because: string): Promise<void> {
    return this.sandbox.stop(new SandtermError('DISK_FULL', `The sandbox was stopped, because ${because}`));
  }

  private async limitWrites(limit: WriteLimit): Promise<boolean> {
    const { sandbox, context } = this;
    try {
      await context.meter.limitWrites?.(sandbox.spec, limit);
      return true;
    } catch (err) {
      context.closing.throwIfAborted();
      context.log.warn({ err, sandbox: sandbox.id }, "could not change the limits of a sandbox's processes");
      return false;
    }
  }

  private update(change: DiskRecord): void {
    Object.assign(this.sandbox.disk.record, change);
    this.context.onChange(this.sandbox.id);
  }
}

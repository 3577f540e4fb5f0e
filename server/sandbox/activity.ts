// When a sandbox was last in use, and so when it should stop.
import type { SandboxSettings } from '../config/schema.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Usage } from './driver.ts';

/** Of one core. An idle shell, editor or Claude stays well below; a build is far above. */
const BUSY_CPU_SHARE = 0.05;
const MAX_WARNING_MS = 5 * 60_000;
/** Output has come to rest after this long. Output that never rests is reported at the longer interval. */
const QUIET_AFTER_MS = 500;
const MAX_BURST_MS = 5000;

export function inWords(ms: number): string {
  const [unit, size] = ms >= 7_200_000 ? ['hour', 3_600_000] : ms >= 120_000 ? ['minute', 60_000] : ['second', 1000];
  return new Intl.NumberFormat('en', { style: 'unit', unit, unitDisplay: 'long' }).format(Math.ceil(ms / size));
}

export class Activity {
  lastActiveAt = Date.now();
  /** Cores in use between the last two readings. */
  cpuShare = 0;
  memoryBytes = 0;
  /** Its user's request, which keep-awake.ts stores. */
  keptAwake?: { since: number; until: number };
  private lastInputAt = Date.now();
  private lastReading?: { at: number; cpuSeconds: number };
  /** The latest work that the server did in the sandbox for itself. */
  private chore = { from: 0, until: 0 };
  private readonly holds = new Set<{ kind: 'working' | 'waiting' }>();
  private burst?: { since: number; timer: NodeJS.Timeout };

  constructor(
    private readonly settings: () => Pick<SandboxSettings, 'idleTimeout' | 'inputTimeout' | 'keepAwake'>,
    /** Called after each burst of output. */
    private readonly onQuiet: () => void,
  ) {}

  /** How long before the deadline the user is warned. */
  get warningMs(): number {
    return Math.min(this.settings().idleTimeout / 2, MAX_WARNING_MS);
  }

  /** By default, as long as a program that prints now and then would keep it running anyway. */
  get maxAwakeMs(): number {
    return this.settings().keepAwake ?? this.inputTimeout;
  }

  /** While it is kept awake. A limit that was lowered since applies. */
  get awakeUntil(): number | undefined {
    const until = this.keptAwake && Math.min(this.keptAwake.until, this.keptAwake.since + this.maxAwakeMs);
    return until && until > Date.now() ? until : undefined;
  }

  private get inputTimeout(): number {
    const { inputTimeout, idleTimeout } = this.settings();
    return Math.max(inputTimeout, idleTimeout);
  }

  /** The readings so far were of another container. */
  noteStart(): void {
    this.cpuShare = this.memoryBytes = 0;
    this.lastReading = undefined;
    this.noteInput();
  }

  /** Something that a program did. */
  noteOutput(): void {
    const now = Date.now();
    this.lastActiveAt = now;
    this.burst ??= { since: now, timer: setTimeout(() => this.endBurst(), QUIET_AFTER_MS).unref() };
    if (now - this.burst.since < MAX_BURST_MS - QUIET_AFTER_MS) this.burst.timer.refresh();
  }

  /** Something that a person did. */
  noteInput(): void {
    this.lastInputAt = this.lastActiveAt = Date.now();
  }

  noteUsage({ cpuSeconds, memoryBytes }: Usage): void {
    this.memoryBytes = memoryBytes;
    const [before, at] = [this.lastReading, Date.now()];
    this.lastReading = { at, cpuSeconds };
    if (!before || at === before.at) return;
    const choreMs = Math.max(0, Math.min(at, this.chore.until) - Math.max(before.at, this.chore.from));
    this.cpuShare = Math.max(0, ((cpuSeconds - before.cpuSeconds) * 1000 - choreMs) / (at - before.at));
    if (this.cpuShare >= BUSY_CPU_SHARE) this.lastActiveAt = at;
  }

  /** Runs the server's own work in the sandbox. While it lasts, one busy core is no sign of use. */
  async excuse<Result>(work: () => Promise<Result>): Promise<Result> {
    const chore = { from: Date.now(), until: Number.POSITIVE_INFINITY };
    this.chore = chore;
    return work().finally(() => {
      chore.until = Date.now();
    });
  }

  /** Until the function returned is called, `working` holds off both limits, and `waiting` the idle limit alone. */
  hold(kind: 'working' | 'waiting'): () => void {
    const hold = { kind };
    this.holds.add(hold);
    return () => {
      this.applyHolds();
      this.holds.delete(hold);
    };
  }

  /** When the sandbox will stop if nothing more happens, and what its user will be told. */
  deadline(): { at: number; cause: SandtermError } {
    this.applyHolds();
    const [{ idleTimeout }, { inputTimeout }] = [this.settings(), this];
    const [idleAt, inputAt] = [this.lastActiveAt + idleTimeout, this.lastInputAt + inputTimeout];
    const why = idleAt <= inputAt ? `${inWords(idleTimeout)} idle` : `${inWords(inputTimeout)} without input`;
    const cause = new SandtermError('SANDBOX_IDLE', `The sandbox was stopped after ${why}. Files are kept.`);
    return { at: Math.max(Math.min(idleAt, inputAt), this.awakeUntil ?? 0), cause };
  }

  private endBurst(): void {
    this.burst = undefined;
    this.onQuiet();
  }

  private applyHolds(): void {
    for (const { kind } of this.holds) {
      this.lastActiveAt = Date.now();
      if (kind === 'working') this.noteInput();
    }
  }
}

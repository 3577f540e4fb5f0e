// The screens of all running terminals: when they sleep, in what order they wake, and how much memory they may hold.

import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import type { Config } from '../config/schema.ts';
import type { MemoryBudget } from '../memory/budget.ts';
import { isProcessNearlyFull } from '../memory/limit.ts';
import { SandtermError } from '../protocol/errors.ts';
import { KeyedQueues, SharedQueue } from '../queues.ts';
import type { RunScreen } from './run-screen.ts';
import { type Emulator, type EmulatorOptions, EmulatorPool } from './screen/pool.ts';
import type { SavedScreen } from './screen-file.ts';
import type { TerminalStore } from './store.ts';

/** Waking takes some tens of milliseconds of a thread, which is nothing once in this time. */
const SLEEP_AFTER_MS = 30_000;
/** The same while memory is short. A screen that was changed more lately than this is in use. */
const SLEEP_EARLY_AFTER_MS = 1000;
const SWEEP_EVERY_MS = 2000;
/** For a user with no room in the budget, so that their screens wake no faster than others can fall asleep. */
const WAKE_WITHOUT_ROOM_MS = 250;
/** Waking allocates most. It does not wait for ever, since what fills the process may not be garbage. */
const MOST_WAITS_FOR_GARBAGE = 20;
/** A restarted server reads every terminal's file, and they would not all fit in memory. */
const READS = { atOnce: 8, perKey: 4 };
/** Nobody waits for a save, so saves get half of the reads, and viewers and wakes find the rest free. */
const SLEEPING_SAVES = { atOnce: READS.atOnce / 2, perKey: READS.perKey / 2 };
/** Over all users. A screen that is waking or painting its last is not in the budget, and more would be no faster. */
const REBUILDS_AT_ONCE = 8;

const weightOf = (screens: Iterable<RunScreen>) => [...screens].reduce((sum, { weight }) => sum + weight, 0);

export class Screens {
  private readonly pool = new EmulatorPool();
  /** Those that are awake, or have changed in their sleep. */
  private readonly activeByUser = new Map<string, Set<RunScreen>>();
  private readonly rebuilds = new KeyedQueues();
  private readonly allRebuilds = new PQueue({ concurrency: REBUILDS_AT_ONCE });
  private readonly reads = new SharedQueue(READS);
  private readonly sleepingSaves = new SharedQueue(SLEEPING_SAVES);
  private readonly stopWatchingPressure: () => void;
  private sweepTimer?: NodeJS.Timeout;

  constructor(
    private readonly config: Pick<Config, 'limits' | 'terminals'>,
    private readonly store: TerminalStore,
    readonly memory: MemoryBudget,
    readonly log: Logger,
  ) {
    this.stopWatchingPressure = memory.onPressure(() => this.sweep());
  }

  /** A running terminal's checkpoint. */
  load(userId: string, terminalId: string): Promise<SavedScreen | undefined> {
    return this.reads.add(userId, () => this.store.loadScreen(terminalId));
  }

  /** For the save of a sleeping screen, which begins by reading its checkpoint. Resolves with the way to end the turn. */
  turnToSave(userId: string): Promise<() => void> {
    return new Promise((begin) => void this.sleepingSaves.add(userId, () => new Promise<void>(begin)));
  }

  /** Not while memory is short, when it is likely to wake again soon. */
  compress(terminalId: string): void {
    if (!this.memory.isTight) this.store.compressScreen(terminalId);
  }

  openEmulator(options: Omit<EmulatorOptions, 'scrollback'>): Emulator {
    return this.pool.open({ ...options, scrollback: this.config.terminals.scrollback });
  }

  /** One at a time for each user, so that closing a hundred terminals does not need a hundred emulators at once. */
  rebuildInTurn(userId: string, rebuild: () => Promise<void>): Promise<void> {
    return this.rebuilds.add(userId, async () => {
      if (!this.memory.hasRoomToCache(userId)) await sleep(WAKE_WITHOUT_ROOM_MS);
      await this.allRebuilds.add(async () => {
        for (let waits = 0; waits < MOST_WAITS_FOR_GARBAGE && isProcessNearlyFull(); waits++)
          await sleep(WAKE_WITHOUT_ROOM_MS);
        await rebuild();
      });
    });
  }

  noteActive(screen: RunScreen): void {
    this.activeByUser.set(screen.userId, (this.activeByUser.get(screen.userId) ?? new Set<RunScreen>()).add(screen));
    this.sweepTimer ??= setInterval(() => this.sweep(), SWEEP_EVERY_MS).unref();
  }

  noteIdle(screen: RunScreen): void {
    const active = this.activeByUser.get(screen.userId);
    if (active?.delete(screen) && active.size === 0) this.activeByUser.delete(screen.userId);
    if (this.activeByUser.size === 0) this.sweepTimer = void clearInterval(this.sweepTimer);
  }

  /** It sleeps, or is gone. Until its emulator has `finished`, that takes the place of one which would wake. */
  noteLetGo(screen: RunScreen, finished?: Promise<unknown>): void {
    if (finished)
      void this.rebuilds.add(screen.userId, () => this.allRebuilds.add(() => Promise.allSettled([finished])));
    this.noteIdle(screen);
    this.pool.noteFreed();
  }

  /** Ends a terminal only if the screens in use are too much by themselves: the others are about to sleep. */
  keepWithinLimit(userId: string): void {
    const maxBytes = this.config.limits.screenBytesPerUser;
    const inUse = [...(this.activeByUser.get(userId) ?? [])].filter(({ quietMs }) => quietMs < SLEEP_EARLY_AFTER_MS);
    if (weightOf(inUse) <= maxBytes) return;
    const largest = inUse.reduce((a, b) => (b.weight > a.weight ? b : a));
    const limit = `${Math.round(maxBytes / 2 ** 20)} MiB`;
    const problem = `Your terminals' screens and scrollback hold ${limit}, which is the limit. This was the largest.`;
    largest.evict(new SandtermError('LIMIT_REACHED', problem));
  }

  async close(): Promise<void> {
    this.stopWatchingPressure();
    clearInterval(this.sweepTimer);
    await this.pool.close();
  }

  private sweep(): void {
    for (const active of this.activeByUser.values()) {
      const isShort = this.memory.isTight || weightOf(active) > this.config.limits.screenBytesPerUser;
      const afterMs = isShort ? SLEEP_EARLY_AFTER_MS : SLEEP_AFTER_MS;
      for (const screen of active) if (screen.quietMs >= afterMs) void screen.sleep();
    }
  }
}

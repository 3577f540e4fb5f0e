// Every sandbox's disk use: which to measure next, and keeping the figures and holds over a restart.

import { EventEmitter } from 'node:events';
import type { Config } from '../config/schema.ts';
import type { DataFolder } from '../data-folder.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { DiskMeter } from '../sandbox/disk-meter.ts';
import type { DiskState } from '../sandbox/disk-state.ts';
import type { RunningSandbox } from '../sandbox/running.ts';
import type { Sandboxes } from '../sandbox/sandboxes.ts';
import { THE_SERVER } from '../store/audit.ts';
import { tables } from '../store/tables.ts';
import { DiskWatch, type WatchContext } from './watch.ts';

export const DISK_TICK_MS = 500;
/** Measurements at once. As many again may run for sandboxes that may have crossed a line, and for users who ask. */
const MAX_ROUTINE = 2;
/** How old a figure may be for a user who asks, and in an admin's list. */
const FRESH_FOR_USER_MS = 2000;
const FRESH_FOR_ADMIN_MS = 60_000;

function checkEnforceable({ sandbox, templates }: Config, meter?: DiskMeter): void {
  const named = Object.entries(templates).find(([, template]) => template.disk);
  const key = sandbox.disk ? 'sandbox.disk' : named && `templates.${named[0]}.disk`;
  if (!key || meter?.limitWrites) return;
  const advice = meter ? 'On Kubernetes, set sandbox.kubernetes.storageSize instead.' : 'Remove it, or use Docker.';
  throw new SandtermError('INVALID_CONFIG', `${key}: only the docker driver can enforce it. ${advice}`);
}

const mayOutgrow = ({ sandbox, hasRun }: DiskWatch) => hasRun && !!sandbox.disk.limitBytes;

export class Disks {
  readonly changes = new EventEmitter<{
    change: [userId: string];
    held: [userId: string];
    released: [userId: string];
  }>();
  /** Changes with anyone's figures. A count that finds the same leaves it alone, so an admin's page stays quiet. */
  revision = 0;
  private readonly announced = new WeakMap<DiskState, string>();
  private readonly watches = new Map<string, DiskWatch>();
  /** Those that an admin waits for. */
  private readonly wanted = new Set<DiskWatch>();
  private readonly context?: WatchContext;
  private freeBytes: number[] = [];
  private readonly closing = new AbortController();

  constructor(
    private readonly folder: DataFolder,
    private readonly sandboxes: Sandboxes,
  ) {
    const { config, reloader, log } = folder;
    const meter = sandboxes.driver.disk;
    checkEnforceable(config, meter);
    reloader.vet((next) => checkEnforceable(next, meter));
    if (!meter) return;
    this.context = {
      meter,
      log,
      closing: this.closing.signal,
      onChange: (userId) => this.noteChange(userId),
      onHold: (userId, isHeld) => this.noteHold(userId, isHeld),
    };
  }

  /** Takes over the figures and holds of the server before. */
  async load(): Promise<void> {
    const meter = this.context?.meter;
    if (!meter) return;
    for (const { userId, record } of await this.folder.store.lookUp(tables.selectFrom('disks').selectAll())) {
      const { disk } = this.sandboxes.of(userId);
      disk.record = JSON.parse(record);
      if (!meter.limitWrites) disk.record.hold = undefined;
      this.watchOf(userId);
    }
  }

  /** At each start or adoption. It does nothing that takes time, unless the sandbox is held. */
  async prepare(running: RunningSandbox): Promise<void> {
    const watch = this.watchOf(running.id);
    if (!watch) return;
    watch.hasRun = true;
    watch.schedule.noteStart(Date.now());
    // Or what it writes before the next tick would not show in the free space.
    if (watch.sandbox.disk.limitBytes) void this.readFreeSpace();
    await watch.restrictAtStart(running);
  }

  /** Begins the measurements that are due. With no limit and nobody asking, there are none. */
  async tick(): Promise<void> {
    const watches = [...this.watches.values()];
    const limited = new Set(watches.filter(mayOutgrow));
    if (limited.size > 0) await this.readFreeSpace();
    const settled = watches.filter(({ sandbox }) => sandbox.running || sandbox.state === 'stopped');
    const isBlind = !!this.context?.meter.limitWrites && !this.freeBytes[0];
    for (const watch of settled.sort((a, b) => a.schedule.beganAt - b.schedule.beganAt)) {
      const { limitBytes = 0, usedBytes = 0, isHeld } = watch.sandbox.disk;
      const { lastActiveAt } = watch.sandbox.activity;
      const situation = { limitBytes, usedBytes, isHeld, lastActiveAt, isBlind };
      const due = limited.has(watch) ? watch.schedule.due(situation, Date.now()) : undefined;
      const isDue =
        due || this.wanted.has(watch) || (watch.isHeldInVain && !(limitBytes && watch.sandbox.disk.problem));
      if (isDue && this.countBusy() < MAX_ROUTINE * (due === 'urgent' ? 2 : 1))
        void this.check(watch, due === 'urgent');
    }
  }

  /** Resolves once a user's figures are fresh. Starts no sandbox. */
  async refresh(userId: string): Promise<void> {
    const watch = this.watchOf(userId);
    await watch?.checking;
    if (watch && this.isStale(watch, FRESH_FOR_USER_MS)) await this.check(watch);
  }

  /** Has these users' figures brought up to date, a few at a time. */
  refreshSoon(userIds: string[]): void {
    for (const watch of userIds.map((userId) => this.watchOf(userId))) {
      if (watch && !watch.checking && this.isStale(watch, FRESH_FOR_ADMIN_MS)) this.wanted.add(watch);
    }
  }

  /** Runs an upload of this size, if it fits. */
  async withRoom<Result>(userId: string, bytes: number, upload: () => Promise<Result>): Promise<Result> {
    const { disk, settings } = this.sandboxes.of(userId);
    const fits = () => !settings.disk || (disk.usedBytes ?? 0) + bytes <= settings.disk;
    if (!fits()) await this.refresh(userId);
    disk.checkWritable();
    if (!fits())
      throw new SandtermError('DISK_FULL', "This does not fit in the sandbox's disk limit. Delete something first.");
    return upload().catch((error) => {
      // A hold that began meanwhile is the cause, whatever the script said.
      disk.checkWritable();
      throw error;
    });
  }

  /** After its files were deleted. */
  async forget(userId: string): Promise<void> {
    const watch = this.watches.get(userId);
    await watch?.checking;
    watch?.reset();
    this.watches.delete(userId);
  }

  /** What is cut short here changes nothing that is stored. */
  async close(): Promise<void> {
    this.closing.abort();
    await this.context?.meter.close?.();
  }

  private watchOf(userId: string): DiskWatch | undefined {
    if (!this.context) return undefined;
    const watch = this.watches.get(userId) ?? new DiskWatch(this.sandboxes.of(userId), this.context);
    this.watches.set(userId, watch);
    return watch;
  }

  private isStale({ sandbox, schedule, hasRun }: DiskWatch, freshMs: number): boolean {
    return hasRun && sandbox.state !== 'stopping' && schedule.restedMs(Date.now()) > freshMs;
  }

  private countBusy(): number {
    return [...this.watches.values()].filter(({ checking }) => checking).length;
  }

  private async check(watch: DiskWatch, isUrgent = false): Promise<void> {
    this.wanted.delete(watch);
    if (!this.closing.signal.aborted) await watch.check(isUrgent);
  }

  private async readFreeSpace(): Promise<void> {
    const freeBytes = (await this.context?.meter.freeBytes?.().catch(() => undefined)) ?? [];
    const changes = freeBytes.map((bytes, at) => bytes - (this.freeBytes[at] ?? bytes));
    this.freeBytes = freeBytes;
    const [lost, gained] = [-Math.min(0, ...changes), Math.max(0, ...changes)];
    for (const { schedule } of [...this.watches.values()].filter(mayOutgrow)) schedule.noteFreeSpace(lost, gained);
  }

  private noteChange(userId: string): void {
    const { disk } = this.sandboxes.of(userId);
    const { state, usedBytes } = disk.describe();
    if (this.announced.get(disk) !== `${state} ${usedBytes}`) this.revision++;
    this.announced.set(disk, `${state} ${usedBytes}`);
    this.save(userId);
    this.changes.emit('change', userId);
  }

  private noteHold(userId: string, isHeld: boolean): void {
    if (this.closing.signal.aborted) return;
    const { usedBytes, limitBytes } = this.sandboxes.of(userId).disk;
    this.folder.audit.record(THE_SERVER, isHeld ? 'disk.hold' : 'disk.release', { userId, usedBytes, limitBytes });
    this.changes.emit(isHeld ? 'held' : 'released', userId);
  }

  private save(userId: string): void {
    if (this.closing.signal.aborted) return;
    const record = JSON.stringify(this.sandboxes.of(userId).disk.record);
    const unlessForgotten = tables.selectFrom('users').where('id', '=', userId);
    const replace = tables
      .replaceInto('disks')
      .columns(['userId', 'record'])
      .expression(unlessForgotten.select(({ val }) => ['id', val(record).as('record')]));
    void this.folder.store.owe(userId, (db) => db.write(replace), 'disk');
  }
}

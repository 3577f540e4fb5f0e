// What a sandbox uses of the disk, and what it may not do while it is held. server/disk keeps this up to date.
import { SandtermError } from '../protocol/errors.ts';
import type { DiskInfo, DiskUse } from '../protocol/upkeep.ts';
import { inWords } from './activity.ts';
import type { WriteLimit } from './disk-meter.ts';
import type { Program } from './launch.ts';
import { loadScript } from './scripts.ts';

export const NEAR_SHARE = 0.9;
const NO_WRITES = loadScript(import.meta.url, 'no-writes.sh');

export interface Hold {
  /** The least that it has used since its writes were stopped. */
  lowestBytes?: number;
  /** How often it has grown in spite of the hold. */
  breaches: number;
  /** It may not start before this time. */
  lockedUntil?: number;
}

export interface DiskRecord {
  reading?: { parts: DiskUse; at: number };
  hold?: Hold;
}

const totalOf = (parts: DiskUse): number => Object.values(parts).reduce((sum, bytes = 0) => sum + bytes, 0);

export class DiskState {
  record: DiskRecord = {};
  problem?: string;

  constructor(private readonly limit: () => number | undefined) {}

  get limitBytes(): number | undefined {
    return this.limit();
  }

  get usedBytes(): number | undefined {
    return this.record.reading && totalOf(this.record.reading.parts);
  }

  get isHeld(): boolean {
    return !!this.record.hold;
  }

  /** Soft at first, so that a release ends no program. Hard for one that has got round that. */
  get writeLimit(): WriteLimit {
    const { hold } = this.record;
    if (!hold) return 'none';
    return hold.breaches > 0 ? 'hard' : 'soft';
  }

  describe(): DiskInfo {
    const { limitBytes, usedBytes, problem, record } = this;
    const isNear = !!limitBytes && (usedBytes ?? 0) >= limitBytes * NEAR_SHARE;
    const state = this.isHeld ? 'held' : isNear ? 'near' : 'ok';
    return { state, limitBytes, usedBytes, parts: record.reading?.parts, measuredAt: record.reading?.at, problem };
  }

  checkWritable(): void {
    if (this.isHeld) throw overLimit();
  }

  checkStart(): void {
    const waitMs = (this.record.hold?.lockedUntil ?? 0) - Date.now();
    if (waitMs > 0 && this.limitBytes) throw grewWhileHeld(waitMs);
  }

  /** During a hold, a new program cannot write to files either. */
  confine(program: Program): Program {
    if (!this.isHeld) return program;
    const { argv, needs = argv.slice(0, 1) } = program;
    return { ...program, needs, argv: ['/bin/sh', '-c', NO_WRITES, 'sh', this.writeLimit, ...argv] };
  }
}

export const overLimit = () =>
  new SandtermError(
    'DISK_FULL',
    'The sandbox is over its disk limit, so nothing can be written. Delete files in a terminal, and it is released.',
  );

export const grewWhileHeld = (waitMs: number) =>
  new SandtermError(
    'DISK_FULL',
    `The sandbox was stopped, because it kept growing past its disk limit. Files are kept. In ${inWords(waitMs)} you can start it again to delete some.`,
  );

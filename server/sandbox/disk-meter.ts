// What a driver can do about disk use. docs/disk.md says how exact each is.
import type { SandboxSettings } from '../config/schema.ts';
import type { DiskUse } from '../protocol/upkeep.ts';
import type { SandboxSpec } from './driver.ts';

/** The engine works, and what the sandbox holds is the likely cause. */
export class Unmeasurable extends Error {}

/** On the size of files. A program can raise a soft limit, and so can the server. Nobody can raise a hard one. */
export type WriteLimit = 'none' | 'soft' | 'hard';

export interface DiskMeter {
  /** It measures on the sandbox's own share of the processor. */
  readonly countsInside?: boolean;
  limitOf(settings: SandboxSettings): number | undefined;
  /** Undefined if it can be measured only while it runs, and does not. `withDeleted` costs as much again. */
  measure(spec: SandboxSpec, options: { withDeleted: boolean }): Promise<DiskUse | undefined>;
  /** Of each file system that may hold sandboxes' files, the engine's own first. 0 for one that is out of sight. */
  freeBytes?(): Promise<number[]>;
  /**
   * Forbids or allows writing to files for every process in a running sandbox. Rejects if that did not work.
   * A driver that has this measures from outside the sandbox, and only such a driver enforces `sandbox.disk`.
   */
  limitWrites?(spec: SandboxSpec, limit: WriteLimit): Promise<void>;
  /** Ends what is under way. */
  close?(): Promise<void>;
}

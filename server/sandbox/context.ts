// What all of one server's sandboxes share.

import type { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import type { MemoryBudget } from '../memory/budget.ts';
import type { SandtermError } from '../protocol/errors.ts';
import type { Turnstile } from '../queues.ts';
import type { SandboxDriver, SandboxId } from './driver.ts';
import type { Markers } from './process-tree.ts';
import type { RunningSandbox } from './running.ts';
import type { LoopbackService } from './supervisor/ports.ts';

export type SandboxChanges = EventEmitter<{
  /** A user's sandbox has a new state, step or cause. */
  state: [userId: string];
  /** Its programs have ended a burst of output. */
  quiet: [userId: string];
  /** It has gone out of reach. */
  trouble: [userId: string, SandtermError];
  /** The kernel has killed a job in it, for want of memory. */
  'memory-kill': [userId: string];
}>;

export interface SandboxContext {
  changes: SandboxChanges;
  driver: SandboxDriver;
  instanceId: string;
  /** Links to supervisors take turns to open. */
  dials: Turnstile;
  /** Containers take turns to start. */
  starts: Turnstile;
  markers: Markers;
  log: Logger;
  memory: MemoryBudget;
  /** This run of the server leaves earlier runs' programs alone. */
  standsApart: boolean;
  services: LoopbackService[];
  /** Aborted, with the cause, when the server begins to shut down. */
  closing: AbortSignal;
  /** Throws if this sandbox may not start now. */
  admit(id: SandboxId): void;
  /** Variables for this sandbox's programs alone, on top of `sandbox.env`. */
  envFor?(id: SandboxId): Record<string, string>;
  /** The user's own variables, under those of `envFor`. */
  secretsFor?(id: SandboxId): Record<string, string>;
  /** Whether the operator has let this user run any command. */
  hasShell?(id: SandboxId): boolean;
  /** Runs at each start or adoption, before any program does. Never rejects. */
  prepare?(sandbox: RunningSandbox): Promise<void>;
}

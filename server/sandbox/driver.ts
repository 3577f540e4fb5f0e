// The one interface that carries every backend. test/sandbox/conformance.ts holds each driver to it.
import type { Readable, Writable } from 'node:stream';
import type { Mark } from '../../supervisor/protocol.ts';
import type { SandboxSettings } from '../config/schema.ts';
import type { SandboxInfo } from '../protocol/api.ts';
import type { SandtermError } from '../protocol/errors.ts';
import type { Size } from '../protocol/terminal.ts';
import type { DiskMeter } from './disk-meter.ts';
import type { SupervisorDoor } from './supervisor/door.ts';

export type SandboxId = string;
/** Of a container or a Pod. Another one means that all outside the workspace and the home is as the image has it. */
export type ContainerId = string;
export type OnProgress = (message: string) => void;
/** Resolves with whether it had to wait for the turn. */
export type TakeTurn = () => Promise<boolean>;

export interface SandboxSpec {
  id: SandboxId;
  /** This user's own, as they are now: a reload or another template changes them. */
  readonly settings: SandboxSettings;
  /** A folder of the host to use as the workspace, in place of the sandbox's own. */
  hostWorkspace?: string;
}

/** It starts in the workspace, with the image's environment plus `env`. */
export interface Command {
  argv: string[];
  env?: Record<string, string>;
  /** Some of `env` is the user's or the sandbox's to choose, so it must not pass through a process on the host. */
  hasPrivateEnv?: boolean;
  /** Only for a driver with no shell. Elsewhere the wrapper in launch.ts changes folder. */
  cwd?: string;
  /** Its input is empty from the start, and ending it changes nothing. */
  hasNoInput?: boolean;
  /** Its input is never ended, which can save a driver work. */
  hasEndlessInput?: boolean;
}

/** A connection to one process. Both streams have backpressure, and neither emits `error`. */
export interface Channel {
  /**
   * Ending it may cut off `output` and `exited` too: a Windows named pipe cannot be half-closed. A program whose
   * answer matters is told in its input where that ends.
   */
  input: Writable;
  /** Ends after the last byte, however late it is read. */
  output: Readable;
  /** The exit code, 128 + the signal, or null if the connection was lost or closed first. Never rejects. */
  exited: Promise<number | null>;
  /** Lets go of the process, which may well run on: see process-tree.ts. */
  close(): void;
}

export interface Pty extends Channel {
  /** Harmless after the exit. */
  resize(size: Size): void;
}

export interface PipedProcess extends Channel {
  /** Must be read, or it may hold up `output`. */
  errors: Readable;
}

export interface Delivery {
  /** Kept by the supervisor together with the bytes, for a later server to learn how far a writer got. */
  mark?: Mark;
  /** The supervisor has the bytes, and will deliver them whatever becomes of this server. */
  onReceived?(): void;
}

/**
 * What lets a later server carry on with a program. Its output is a log in which each byte, and each resize, has an
 * offset. The supervisor keeps the log from the last offset that was confirmed.
 */
export interface Journal {
  /** To resume it by, and to `forget` it by once its end is stored. */
  readonly id: string;
  /** Of the next byte that `output` will give. */
  readonly offset: number;
  /** Where the log ended when this server attached. */
  readonly backlogEnd: number;
  /** Each writer's last mark, as of when this server attached. */
  readonly marks: ReadonlyMap<string, number>;
  /** Told between the bytes that come before and after. */
  onSize(size: Size): void;
  /** Output was dropped here. Only a terminal's ever is. */
  onGap(): void;
  /** Input. Each 64 KiB arrives whole or not at all. `onSent` says that there is room for more. */
  write(bytes: Uint8Array, delivery: Delivery, onSent: () => void): void;
  /** All before `offset` is stored. */
  confirm(offset: number): void;
}

export interface SandboxStatus {
  id: SandboxId;
  running: boolean;
}

/** A sandbox, beside what a new one would be. */
export interface Review {
  /** It runs with a right that it may no longer have, or with other folders. */
  mustStop: boolean;
  outdated: NonNullable<SandboxInfo['outdated']>;
}

export interface Usage {
  /** Processor time so far. Only the difference between two readings has meaning. */
  cpuSeconds: number;
  memoryBytes: number;
}

/** Failures that a user should understand are SandtermErrors, with a sentence that names the cause. */
export interface SandboxDriver {
  /** False if processes run on the host as the server's user. Such a driver serves the owner alone. */
  readonly isolated: boolean;
  /** False only where there is no POSIX sh, which is a Windows host. */
  readonly hasShell: boolean;
  /** The workspace's path, as processes see it. */
  readonly workspace: string;
  readonly door: SupervisorDoor;
  /** Absent where the files are the user's own machine's. */
  readonly disk?: DiskMeter;

  /**
   * Idempotent. A sandbox that is running is left as it is; a stopped one starts with today's settings.
   * A driver whose starts all load one machine awaits `takeTurn` first, once it has the image.
   */
  start(spec: SandboxSpec, onProgress: OnProgress, takeTurn?: TakeTurn): Promise<ContainerId>;
  /** Takes up one that is running, and never starts one. Undefined if there is none, or it had to be stopped. */
  adopt(spec: SandboxSpec): Promise<ContainerId | undefined>;
  /** Undefined if it has no container. */
  review?(spec: SandboxSpec): Promise<Review | undefined>;
  /** An image's ENTRYPOINT, where the engine tells it. */
  entrypointOf?(image: string): Promise<string[]>;
  openPty(id: SandboxId, command: Command, size: Size): Promise<Pty>;
  spawn(id: SandboxId, command: Command): Promise<PipedProcess>;
  /** Keeps the files. */
  stop(id: SandboxId): Promise<void>;
  /** Where a stop keeps the container: deletes it, so that the next start makes one. Keeps the workspace and the home. */
  discard?(id: SandboxId): Promise<void>;
  /** Deletes the files too, except a host workspace. */
  remove(id: SandboxId): Promise<void>;
  /** What really exists, by label. */
  list(): Promise<SandboxStatus[]>;
  usage(id: SandboxId): Promise<Usage>;
  /**
   * Why a sandbox that should be running is not, in words for its user; undefined if it runs. Never rejects.
   * SANDBOX_UNAVAILABLE means that it may come back with its programs.
   */
  diagnose(id: SandboxId): Promise<SandtermError | undefined>;
  /** Lets go of any standing connection to the engine. Sandboxes run on. */
  close?(): void;
}

// How a driver reaches a sandbox's supervisor, and what every driver starts it with.
import type { Readable, Writable } from 'node:stream';
import type { SandboxId } from '../driver.ts';

/** Any pair of streams will do. Neither emits `error` unheard. */
export interface Transport {
  input: Writable;
  output: Readable;
  /** True where the supervisor itself holds the other end, with no engine between. */
  isDirect?: boolean;
  close(): void;
}

export interface SupervisorDoor {
  /** Starts a supervisor if none runs. Rejects with NoSupervisor if it is sure that none does. */
  open(id: SandboxId, signal: AbortSignal): Promise<Transport>;
  /** Thaws one that was stopped, or kills one that misbehaves. */
  signal(id: SandboxId, name: 'CONT' | 'KILL'): Promise<void>;
}

/** The message is a sentence for the user and the log. */
export class NoSupervisor extends Error {
  constructor(
    message: string,
    /** `retry`: it may start next time. `restart`: a new container would have one. `none`: the operator has to act. */
    readonly remedy: 'retry' | 'restart' | 'none',
  ) {
    super(message);
  }
}

/** Few threads, since each counts as a process, and a small heap. */
export const NODE_FLAGS = ['--v8-pool-size=1', '--max-semi-space-size=1', '--no-opt', '--expose-gc'];
/** Left to itself, glibc raises the size from which it maps memory apart, and then keeps what a flood has used. */
export const NODE_ENV = { UV_THREADPOOL_SIZE: '1', MALLOC_MMAP_THRESHOLD_: String(128 * 1024) };

/**
 * Begins the markers of one supervisor's programs. They are never orphans of a server.
 * A Linux host sees its containers' processes too, so a supervisor there must not take them for its own leftovers.
 */
export const markerPrefix = (instanceId: string, id: SandboxId, isolated = true): string =>
  `${isolated ? 'held' : 'host'}.${instanceId}.${id}.`;

export const transportOf = (socket: Readable & Writable): Transport => ({
  input: socket,
  output: socket.on('error', () => {}),
  isDirect: true,
  close: () => socket.destroy(),
});

/** For `sandbox.supervisor: false`. */
export const CLOSED_DOOR: SupervisorDoor = {
  open: () => Promise.reject(new NoSupervisor('The config turns it off (sandbox.supervisor: false).', 'none')),
  signal: async () => {},
};

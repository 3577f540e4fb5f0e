// The size of /dev/shm. Engines give 64 MiB, which is too little for browsers and PyTorch.
import type { SandboxSettings } from '../config/schema.ts';

export const SHARED_MEMORY = '/dev/shm';
const MIN_BYTES = 256 * 2 ** 20;

/** Its files count as the sandbox's memory and outlast their programs, so they must leave room to delete them. */
export const sharedMemoryBytes = ({ memory }: SandboxSettings): number =>
  Math.round(Math.min(Math.max(memory / 2, MIN_BYTES), memory * 0.85));

// How much memory the server may use, and from that the size of the budget where the config gives none.
import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';

/** What a server needs before it holds anything for anyone: its code, threads and database cache. */
const BASE_BYTES = 192 * 2 ** 20;
/** The other half is for copies on their way, and for garbage that is not yet collected. */
const COUNTED_SHARE = 0.5;
const LEAST_BYTES = 64 * 2 ** 20;
/** With no limit on the container, `constrainedMemory` is 0 or an absurdly large number. */
const AVAILABLE_BYTES = Math.min(process.constrainedMemory() || Infinity, totalmem());
/** The container's limit also covers the kernel's buffers, and the commands that the server runs. */
const NEARLY_FULL_SHARE = 0.7;

/** By what the process really holds, with the garbage that no budget counts. */
export function isProcessNearlyFull(): boolean {
  try {
    return process.memoryUsage.rss() > AVAILABLE_BYTES * NEARLY_FULL_SHARE;
  } catch {
    // It reads a file, and the process is out of descriptors.
    return false;
  }
}

export function defaultMemoryLimit(
  availableBytes = AVAILABLE_BYTES,
  heapLimitBytes = getHeapStatistics().heap_size_limit,
): number {
  // Lines and replies are strings, so all of the budget may land on V8's heap.
  const bytes = Math.min(availableBytes - BASE_BYTES, heapLimitBytes) * COUNTED_SHARE;
  return Math.max(LEAST_BYTES, Math.floor(bytes));
}

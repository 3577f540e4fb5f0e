// The size of the memory budget where the config gives none.
import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';

/** What a server needs before it holds anything for anyone: its code, threads and database cache. */
const BASE_BYTES = 192 * 2 ** 20;
/** The other half is for copies on their way, and for garbage that is not yet collected. */
const COUNTED_SHARE = 0.5;
const LEAST_BYTES = 64 * 2 ** 20;

export function defaultMemoryLimit(
  // With no limit on the container, this is 0 or an absurdly large number.
  availableBytes = Math.min(process.constrainedMemory() || Infinity, totalmem()),
  heapLimitBytes = getHeapStatistics().heap_size_limit,
): number {
  // Lines and replies are strings, so all of the budget may land on V8's heap.
  const bytes = Math.min(availableBytes - BASE_BYTES, heapLimitBytes) * COUNTED_SHARE;
  return Math.max(LEAST_BYTES, Math.floor(bytes));
}

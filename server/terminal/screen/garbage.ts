// When an emulator thread frees the screens that it has dropped. One with little to do would keep them for ever.
// Measuring makes V8 collect within 20 seconds, and in small steps, where `gc()` would stop every terminal for all of it.
import { measureMemory } from 'node:vm';
import { dropSpareLines, takeWastedBytes } from './spare-lines.ts';

/** Screens that are dropped in quick succession would leave gigabytes in 20 seconds. */
const HURRY_AFTER_BYTES = 96 * 2 ** 20;
/** A little longer than from one sweep of quiet screens to the next. */
const KEEP_SPARE_MS = 3000;

let garbageBytes = 0;
let drops = 0;
let spareTimer: NodeJS.Timeout | undefined;

export function noteDropped(): void {
  garbageBytes += takeWastedBytes();
  if (garbageBytes >= HURRY_AFTER_BYTES) {
    garbageBytes = 0;
    void measureMemory({ execution: 'eager' });
  }
  clearTimeout(spareTimer);
  spareTimer = setTimeout(() => {
    dropSpareLines();
    void collectSoon();
  }, KEEP_SPARE_MS);
  void collectSoon();
}

async function collectSoon(): Promise<void> {
  if (++drops > 1) return;
  // What is dropped during one collection may need the next.
  for (let seen = 0; seen < drops; await measureMemory()) seen = drops;
  drops = 0;
}

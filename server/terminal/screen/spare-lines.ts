// Gives the lines of dropped screens to new ones. Each line has a buffer of its own, and where screens sleep and wake
// all the time, making and collecting those buffers would be half of a thread's work.
import type { Terminal } from '@xterm/headless';
import { coreOf, type Line } from '../../xterm-patch/core.ts';

/** Of cells. That is about 25 full screens of 120 columns. */
const MAX_SPARE_BYTES = 72 * 2 ** 20;
/** Narrow lines weigh more than their cells. */
const MAX_SPARE_LINES = 64_000;

const spare: Line[] = [];
let spareBytes = 0;
let isPatched = false;

/** `copyFrom` overwrites all that a line holds. It is how xterm.js itself reuses the scrollback's oldest line. */
export function useSpareLines(terminal: Terminal): void {
  if (isPatched) return;
  isPatched = true;
  const prototype: Line = Object.getPrototypeOf(coreOf(terminal).buffers.normal.lines.get(0));
  const { clone } = prototype;
  prototype.clone = function () {
    const line = spare.pop();
    if (!line) return clone.call(this);
    spareBytes -= line._data.byteLength;
    line.copyFrom(this);
    return line;
  };
}

/** Takes its lines away, so that none can be in two screens. Returns false if some are left as garbage. */
export function giveUpLines(terminal: Terminal): boolean {
  // After a scroll within a region, the array can hold a line twice.
  const lines = new Set(coreOf(terminal).buffers.normal.lines._array.splice(0));
  let areAllKept = true;
  for (const line of lines) if (line && !keep(line)) areAllKept = false;
  return areAllKept;
}

export function dropSpareLines(): void {
  spareBytes = spare.length = 0;
}

function keep(line: Line): boolean {
  const { byteLength, buffer } = line._data;
  // One that was narrowed holds more than it shows, which would count against its next user.
  if (byteLength < buffer.byteLength || spareBytes >= MAX_SPARE_BYTES || spare.length >= MAX_SPARE_LINES) return false;
  line._combined = {};
  line._extendedAttrs = {};
  spare.push(line);
  spareBytes += byteLength;
  return true;
}

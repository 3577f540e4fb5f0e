// Gives the lines of dropped screens to new ones. Each line has a buffer of its own, and where screens sleep and wake
// all the time, making and collecting those buffers would be half of a thread's work.
import type { Terminal } from '@xterm/headless';
import { coreOf, type Line } from '../../xterm-patch/core.ts';
import { bareWeightOf } from './internals.ts';

/** About 25 full screens of 120 columns. */
const MAX_SPARE_BYTES = 96 * 2 ** 20;

const spare: Line[] = [];
let spareBytes = 0;
let wastedBytes = 0;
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
    spareBytes -= bareWeightOf(line);
    if (line._data.length !== this._data.length) wastedBytes += line._data.byteLength;
    line.copyFrom(this);
    return line;
  };
}

/** Takes its lines away, so that none can be in two screens. */
export function giveUpLines(terminal: Terminal): void {
  const { normal, alt } = coreOf(terminal).buffers;
  for (const { lines } of [normal, alt]) {
    // After a narrowing, a timer of xterm.js's still goes through them.
    lines.length = 0;
    // After a scroll within a region, the array can hold a line twice.
    for (const line of new Set(lines._array.splice(0))) if (line) keep(line);
  }
}

/** Since the last call: what became garbage, since there was no room for it or it had the wrong width. */
export function takeWastedBytes(): number {
  const bytes = wastedBytes;
  wastedBytes = 0;
  return bytes;
}

export function dropSpareLines(): void {
  spareBytes = spare.length = 0;
}

function keep(line: Line): void {
  // One that was narrowed holds more than it shows, which would count against its next user.
  if (line._data.byteLength < line._data.buffer.byteLength || spareBytes >= MAX_SPARE_BYTES) {
    wastedBytes += bareWeightOf(line);
    return;
  }
  line._combined = {};
  line._extendedAttrs = {};
  spare.push(line);
  spareBytes += bareWeightOf(line);
}

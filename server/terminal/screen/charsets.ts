// Names xterm.js's character sets, so that a repaint can designate them again.
import { createTerminal } from './create-terminal.ts';
import { type Charset, Internals } from './internals.ts';

const FINALS = 'B0A4CRQKYEZH=';
const SLOTS = '()*+';
const SHIFTS = ['', '\x0e', '\x1bn', '\x1bo'];

/** xterm.js does not export its tables, so select each one and see which it is. */
function probe(): Map<Charset, string> {
  const internals = new Internals(createTerminal({ cols: 2, rows: 1 }, 0));
  const finals = new Map<Charset, string>();
  for (const final of FINALS) {
    Array.from(internals.parse(`\x1b(${final}`));
    finals.set(internals.charsets.active, final);
  }
  internals.terminal.dispose();
  return finals;
}

const finals = probe();

export const designate = (level: number, charset: Charset): string => `\x1b${SLOTS[level]}${finals.get(charset)}`;

/** For a terminal that has ASCII everywhere. */
export function selectCharsets(designated: Charset[], level: number): string {
  return designated.map((charset, slot) => (charset ? designate(slot, charset) : '')).join('') + SHIFTS[level];
}

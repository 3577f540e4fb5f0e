// Turns the last screen of a program that has ended into plain lines, for the next program to start below.
import type { Repaint } from './viewer.ts';

/** Where screen/repaint.ts turns from the normal screen to the alternate one. No cell, title or link can hold an ESC. */
const TO_ALTERNATE_SCREEN = '\x1b[?47h\x1b[H';
/** Ends what the program left on: a cut sequence, the scroll region, and mouse, focus and paste modes. */
const END_MODES = '\x18\x1b[!p\x1b[?9;1000;1002;1003;1004;1006;2004l';

export function asHistory({ size: { rows }, bytes }: Repaint): Buffer {
  const repaint = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const at = repaint.indexOf(TO_ALTERNATE_SCREEN);
  if (at < 0) return Buffer.concat([repaint, Buffer.from(`${END_MODES}\r\n`)]);
  // The alternate screen has no scrollback, so its lines are painted on the normal one, once that has scrolled away.
  const scrollAway = `\x1b7\x1b[r\x1b8\x1b[J${'\n'.repeat(rows)}\x1b[H`;
  return Buffer.concat([
    repaint.subarray(0, at),
    Buffer.from(scrollAway),
    repaint.subarray(at + TO_ALTERNATE_SCREEN.length),
    Buffer.from(`${END_MODES}\x1b[${rows}H\r\n`),
  ]);
}

/** With all of it in the scrollback, where a recording does not look. */
export function outOfSight(screen: Repaint): Repaint {
  return {
    ...screen,
    bytes: Buffer.concat([
      asHistory(screen),
      Buffer.from(`\x1b[${screen.size.rows}H${'\n'.repeat(screen.size.rows)}\x1b[H`),
    ]),
  };
}

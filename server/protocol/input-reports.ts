// Tells typing from what a terminal reports by itself, when its focus changes or the mouse moves over it.

const ESC = 0x1b;
/** One report is far shorter, so a paste is never read through. */
const MAX_REPORTS_BYTES = 1024;
/** What follows ESC: a change of focus, or a mouse event in the SGR or the X10 encoding. */
const REPORT = /^\[(?:[IO]|<(\d+);\d+;\d+[Mm]|M(.)..)$/s;
const X10_OFFSET = 32;
const MOTION_BIT = 32;

function isReport(sequence: string): boolean {
  const [match, sgrButton, x10Button] = REPORT.exec(sequence) ?? [];
  if (sgrButton) return (Number(sgrButton) & MOTION_BIT) !== 0;
  if (x10Button) return ((x10Button.charCodeAt(0) - X10_OFFSET) & MOTION_BIT) !== 0;
  return match !== undefined;
}

/** False for a frame of nothing but focus and mouse-motion reports. Clicks and the wheel count as typing. */
export function isTyping(input: Uint8Array): boolean {
  if (input[0] !== ESC || input.length > MAX_REPORTS_BYTES) return true;
  const [, ...sequences] = String.fromCharCode(...input).split('\x1b');
  return !sequences.every(isReport);
}

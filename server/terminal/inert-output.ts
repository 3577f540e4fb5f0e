// Output that needs no emulator: it only adds text. A repaint with such output after it is still a repaint.
// Erasing and moving back are left out, or a later viewer would be sent what a program had taken off the screen.

/** 0xc2 also begins the C1 controls. */
const TEXT = String.raw`[^\x00-\x1f\xc2]+|\xc2[\xa0-\xbf]|\t|\r*\n`;
const PEN = String.raw`\x1b\[[\d;:]*m|\x1b\(B`;
/** Shells turn bracketed paste on and off at each prompt, and bash does the latter on a new line. */
const PASTE_MODE = String.raw`\x1b\[\?2004(?:h|l\r?)`;
/** Sticky, and not one repeated group, so that no output can make it backtrack. */
const INERT_PARTS = new RegExp(`${TEXT}|${PEN}|${PASTE_MODE}`, 'gy');
/** The last sequence of a repaint, if that is whole, and the text after it. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are terminal sequences
const WHOLE_END = /^\x1b(?:\[[\d;:?]*[@-~]|[(-+][0-~])[^\x1b]*(?<!\xc2)$/;
/** Each save of a sleeping screen copies its whole checkpoint. */
const MAX_REPAINT_BYTES = 1024 * 1024;

/** It must follow a whole sequence, and it ends with one. `output` has a character for each byte. */
export const isInert = (output: string): boolean => output.replace(INERT_PARTS, '') === '';

/** False if more output might finish a sequence that the repaint ends in. It errs towards false. */
export function takesInertOutput(repaint: Uint8Array): boolean {
  if (repaint.length > MAX_REPAINT_BYTES) return false;
  return WHOLE_END.test(Buffer.from(repaint.subarray(repaint.lastIndexOf(0x1b))).toString('latin1'));
}

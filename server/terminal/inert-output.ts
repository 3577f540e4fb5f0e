// Output that needs no emulator: it asks nothing, sets no title, rings no bell and stays on the same screen buffer.
// A repaint with such output after it is still a repaint.

/** 0xc2 also begins the C1 controls. */
const TEXT = String.raw`[^\x07\x1b\xc2]|\xc2[\xa0-\xbf]`;
/** Moving, erasing, scrolling and the pen. Erasing the scrollback is left out, since `asHistory` would change its effect. */
const DRAWING = String.raw`\x1b(?:\[(?:[\d;:]*[@A-HKLMPSTXdfmr]|[012]?J)|[78M]|\([0B])`;
/** What shells and progress bars switch all the time: the cursor, bracketed paste and synchronised output. */
const MODES = String.raw`\x1b\[\?(?:25|2004|2026)[hl]`;
const INERT = new RegExp(`^(?:${TEXT}|${DRAWING}|${MODES})*$`);
/** Of a repaint, for finding where its last sequence begins. */
const END_BYTES = 32 * 1024;

/** It must follow a whole sequence, and it ends with one. `output` has a character for each byte. */
export const isInert = (output: string): boolean => INERT.test(output);

/** False if more output might finish a sequence that the repaint ends in. It errs towards false. */
export function takesInertOutput(repaint: Uint8Array): boolean {
  const start = repaint.lastIndexOf(0x1b);
  return (
    start >= 0 &&
    repaint.length - start <= END_BYTES &&
    isInert(Buffer.from(repaint.subarray(start)).toString('latin1'))
  );
}

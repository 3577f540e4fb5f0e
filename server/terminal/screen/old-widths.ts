// Released clients have Unicode 11's widths, and a repaint must keep its rows and columns in those too.
import { UNICODE_11_CHANGES } from '../../xterm-patch/width-tables.ts';
import { unpackRuns, widthOf } from '../../xterm-patch/widths.ts';

/** No character below this has changed. */
export const FIRST_CHANGED = 0x600;
const changeOf = unpackRuns(UNICODE_11_CHANGES);

/** How far a cell's text moves such a client's cursor, if any of it has another width there. */
export function oldAdvance(text: string): number | undefined {
  let advance = 0;
  let hasChanged = false;
  for (const character of text) {
    const code = character.codePointAt(0) as number;
    const change = changeOf(code);
    hasChanged ||= change > 0;
    // A mark with nothing to join takes a cell.
    advance += (change ? change - 1 : widthOf(code)) || (advance ? 0 : 1);
  }
  return hasChanged ? advance : undefined;
}

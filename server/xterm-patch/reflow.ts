// Bounds the work of narrowing a terminal. xterm.js wraps every line anew, each new row as wide as the old ones, and
// only then drops what the scrollback cannot hold: from 1,000 columns to 2, that is over a million rows.
import type { Core, ScreenBuffer } from './core.ts';

const patchedBufferClasses = new WeakSet<ScreenBuffer>();

export function limitReflow(core: Core): void {
  const prototype: ScreenBuffer = Object.getPrototypeOf(core.buffers.normal);
  if (patchedBufferClasses.has(prototype)) return;
  patchedBufferClasses.add(prototype);
  const { _reflowSmaller: reflow, getBlankLine } = prototype;
  prototype._reflowSmaller = function (cols, rows) {
    emptyAbove(this, firstRowThatMayStay(this, cols, rows));
    const oldCols = this._cols;
    this.getBlankLine = (attributes, isWrapped) => {
      this._cols = cols;
      const line = getBlankLine.call(this, attributes, isWrapped);
      this._cols = oldCols;
      return line;
    };
    reflow.call(this, cols, rows);
    this.getBlankLine = getBlankLine;
  };
}

/** Counts, from the bottom, the fewest rows that wrapping adds, until they alone would fill the buffer. */
function firstRowThatMayStay({ lines, ybase, y: cursorY, _cols }: ScreenBuffer, cols: number, rows: number): number {
  const enough = lines.maxLength + rows;
  let added = 0;
  for (let last = lines.length - 1, first = last; last >= 0; last = --first) {
    while (first > 0 && lines.get(first).isWrapped) first--;
    // xterm.js leaves the cursor's line to the program.
    if (ybase + cursorY >= first && ybase + cursorY <= last) continue;
    let [cells, more] = [0, 0];
    for (let y = last; y >= first; y--) {
      // A wide character that did not fit may have left the last cell empty.
      cells += y === last ? lines.get(y).getTrimmedLength() : _cols - 1;
      more = Math.max(0, Math.floor(cells / cols) - (last - y + 1));
      // Cutting a line changes where its rest wraps, so only one that fills the buffer by itself is cut.
      if (more >= enough) return y;
    }
    added += more;
    if (added >= enough) return first;
  }
  return 0;
}

/** xterm.js passes over empty rows, and drops them as it would have dropped the full ones. */
function emptyAbove(buffer: ScreenBuffer, end: number): void {
  for (let y = 0; y < end; y++) {
    const line = buffer.lines.get(y);
    line.resize(0, buffer.getNullCell());
    line.isWrapped = false;
  }
  if (end > 0) buffer.lines.get(end).isWrapped = false;
}

// Paints one row, from its first column on a blank line, and steps to the next so that it is marked wrapped or not.
import { spellMark } from '../../xterm-patch/marks.ts';
import { HAS_EXTENDED, type Pen, type Row } from './internals.ts';
import { FIRST_CHANGED, oldAdvance } from './old-widths.ts';
import { COLOR_BITS, CSI, DEFAULT_PEN, osc, type PenWriter } from './pen.ts';

const CONTENT_BITS = 0x3fffff;
const COMBINED = 0x200000;
const EMPTY = 1 << 22;
/** Two columns wide in every Unicode version. Splitting one is the only way to give an empty cell a whole pen. */
const WIDE_SPACE = '\u3000';

export const widthAt = (row: Row, x: number): number => (row.cells[3 * x] ?? 0) >> 22;

/** Half of a wide character that has lost its other half cannot be printed, and counts as empty. */
export function hasText(row: Row, x: number, cols: number): boolean {
  return ((row.cells[3 * x] ?? 0) & CONTENT_BITS) !== 0 && x + widthAt(row, x) <= cols;
}

/** The column where the character that covers column `x` begins. */
export const startOfCharacter = (row: Row, x: number): number => (x > 0 && widthAt(row, x - 1) === 2 ? x - 1 : x);

/** Whether erasing can make this cell: erasing leaves a background colour and nothing else. */
const isErased = (pen: Pen): boolean => pen.fg === 0 && (pen.bg & ~COLOR_BITS) === 0;
const column = (x: number): string => `${CSI}${x + 1}G`;

/** Starts and ends with the default pen. `next` is the row below, if there is one. */
export function paintRow(row: Row, next: Row | undefined, cols: number, pens: PenWriter): string {
  const last = cols - 1;
  const endsInText = hasText(row, startOfCharacter(row, last), cols);
  let out = row.marks?.map((mark) => `${column(mark.x)}${osc(spellMark(mark, cols))}\r`).join('') ?? '';
  // Empty cells with a pen need a neighbour as scratch space. At the right edge, that has to be the left one.
  let end = cols;
  for (; end > 1 && !hasText(row, startOfCharacter(row, end - 1), cols) && !isErased(row.penAt(end - 1)); end--) {
    const left = column(end - 2);
    out += `${pens.select(row.penAt(end - 1))}${left}${WIDE_SPACE}${left} ${pens.select(DEFAULT_PEN)}${left}${CSI}X\r`;
  }
  out += paintCells(row, end, next?.isWrapped || row.hasCursor ? 0 : spareColumns(row, cols), pens);
  if (next?.isWrapped && !endsInText) {
    // A wide character that does not fit wraps, and leaves the last cell empty.
    out += `${column(last)}${pens.select(row.penAt(last))}${WIDE_SPACE}`;
    return `${out}${pens.select(DEFAULT_PEN)}\r${CSI}${cols}X`;
  }
  out += pens.select(DEFAULT_PEN);
  if (!next) return out;
  if (!next.isWrapped) return `${out}\r\n`;
  // A client with old widths may be one column short of the edge.
  const isShort = oldAdvance(row.textAt(startOfCharacter(row, last))) !== undefined;
  return out + (isShort ? `  \r${CSI}2X` : ` \r${CSI}X`);
}

function spareColumns({ cells }: Row, cols: number): number {
  let end = cols;
  while (end > 0 && cells[3 * end - 3] === EMPTY) end--;
  return cols - end;
}

/** Marks the top row of an empty screen as wrapped, by wrapping onto the second and scrolling the first away. */
export function wrapFirstRow(cols: number, rows: number): string {
  return `${column(cols - 1)}  ${CSI}${rows > 1 ? 'S' : '3J'}${CSI}H${CSI}X`;
}

/** `spare` is how far a client with old widths can run ahead without reaching the edge. */
function paintCells(row: Row, cols: number, spare: number, pens: PenWriter): string {
  const { cells } = row;
  let out = '';
  let cursor = 0;
  let room = spare;
  // The words of the text just printed: comparing them spares building a pen for each cell.
  let penFg = -1;
  let penBg = -1;
  for (let x = 0; x < cols; ) {
    const content = cells[3 * x] ?? 0;
    const fg = cells[3 * x + 1] ?? 0;
    const bg = cells[3 * x + 2] ?? 0;
    const width = content >> 22;
    if (content & CONTENT_BITS && x + width <= cols) {
      // Moving also keeps a mark that has a cell of its own from joining the character before it.
      if (cursor !== x || width === 0) out += column(x);
      if (fg !== penFg || bg !== penBg || bg & HAS_EXTENDED) out += pens.select(row.penAt(x));
      const text = content & COMBINED ? row.textAt(x) : String.fromCodePoint(content & CONTENT_BITS);
      const advance = (content & CONTENT_BITS) < FIRST_CHANGED ? undefined : oldAdvance(text);
      penFg = fg;
      penBg = bg;
      if (advance === undefined) {
        out += text;
        cursor = x + (width || 1);
      } else {
        // What takes more columns there may push the text along while the row has room, but must never wrap.
        const excess = advance - (width || 1);
        const pushes = excess > 0 && excess <= room;
        if (pushes) room -= excess;
        out += excess > 0 && !pushes ? `${CSI}?7l${text}${CSI}?7h` : text;
        cursor = pushes ? x + (width || 1) : -1;
      }
      x += width || 1;
    } else if (fg === 0 && bg === 0) {
      x++;
    } else {
      const run = paintEmpty(row, x, cols, pens);
      out += run.out;
      x = run.end;
      cursor = penFg = -1;
    }
  }
  return out;
}

function paintEmpty(row: Row, x: number, cols: number, pens: PenWriter): { out: string; end: number } {
  const pen = row.penAt(x);
  let end = x + 1;
  if (isErased(pen)) {
    const { cells } = row;
    while (end < cols && !hasText(row, end, cols) && cells[3 * end + 1] === 0 && cells[3 * end + 2] === pen.bg) end++;
    return { out: `${column(x)}${pens.select(pen)}${CSI}${end - x}X`, end };
  }
  if (end === cols) return { out: '', end };
  const split = `${column(x)}${pens.select(pen)}${WIDE_SPACE}${column(end)} `;
  return { out: `${split}${pens.select(DEFAULT_PEN)}${column(end)}${CSI}X`, end };
}

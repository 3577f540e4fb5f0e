// How many cells each character takes. The server's emulator and every browser use this one table.
import { UNICODE_VERSION, WIDTHS } from './width-tables.ts';

type Width = 0 | 1 | 2;

interface WidthProvider {
  version: string;
  wcwidth(codePoint: number): Width;
  charProperties(codePoint: number, preceding: number): number;
}

/** Planes 0 and 1, which hold nearly all text and all emoji, are looked up directly. */
const DIRECT_CODE_POINTS = 0x20000;

/** Each word is a run of code points, in base 36: four times its length, plus its value. */
export function unpackRuns(table: string): (codePoint: number) => number {
  const direct = new Uint8Array(DIRECT_CODE_POINTS);
  const beyond: { end: number; value: number }[] = [];
  let end = 0;
  for (const word of table.trim().split(/\s/)) {
    const run = Number.parseInt(word, 36);
    direct.fill(run & 3, end, end + (run >> 2));
    end += run >> 2;
    if (end > DIRECT_CODE_POINTS) beyond.push({ end, value: run & 3 });
  }
  const search = (code: number) => beyond.find((run) => code < run.end)?.value ?? 0;
  return (code) => (code < DIRECT_CODE_POINTS ? (direct[code] as number) : search(code));
}

export const widthOf = unpackRuns(WIDTHS) as (codePoint: number) => Width;

/** Call it before the first write. It needs `allowProposedApi`. */
export function setWidths({
  unicode,
}: {
  unicode: { register(it: WidthProvider): void; activeVersion: string };
}): void {
  unicode.register({
    version: UNICODE_VERSION,
    wcwidth: widthOf,
    // xterm.js packs a cell's width above one bit, which says that the character joins the cell before it.
    charProperties(codePoint, preceding) {
      const width = widthOf(codePoint);
      return width === 0 && preceding > 1 ? preceding | 1 : width << 1;
    },
  });
  unicode.activeVersion = UNICODE_VERSION;
}

// Turns xterm.js's packed attributes back into the sequences that select them.
import type { Link } from '../../xterm-patch/core.ts';
import { HAS_EXTENDED, type Pen } from './internals.ts';

export const CSI = '\x1b[';
export const osc = (text: string): string => `\x1b]${text}\x1b\\`;

export const DEFAULT_PEN: Pen = { fg: 0, bg: 0, underline: 0, link: 0 };
/** The colour in a packed word: two bits of mode, then an index or 24 bits of RGB. */
export const COLOR_BITS = 0x3ffffff;
const UNDERLINED = 0x10000000;
const PROTECTED = 0x20000000;
const FG_FLAGS = [
  [0x8000000, 1],
  [0x20000000, 5],
  [0x4000000, 7],
  [0x40000000, 8],
  [0x80000000, 9],
] as const;
const BG_FLAGS = [
  [0x8000000, 2],
  [0x4000000, 3],
  [0x40000000, 53],
] as const;

/** Stands in for a link whose target is forgotten: underlined like any other, and no browser opens it. */
const FORGOTTEN_LINK: Link = { uri: 'about:blank' };

/** xterm.js saves the flags of a pen with the cursor, but not its kind of underline or its link. */
export function savedPen({ fg, bg }: { fg: number; bg: number }): Pen {
  return { fg, bg, underline: 0, link: bg & HAS_EXTENDED && !(fg & UNDERLINED) ? -1 : 0 };
}

export function isDrawnWith(cell: Pen, pen: Pen): boolean {
  if (cell.fg !== pen.fg >>> 0 || cell.bg !== pen.bg) return false;
  return !(cell.bg & HAS_EXTENDED) || (cell.underline === pen.underline && cell.link === pen.link);
}

/** Follows the pen of the terminal being painted, and emits only what changes. */
export class PenWriter {
  #pen = DEFAULT_PEN;
  #linkCharsLeft: number;
  readonly #findLink: (id: number) => Link | undefined;

  constructor(findLink: (id: number) => Link | undefined, linkChars: number) {
    this.#findLink = findLink;
    this.#linkCharsLeft = linkChars;
  }

  select(pen: Pen): string {
    const old = this.#pen;
    this.#pen = pen;
    let out = pen.link === old.link ? '' : this.#link(pen.link);
    if (pen.fg === old.fg && pen.bg === old.bg && pen.underline === old.underline) return out;
    // SGR 0 also clears protection.
    out += `${CSI}0${graphicRendition(pen)}m`;
    return pen.bg & PROTECTED ? `${out}${CSI}1"q` : out;
  }

  #link(id: number): string {
    if (!id) return osc('8;;');
    const link = (this.#linkCharsLeft > 0 && this.#findLink(id)) || FORGOTTEN_LINK;
    const text = `8;${link.id ? `id=${link.id}` : ''};${link.uri}`;
    this.#linkCharsLeft -= text.length;
    return osc(text);
  }
}

function graphicRendition({ fg, bg, underline }: Pen): string {
  let out = '';
  for (const [flag, code] of FG_FLAGS) if (fg & flag) out += `;${code}`;
  for (const [flag, code] of BG_FLAGS) if (bg & flag) out += `;${code}`;
  if (fg & UNDERLINED) {
    const style = (underline >> 26) & 7;
    out += style > 1 ? `;4:${style}` : ';4';
  }
  return out + color(fg, 30) + color(bg, 40) + color(underline, 50);
}

function color(word: number, base: number): string {
  const low = word & 255;
  switch ((word >> 24) & 3) {
    case 1:
      return `;${low < 8 ? base + low : base + 52 + low}`;
    case 2:
      return `;${base + 8};5;${low}`;
    case 3:
      return `;${base + 8};2;${(word >> 16) & 255};${(word >> 8) & 255};${low}`;
    default:
      return '';
  }
}

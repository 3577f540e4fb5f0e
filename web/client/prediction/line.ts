// The cursor's row as plain data, and what a line editor would make of it after one key.

/** A wide character is followed by a cell of no width and no text. `style` means something only to the overlay. */
export interface Cell<Style> {
  text: string;
  width: number;
  style: Style;
  isGuess?: boolean;
}

export interface Line<Style> {
  cells: Cell<Style>[];
  x: number;
  y: number;
  /** No editor is known to read it, so an echo may be the kernel's, of what is typed ahead of a prompt. */
  isPlain: boolean;
}

/** `other` is any key that may change what the program does with the next ones, such as Enter or Esc. */
export type Key = { kind: 'text'; text: string; width: number } | { kind: 'erase' | 'left' | 'right' | 'other' };

/** More than an input method commits at once is a paste. */
const MAX_CHARS_AT_ONCE = 32;
/** Programs wrap in different ways, and Claude Code this far from the edge. */
const MARGIN = 2;
/** Text beyond this many blanks, such as a prompt on the right, does not move with the line. */
const GAP = 4;
const BORDER = /[│┃║]/;
const ARROWS: Record<string, Key> = { D: { kind: 'left' }, C: { kind: 'right' } };
export const OTHER: Key = { kind: 'other' };

export function keysIn(data: string, widthOf: (codePoint: number) => number): Key[] {
  if (data.includes('\x1b')) return [ARROWS[data.replace(/^.[[O]/, '')] ?? OTHER];
  if (data.length > MAX_CHARS_AT_ONCE) return [OTHER, OTHER];
  return [...data].map((text) => {
    if (text === '\x7f') return { kind: 'erase' };
    const width = /\p{C}/u.test(text) ? 0 : widthOf(text.codePointAt(0) ?? 0);
    return width > 0 ? { kind: 'text', text, width } : OTHER;
  });
}

export const textOf = (cells: Cell<unknown>[]): string => cells.map(({ text }) => text).join('');
export const textBefore = ({ cells, x }: Line<unknown>, end = x): string => textOf(cells.slice(0, end));

/** What follows the cursor does not count, since programs put hints there. Output may move a line with text up or down. */
export function isSamePlace(a: Line<unknown>, b: Line<unknown>): boolean {
  if (a.x !== b.x) return false;
  const text = textBefore(a);
  return text === textBefore(b) && (a.y === b.y || text.trim() !== '');
}

/** Undefined where there is no telling. With `shifts`, the text after the cursor makes room and closes up. */
export function afterKey<Style>(line: Line<Style>, key: Key, shifts: boolean, pen?: Style): Line<Style> | undefined {
  const { cells, x } = line;
  const here = cells[x];
  if (!here || key.kind === 'other') return undefined;
  const border = cells.findIndex(({ text }, at) => at >= x && BORDER.test(text));
  const edge = border < 0 ? cells.length : border;
  let end = x;
  for (let blanks = 0; end < edge && blanks < GAP; end++) blanks = cells[end]?.text === ' ' ? blanks + 1 : 0;
  const tail = cells.slice(x, end);
  const blank = { text: ' ', width: 1, style: (tail.at(-1) ?? here).style };
  const replace = (from: number, next: Cell<Style>[]) => {
    const fitted = [...next, blank, blank].slice(0, end - from);
    const whole = fitted.map((cell, at) => {
      const isHalf = cell.width === 2 ? fitted[at + 1]?.width !== 0 : cell.width === 0 && fitted[at - 1]?.width !== 2;
      return isHalf ? blank : cell;
    });
    return [...cells.slice(0, from), ...whole, ...cells.slice(end)];
  };

  if (key.kind === 'text') {
    const { text, width } = key;
    if (x + width > edge - MARGIN) return undefined;
    const typed = { text, width, style: pen ?? here.style, isGuess: true };
    const added = width === 2 ? [typed, { ...typed, text: '', width: 0 }] : [typed];
    return { ...line, x: x + width, cells: replace(x, [...added, ...tail.slice(shifts ? 0 : width)]) };
  }
  if (key.kind === 'right')
    return textOf(tail).trim() && x + here.width < edge ? { ...line, x: x + here.width } : undefined;
  const back = x - (cells[x - 1]?.width === 0 ? 2 : 1);
  if (back < 0) return undefined;
  if (key.kind === 'left') return { ...line, x: back };
  return { ...line, x: back, cells: replace(back, shifts ? tail : [...Array(x - back).fill(blank), ...tail]) };
}

// Writes a terminal's cells, cursors and modes as the bytes that bring any other xterm.js to the same state.
import { designate, selectCharsets } from './charsets.ts';
import type { Internals, ScreenBuffer } from './internals.ts';
import type { Extent } from './messages.ts';
import { hasText, paintRow, startOfCharacter, widthAt, wrapFirstRow } from './paint-row.ts';
import { partialSequence } from './partial-sequence.ts';
import { CSI, DEFAULT_PEN, isDrawnWith, PenWriter, savedPen } from './pen.ts';

/** Older lines are left out beyond this. 2,000 lines of ordinary coloured output take a twentieth of it. */
const MAX_SCROLLBACK_BYTES = 8 * 1024 * 1024;
/** Per buffer. A target is spelt out wherever the link resumes, so a few long ones could otherwise fill gigabytes. */
const MAX_LINK_CHARS = 1024 * 1024;
const TAB_WIDTH = 8;
const MOUSE_PROTOCOLS = { none: 0, x10: 9, vt200: 1000, drag: 1002, any: 1003 };
const MOUSE_ENCODINGS: Record<string, number> = { SGR: 1006, SGR_PIXELS: 1016 };
const BLINKING_CURSORS: Record<string, number> = { block: 1, underline: 3, bar: 5 };

const moveTo = (x: number, y: number): string => `${CSI}${y + 1};${x + 1}H`;
const pensOf = (source: Internals) => new PenWriter((id) => source.link(id), MAX_LINK_CHARS);

/** Yields after each row. `settings` is whatever else the caller keeps, such as the title and colours. */
export function* repaint(source: Internals, extent: Extent, settings: string): Generator<void, Uint8Array> {
  const { normal, alt, active } = source.buffers;
  // Synchronised output keeps a browser from drawing the blank screen. New line mode survives ESC c.
  const parts: (string | Uint8Array)[] = [`\x1bc${CSI}?2026h${CSI}20l`];
  if (active === normal && hasSavedCursor(alt)) {
    parts.push(`${CSI}?47h${moveTo(0, alt.savedY)}${saveCursor(alt, pensOf(source))}${CSI}?47l${CSI}H`);
  }
  parts.push(yield* paintBuffer(source, normal, extent));
  if (active === alt) {
    // The cursor of the hidden buffer decides which of its lines a resize keeps.
    parts.push(`${moveTo(normal.x, normal.y)}${CSI}?47h${CSI}H`, yield* paintBuffer(source, alt, 'screen'));
  }
  parts.push(settings + modes(source) + placeCursor(source) + partialSequence(source.parser), source.partialCharacter);
  return Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)));
}

function* paintBuffer(source: Internals, buffer: ScreenBuffer, extent: Extent): Generator<void, Uint8Array> {
  const { cols, rows } = source.terminal;
  const pens = pensOf(source);
  const last = buffer.ybase + rows - 1;
  const top = extent === 'all' ? 0 : buffer.ybase;
  const painted: Uint8Array[] = [];
  let scrollbackBytes = 0;
  let first = last + 1;
  // Bottom up, so that what a limit cuts off is the oldest.
  while (first > top && scrollbackBytes < MAX_SCROLLBACK_BYTES) {
    const next = first > last ? undefined : source.row(buffer, first);
    const bytes = Buffer.from(paintRow(source.row(buffer, --first), next, cols, pens));
    if (first < buffer.ybase) scrollbackBytes += bytes.length;
    painted.push(bytes);
    yield;
  }
  painted.reverse();
  // xterm.js saves a line of the buffer, not of the screen, so save while passing that line.
  const savedLine = Math.max(first, Math.min(buffer.savedY, last));
  painted.splice(savedLine - first, 0, Buffer.from(saveCursor(buffer, pens)));
  if (source.row(buffer, first).isWrapped) painted.unshift(Buffer.from(wrapFirstRow(cols, rows)));
  painted.push(Buffer.from(`${tabStops(buffer, cols)}${CSI}${buffer.scrollTop + 1};${buffer.scrollBottom + 1}r`));
  return Buffer.concat(painted);
}

function hasSavedCursor({ savedX, savedY, savedCurAttrData, savedCharset }: ScreenBuffer): boolean {
  return Boolean(savedX || savedY || savedCurAttrData.fg || savedCurAttrData.bg || savedCharset);
}

function saveCursor(buffer: ScreenBuffer, pens: PenWriter): string {
  const pen = pens.select(savedPen(buffer.savedCurAttrData));
  const save = `${CSI}${buffer.savedX + 1}G${pen}${designate(0, buffer.savedCharset)}\x1b7`;
  return `${save}${designate(0, undefined)}${pens.select(DEFAULT_PEN)}\r`;
}

function tabStops({ tabs }: ScreenBuffer, cols: number): string {
  let out = '';
  for (let x = 0; x < cols; x++) {
    if (Boolean(tabs[x]) !== (x % TAB_WIDTH === 0)) out += `${CSI}${x + 1}G${tabs[x] ? '\x1bH' : `${CSI}g`}`;
  }
  return out;
}

/** All but the modes that change how text is printed. */
function modes({ terminal, cursor, mouseEncoding }: Internals): string {
  const { modes } = terminal;
  const enabled = [
    modes.applicationCursorKeysMode && 1,
    modes.originMode && 6,
    modes.reverseWraparoundMode && 45,
    modes.applicationKeypadMode && 66,
    modes.sendFocusMode && 1004,
    modes.bracketedPasteMode && 2004,
    MOUSE_PROTOCOLS[modes.mouseTrackingMode],
    MOUSE_ENCODINGS[mouseEncoding],
  ].filter(Boolean);
  const shape = cursor.style && BLINKING_CURSORS[cursor.style];
  return [
    ...enabled.map((mode) => `${CSI}?${mode}h`),
    // ESC c does not show a hidden cursor.
    `${CSI}?25${cursor.hidden ? 'l' : 'h'}`,
    shape ? `${CSI}${cursor.blink ? shape : shape + 1} q` : '',
    terminal.options.convertEol ? `${CSI}20h` : '',
    modes.synchronizedOutputMode ? '' : `${CSI}?2026l`,
  ].join('');
}

/**
 * Two states can be reached only by printing: a cursor past the last column, waiting to wrap, and a character that a
 * combining mark or REP would continue. For those, the character before the cursor is printed once more.
 */
function placeCursor(source: Internals): string {
  const { cols, modes } = source.terminal;
  const buffer = source.buffers.active;
  const pens = pensOf(source);
  const row = source.row(buffer, buffer.ybase + buffer.y);
  const x = startOfCharacter(row, Math.max(Math.min(buffer.x, cols) - 1, 0));
  const move = (column: number) => moveTo(column, Math.max(0, buffer.y - (modes.originMode ? buffer.scrollTop : 0)));
  const printModes = `${modes.insertMode ? `${CSI}4h` : ''}${modes.wraparoundMode ? '' : `${CSI}?7l`}`;
  const { early, late } = charsets(source);

  const width = widthAt(row, x);
  const isJustPrinted = hasText(row, x, cols) && x + width === buffer.x && isDrawnWith(row.penAt(x), source.pen);
  if (isJustPrinted && width > 0 && width === source.openCharacterWidth) {
    // In insert mode, deleting the character first makes room for it.
    const room = modes.insertMode ? `${CSI}${width}P` : '';
    const pen = pens.select(source.pen);
    return `${early}${late}${move(x)}${room}${printModes}${pen}${row.textAt(x)}`;
  }
  let out = early;
  if (buffer.x < cols) {
    out += move(buffer.x);
  } else {
    out += move(x) + pens.select(row.penAt(x)) + (hasText(row, x, cols) ? row.textAt(x) : ' ');
    // Erasing the row is the one way to empty the last cell again without moving.
    if (isBlank(row.cells, cols)) out += `${CSI}1K`;
    // A mark with nothing to join moves the cursor one further still.
    if (buffer.x > cols) out += '\0\u0301';
  }
  // Any control character ends the text, so that nothing joins it.
  return `${out}\0${late}${printModes}${pens.select(source.pen)}`;
}

function isBlank(cells: Uint32Array, cols: number): boolean {
  const empty = [1 << 22, 0, cells[2]];
  return cells.subarray(0, 3 * cols).every((word, index) => word === empty[index % 3]);
}

/** Restoring the cursor can put a set in use that is designated nowhere. Doing so again moves, so it comes early. */
function charsets(source: Internals): { early: string; late: string } {
  const { active, level, designated } = source.charsets;
  const selection = selectCharsets(designated, level);
  if (active === designated[level]) return { early: '', late: selection };
  if (active !== source.buffers.active.savedCharset) return { early: '', late: selection + designate(level, active) };
  return { early: `${selection}\x1b8${CSI}0m`, late: '' };
}

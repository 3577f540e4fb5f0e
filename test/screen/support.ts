// Drives emulators synchronously, and reads all of a terminal's state for comparison.
import { createTerminal } from '../../server/terminal/screen/create-terminal.ts';
import { Internals } from '../../server/terminal/screen/internals.ts';
import { Screen } from '../../server/terminal/screen/screen.ts';

export function finish(steps) {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

export function openScreen(size = { cols: 80, rows: 24 }, scrollback = 100) {
  const replies = [];
  const screen = new Screen({ size, scrollback, onReply: (text) => replies.push(text), onTitle() {} });
  return {
    screen,
    replies,
    write: (data) => finish(screen.write(Buffer.from(data))),
    repaint: (extent = 'all') => finish(screen.repaint(extent)),
  };
}

/** A guarded xterm.js that parses every byte, as a browser's does. */
export function openViewer(size = { cols: 80, rows: 24 }, scrollback = 100) {
  const internals = new Internals(createTerminal(size, scrollback));
  const viewer = { internals, terminal: internals.terminal, title: '', write: (data) => finish(internals.parse(data)) };
  viewer.terminal.onTitleChange((title) => {
    viewer.title = title;
  });
  return viewer;
}

const FLAGS = 'Bold Dim Italic Blink Inverse Invisible Strikethrough Overline Protected Underline'.split(' ');

/** Reads through xterm.js's own accessors, not through the code under test. */
function describeAttributes(cell, internals) {
  if (cell.isAttributeDefault()) return '';
  const link = cell.hasExtendedAttrs() && cell.extended.urlId;
  return `<${[
    ...FLAGS.filter((flag) => cell[`is${flag}`]()),
    `${cell.getFgColorMode() >> 24}:${cell.getFgColor()}`,
    `${cell.getBgColorMode() >> 24}:${cell.getBgColor()}`,
    cell.isUnderline() ? `${cell.getUnderlineStyle()}:${cell.getUnderlineColor()}` : '',
    link ? JSON.stringify(internals.link(link)) : '',
  ]}>`;
}

function describeLine(line, cols, internals) {
  let text = line.isWrapped ? '↪' : '';
  let previous = '';
  for (let x = 0; x < cols; x++) {
    const cell = line.getCell(x);
    const attributes = describeAttributes(cell, internals);
    if (attributes !== previous) text += attributes || '<>';
    previous = attributes;
    text += `${cell.getChars() || '·'}${cell.getWidth() === 1 ? '' : `{${cell.getWidth()}}`}|`;
  }
  return text;
}

export function stateOf({ internals, title }, extent = 'all') {
  const { terminal, buffers } = internals;
  const describeBuffer = (view, raw) => {
    const lines = [];
    for (let y = extent === 'all' ? 0 : view.baseY; y < view.length; y++) {
      lines.push(describeLine(view.getLine(y), terminal.cols, internals));
    }
    return {
      lines,
      region: [raw.scrollTop, raw.scrollBottom],
      tabs: Array.from({ length: terminal.cols }, (_, x) => (raw.tabs[x] ? 'T' : '-')).join(''),
      saved: [
        Math.min(raw.savedX, terminal.cols - 1),
        Math.max(0, Math.min(raw.savedY - raw.ybase, terminal.rows - 1)),
        describeAttributes(raw.savedCurAttrData, internals),
        raw.savedCharset,
      ],
    };
  };
  const { active, level, designated } = internals.charsets;
  return {
    active: terminal.buffer.active.type,
    normal: describeBuffer(terminal.buffer.normal, buffers.normal),
    alternate: describeBuffer(terminal.buffer.alternate, buffers.alt),
    cursor: { x: buffers.active.x, y: buffers.active.y, ...internals.cursor, blinks: terminal.options.cursorBlink },
    modes: { ...terminal.modes, newLine: terminal.options.convertEol, mouse: internals.mouseEncoding },
    pen: describeAttributes(terminal._core._inputHandler.getAttrData(), internals),
    charsets: [active, level, ...[0, 1, 2, 3].map((slot) => designated[slot])],
    parser: internals.parser.state,
    title,
  };
}

export const textOf = ({ terminal }) =>
  Array.from({ length: terminal.buffer.active.length }, (_, y) =>
    terminal.buffer.active.getLine(y).translateToString(true),
  );

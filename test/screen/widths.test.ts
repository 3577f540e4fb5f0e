// Character widths: against a real glibc's, and for a client that still has Unicode 11's.
import { readFileSync } from 'node:fs';
import unicode11 from '@xterm/addon-unicode11';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runs } from './streams.ts';
import { openScreen, openViewer, textOf } from './support.ts';

test('every character moves the cursor as far as the recorded wcwidth of glibc says', () => {
  const recorded = readFileSync(new URL('../fixtures/wcwidth/glibc.txt', import.meta.url), 'utf8');
  const starts = [...recorded.matchAll(/(\w+):(-?\d)/g)].map(([, hex, width]) => [Number.parseInt(hex, 16), +width]);
  const expected = [];
  for (const [at, [first, width]] of starts.entries()) {
    if (width < 0) continue;
    for (let code = first; code < starts[at + 1][0]; code++) expected.push([code, width]);
  }
  expect(expected.length).toBeGreaterThan(297_000);

  const { terminal, write } = openViewer();
  const advances = [];
  terminal.onBell(() => advances.push(terminal.buffer.active.cursorX - 1));
  write(Buffer.from(expected.map(([code]) => `\ra${String.fromCodePoint(code)}\x07`).join('')));
  expect(expected.filter(([, width], at) => advances[at] !== width).map(([code]) => code.toString(16))).toEqual([]);
});

function openOldViewer(size) {
  const viewer = openViewer(size);
  viewer.terminal.loadAddon(new unicode11.Unicode11Addon());
  viewer.terminal.unicode.activeVersion = '11';
  return viewer;
}

const layoutOf = ({ terminal: { buffer } }) => ({
  wraps: Array.from({ length: buffer.active.length }, (_, y) => buffer.active.getLine(y).isWrapped),
  cursor: [buffer.active.cursorX, buffer.active.cursorY],
});

/** Since Unicode 11: wider, wider, a new mark that joins the letter, narrower, and no longer a mark. */
const CHANGED = ['🥲', '☰', 'e\u1ac1', '\u{1f93b}', '\u0600'];
const outputOf = (...pieces) =>
  fc
    .array(fc.constantFrom('a', 'word ', '世', '\r\n', ...pieces), { maxLength: 30, size: 'max' })
    .map((it) => `${it.join('')}$`);
const size = fc.record({ cols: fc.integer({ min: 4, max: 12 }), rows: fc.integer({ min: 2, max: 6 }) });

function repaintBoth(size, output) {
  const [server, current, old] = [openScreen(size), openViewer(size), openOldViewer(size)];
  server.write(output);
  for (const viewer of [current, old]) viewer.write(server.repaint());
  return { current, old };
}

test('a repaint gives a client with Unicode 11 widths the same rows and the same cursor', () => {
  fc.assert(
    fc.property(size, outputOf(...CHANGED), (size, output) => {
      const { current, old } = repaintBoth(size, output);
      expect(layoutOf(old)).toEqual(layoutOf(current));
    }),
    runs(100),
  );
});

test('and all of the text in its columns, around characters that have become wide', () => {
  const cellsOf = ({ terminal: { buffer, cols } }) =>
    Array.from({ length: buffer.active.length * cols }, (_, at) =>
      buffer.active
        .getLine(Math.floor(at / cols))
        .getCell(at % cols)
        .getChars()
        .trim(),
    );
  fc.assert(
    fc.property(size, outputOf('🥲', '☰'), (size, output) => {
      const { current, old } = repaintBoth(size, output);
      expect(cellsOf(old)).toEqual(cellsOf(current));
    }),
    runs(50),
  );
});

test('and the marks that it does not know, where they push text neither off the row nor past the cursor', () => {
  const { old } = repaintBoth({ cols: 20, rows: 2 }, 'e\u1ac1 and e\u1ac1!\r\ne\u1ac1$');
  expect(textOf(old)).toEqual(['e\u1ac1 and e\u1ac1!', 'e$']);
});

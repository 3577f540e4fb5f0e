// Narrowing skips the rows that would be dropped anyway. The result is compared with an xterm.js that is not patched.
import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runs } from './streams.ts';
import { finish, openScreen, textOf } from './support.ts';

/** Loaded anew, since the patches are on prototypes. */
function loadUnpatched() {
  const require = createRequire(import.meta.url);
  delete require.cache[require.resolve('@xterm/headless')];
  return require('@xterm/headless');
}
const unpatched = loadUnpatched();

function describe(terminal) {
  const buffer = terminal.buffer.active;
  const wraps = Array.from({ length: buffer.length }, (_, y) => buffer.getLine(y).isWrapped);
  return { lines: textOf({ terminal }), wraps, at: [buffer.baseY, buffer.cursorX, buffer.cursorY] };
}

test('a resize gives what xterm.js itself gives', () => {
  const size = fc.record({ cols: fc.integer({ min: 3, max: 30 }), rows: fc.integer({ min: 2, max: 8 }) });
  const line = fc.string({ unit: fc.constantFrom('a', 'b', 'c', ' '), maxLength: 45, size: 'max' });
  const lines = fc.array(line, { maxLength: 40, size: 'max' });
  fc.assert(
    fc.property(size, size, lines, fc.nat(8), (from, to, lines, up) => {
      const server = openScreen(from, 20);
      const witness = new unpatched.Terminal({ ...from, scrollback: 20, allowProposedApi: true });
      const text = lines.join('\r\n') + '\x1b[A'.repeat(up);
      server.write(text);
      witness._core._inputHandler.parse(text);
      finish(server.screen.resize(to));
      witness.resize(to.cols, to.rows);
      expect(describe(server.screen.internals.terminal)).toEqual(describe(witness));
    }),
    runs(500),
  );
});

test.each([
  ['lines', '\r\n'],
  ['one line', ''],
])('the largest screen, full of %s, narrows to two columns and keeps its end', (_, between) => {
  const server = openScreen({ cols: 1000, rows: 500 }, 2000);
  server.write(`${`${'ab'.repeat(500)}${between}`.repeat(2499)}last\r\n$`);
  finish(server.screen.resize({ cols: 2, rows: 2 }));
  expect(textOf(server.screen.internals)).toEqual([...Array(1999).fill('ab'), 'la', 'st', '$']);
});

import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { inexactState } from './inexact.ts';
import { noise, runs, size, stream } from './streams.ts';
import { finish, openScreen, openViewer, stateOf, textOf } from './support.ts';

const SCROLLBACK = 5;
const readable = (bytes) => JSON.stringify(Buffer.from(bytes).toString());

/** Restores into a viewer that has seen `stale`, and checks it against one that missed nothing. */
function expectExactRestore({ size, before, after, stale = before.subarray(0, before.length >> 1), resizeTo }) {
  const server = openScreen(size, SCROLLBACK);
  const [witness, restored] = [openViewer(size, SCROLLBACK), openViewer(resizeTo ?? size, SCROLLBACK)];
  server.write(before);
  witness.write(before);
  if (resizeTo) {
    finish(server.screen.resize(resizeTo));
    witness.terminal.resize(resizeTo.cols, resizeTo.rows);
  }
  fc.pre(!inexactState(witness.internals));
  const repaint = server.repaint();
  for (const bytes of [stale, '\x18', repaint]) restored.write(Buffer.from(bytes));
  const story = `before ${readable(before)} repaint ${readable(repaint)} after ${readable(after)}`;
  expect(stateOf(restored), story).toEqual(stateOf(witness));
  restored.write(after);
  witness.write(after);
  expect(stateOf(restored), story).toEqual(stateOf(witness));
}

const cut = (bytes, at) => ({
  before: bytes.subarray(0, at % (bytes.length + 1)),
  after: bytes.subarray(at % (bytes.length + 1)),
});

describe('a viewer restored at any byte equals one that missed nothing', () => {
  test('in generated streams', () => {
    fc.assert(
      fc.property(size, stream, fc.nat(), (size, bytes, at) => expectExactRestore({ size, ...cut(bytes, at) })),
      runs(700),
    );
  });

  test('after a resize', () => {
    fc.assert(
      fc.property(size, size, stream, stream, (size, resizeTo, before, after) =>
        expectExactRestore({ size, resizeTo, before, after }),
      ),
      runs(200),
    );
  });

  test('in random bytes', () => {
    fc.assert(
      fc.property(size, noise, fc.nat(), (size, bytes, at) => expectExactRestore({ size, ...cut(bytes, at) })),
      runs(300),
    );
  });

  test.each(['vim', 'tmux', 'htop', 'claude'])('in a recording of %s', (program) => {
    const bytes = readFileSync(new URL(`../fixtures/recordings/${program}.bin`, import.meta.url));
    fc.assert(
      fc.property(fc.noBias(fc.nat(bytes.length)), (at) => {
        // Only part of the rest, or the program's exit would wipe out any difference.
        const { before, after } = cut(bytes.subarray(0, at + 1000), at);
        expectExactRestore({ size: { cols: 80, rows: 24 }, before, after });
      }),
      { ...runs(15), maxSkipsPerRun: 0 },
    );
  });
});

test('a repaint of the screen leaves out the scrollback and nothing else', () => {
  fc.assert(
    fc.property(size, stream, (size, bytes) => {
      const [server, witness, restored] = [openScreen(size), openViewer(size), openViewer(size)];
      server.write(bytes);
      witness.write(bytes);
      fc.pre(!inexactState(witness.internals));
      restored.write(server.repaint('screen'));
      expect(stateOf(restored)).toEqual(stateOf(witness, 'screen'));
    }),
    runs(150),
  );
});

test('restored lines reflow as the originals do', () => {
  const [server, viewer] = [openScreen({ cols: 5, rows: 2 }), openViewer({ cols: 5, rows: 2 })];
  server.write('abcd世界 fg\r\nexact\r\n$');
  viewer.write(server.repaint());
  viewer.terminal.resize(20, 2);
  expect(textOf(viewer)).toEqual(['abcd世界 fg', 'exact', '$']);
});

test('a repaint sets changed colours, restores those that were reset, and leaves the others alone', () => {
  const server = openScreen();
  expect(Buffer.from(server.repaint()).toString()).not.toContain('\x1b]');
  server.write('\x1b]4;1;#102030;2;#ffffff\x07\x1b]104;2\x07\x1b]10;#010203;#000000\x07\x1b]111\x07');
  expect(Buffer.from(server.repaint()).toString()).toContain(
    '\x1b]104\x1b\\\x1b]4;1;rgb:1010/2020/3030\x1b\\\x1b]10;rgb:0101/0202/0303\x1b\\\x1b]111\x1b\\',
  );
});

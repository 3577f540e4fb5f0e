import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { inexactState } from './inexact.ts';
import { flood, runs, size, stream } from './streams.ts';
import { finish, openScreen, openViewer, stateOf } from './support.ts';

const SETTINGS = [
  '',
  '\x1b[44m',
  '\x1b[?1049h',
  '\x1b[2;4r',
  '\x1b[1;3r',
  '\x1b[1;2r\x1b[9H',
  '\x1b[20h',
  '\x1b[?45h',
  '\x1b]2;',
];
const untitled = ({ internals }) => stateOf({ internals });
const numbered = (count, width, pen = () => '') =>
  Buffer.from(Array.from({ length: count }, (_, n) => `${pen(n)}${String(n).padEnd(width, '.')}\r\n`).join(''));
const rainbow = (n) => `${{ 70: '\x1b[3m', 39950: '\x1b[1m' }[n] ?? ''}\x1b[38;5;${n % 256}m\x1b[K`;
const boldOnce = (n) => (n === 500 ? '\x1b[0;1m' : `\x1b[3${n % 3}m`);

test('skipping lines changes nothing, in any state and with repaints in between', () => {
  const round = fc.tuple(stream, fc.constantFrom(...SETTINGS), flood, fc.boolean());
  fc.assert(
    fc.property(size, fc.nat(12), fc.array(round, { minLength: 1, maxLength: 2 }), (size, scrollback, rounds) => {
      const [server, witness] = [openScreen(size, scrollback), openViewer(size, scrollback)];
      const feed = (bytes) => {
        server.write(bytes);
        witness.write(bytes);
      };
      for (const [prelude, setting, lines, peek] of rounds) {
        feed(prelude);
        feed(Buffer.from(setting));
        for (const chunk of [lines.subarray(0, 4096), lines.subarray(4096), lines]) {
          feed(chunk);
          if (!peek || inexactState(witness.internals)) continue;
          const viewer = openViewer(size, scrollback);
          viewer.write(server.repaint('screen'));
          expect(stateOf(viewer)).toEqual(stateOf(witness, 'screen'));
        }
      }
      finish(server.screen.catchUp());
      expect(untitled(server.screen)).toEqual(untitled(witness));
    }),
    runs(60),
  );
});

test.each([
  ['parses little of a flood that arrives in 4 KB chunks', numbered(40_000, 78), 0.05],
  ['parses little of a coloured flood, and keeps every pen', numbered(40_000, 78, rainbow), 0.05],
  ['keeps a pen that was set long before the colours that repeat', numbered(40_000, 78, boldOnce), 0.05],
  ['parses all of lines that are too long to skip', numbered(150, 8000), 1],
])('%s', (_, bytes, share) => {
  const [server, witness] = [openScreen(), openViewer()];
  const parse = vi.spyOn(server.screen.internals, 'parse');
  for (let offset = 0; offset < bytes.length; offset += 4096) server.write(bytes.subarray(offset, offset + 4096));
  server.repaint('screen');
  finish(server.screen.catchUp());
  witness.write(bytes);
  expect(untitled(server.screen)).toEqual(untitled(witness));
  expect(parse.mock.calls.reduce((sum, [slice]) => sum + slice.length, 0)).toBeLessThanOrEqual(share * bytes.length);
});

test.each(['\u009b31m', '\x1b[31m', '\x1b)0\x0e'])('%j in a flood takes effect, even when split', (sequence) => {
  const [server, witness] = [openScreen(), openViewer()];
  for (const chunk of [
    numbered(300, 20),
    ...Array.from(Buffer.from(sequence), (byte) => Buffer.of(byte)),
    numbered(300, 20),
  ]) {
    server.write(chunk);
    witness.write(chunk);
  }
  finish(server.screen.catchUp());
  expect(untitled(server.screen)).toEqual(untitled(witness));
});

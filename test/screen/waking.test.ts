// A screen that wakes is a new emulator, given the old one's repaint.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isInert, takesInertOutput } from '../../server/terminal/inert-output.ts';
import { inexactState } from './inexact.ts';
import { noise, piece, runs, size, stream } from './streams.ts';
import { openScreen, stateOf } from './support.ts';

function expectUnnoticed(size, before, after) {
  const [awake, woken] = [openScreen(size, 5), openScreen(size, 5)];
  awake.write(before);
  fc.pre(!inexactState(awake.screen.internals));
  woken.write(awake.repaint());
  awake.replies.length = 0;
  for (const each of [awake, woken]) each.write(after);
  expect(stateOf(woken.screen)).toEqual(stateOf(awake.screen));
  expect(woken.replies).toEqual(awake.replies);
  return woken;
}

test('after sleeping at any byte, it shows and answers the same', () => {
  fc.assert(
    fc.property(size, stream, fc.nat(), (size, bytes, number) => {
      const at = number % (bytes.length + 1);
      expectUnnoticed(size, bytes.subarray(0, at), bytes.subarray(at));
    }),
    runs(300),
  );
});

test('output that lets a screen sleep on gets no answer, rings nothing and changes no title or buffer', () => {
  let taken = 0;
  const chunks = fc.array(
    fc.oneof(
      piece.map(Buffer.from),
      noise.map((bytes) => bytes.subarray(0, 3)),
    ),
    { size: 'large' },
  );
  fc.assert(
    fc.property(size, stream, fc.nat(4), chunks, (size, before, cut, after) => {
      const { screen, write, repaint, replies } = openScreen(size, 5);
      write(before.subarray(0, before.length - cut));
      if (!takesInertOutput(repaint())) return;
      const { terminal } = screen.internals;
      replies.length = 0;
      for (const listen of [terminal.onBell, terminal.onTitleChange, terminal.buffer.onBufferChange])
        listen(() => replies.push('an event'));
      for (const chunk of after.filter((bytes) => isInert(bytes.toString('latin1')))) {
        write(chunk);
        taken++;
        expect([replies, screen.internals.parser.state]).toEqual([[], 'ground']);
      }
    }),
    runs(100),
  );
  expect(taken).toBeGreaterThan(500);
});

test.each(['\x1bP$qm\x1b\\', '\x1bP$q"p\x1b\\', '\x1b]4;1;#102030\x07\x1b]4;1;?\x07', '\x1b[?2004h\x1b[?2004$p'])(
  'the query %j is answered once, wherever a sleep cuts it',
  (query) => {
    for (let at = 0; at < query.length - 1; at++) {
      expect(expectUnnoticed({ cols: 20, rows: 3 }, query.slice(0, at), query.slice(at)).replies).toHaveLength(1);
    }
  },
);

test('it still tells a viewer who was away that colours were restored', () => {
  const before = '\x1b]4;1;#102030\x07\x1b]104;1\x07\x1b]11;#000000\x07\x1b]111\x07';
  const woken = expectUnnoticed({ cols: 20, rows: 3 }, before, '');
  expect(Buffer.from(woken.repaint()).toString()).toContain('\x1b]104\x1b\\\x1b]111\x1b\\');
});

// A shell's marks (OSC 133): through repaints, resizes and the scrollback, and what the page makes of them.
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { keepMarks, marksOf } from '../../server/xterm-patch/marks.ts';
import { CommandTimer } from '../../web/client/command-timer.ts';
import { commandOutput } from '../../web/client/terminal-prompts.ts';
import { inexactState } from './inexact.ts';
import { piece, runs, size } from './streams.ts';
import { finish, openScreen, openViewer, stateOf } from './support.ts';

const mark = (text) => `\x1b]133;${text}\x07`;
const PROMPT = `${mark('A')}$ `;
const start = (line) => `${line}\r\n${mark('C')}`;
const end = (code = 0) => mark(`D;${code}`) + PROMPT;
const outputIn = ({ terminal }) => commandOutput(Object.assign(terminal, { getSelectionPosition() {} }));

test('a repaint restores the marks, and changes nothing else', () => {
  const marks = fc.constantFrom('A', 'B', 'C', 'D', 'D;130', 'A;k=s').map(mark);
  const stream = fc.array(fc.oneof(piece, piece, marks), { maxLength: 40, size: 'max' }).map((it) => it.join(''));
  fc.assert(
    fc.property(size, stream, (size, output) => {
      const [server, witness, restored] = [openScreen(size, 5), openViewer(size, 5), openViewer(size, 5)];
      server.write(output);
      witness.write(Buffer.from(output));
      fc.pre(!inexactState(witness.internals));
      restored.write(`${mark('C')}stale`);
      restored.write(server.repaint());
      expect(marksOf(restored.terminal)).toEqual(marksOf(witness.terminal));
      expect(stateOf(restored)).toEqual(stateOf(witness));
    }),
    runs(80),
  );
});

describe("a command's output", () => {
  test('is the same at any width, with or without a last new line', () => {
    const cols = fc.integer({ min: 3, max: 20 });
    const text = fc.stringMatching(/^[a世]{1,20}(\n[a世]{1,20}){0,2}$/u);
    fc.assert(
      fc.property(cols, cols, text, fc.constantFrom('', '\r\n'), (cols, newCols, text, last) => {
        const [server, viewer] = [openScreen({ cols, rows: 4 }), openViewer({ cols: newCols, rows: 4 })];
        // xterm.js does not wrap the cursor's own line anew.
        server.write(`${PROMPT}${start('cat notes')}${text.replaceAll('\n', '\r\n')}${last}${end()}\r\n${end()}`);
        finish(server.screen.resize({ cols: newCols, rows: 4 }));
        viewer.write(server.repaint());
        expect(outputIn(viewer)).toBe(text);
      }),
      runs(60),
    );
  });

  test('is what the scrollback still has of a flood, and is gone after clear', () => {
    const [server, viewer] = [openScreen({ cols: 20, rows: 3 }, 2), openViewer({ cols: 20, rows: 3 }, 2)];
    server.write(PROMPT + start('seq 9999'));
    server.write(Array.from({ length: 9999 }, (_, at) => `${at + 1}\r\n`).join(''));
    server.write(end());
    viewer.write(server.repaint());
    expect(outputIn(viewer)).toBe('9996\n9997\n9998\n9999');
    viewer.write('\x1b[H\x1b[2J\x1b[3J');
    expect(marksOf(viewer.terminal)).toEqual([]);
  });
});

test('a row keeps one mark of each kind, however many a program sends', () => {
  const viewer = openViewer();
  viewer.write(`${mark('A')}${mark('C')}${mark('D;1')}${mark('D;x'.repeat(99))}${mark('Z')}`.repeat(100));
  expect(marksOf(viewer.terminal).map(({ kind }) => kind)).toEqual(['A', 'C', 'D']);
});

describe('the end of a command is announced', () => {
  /** Strings are output, numbers are seconds, and `{ missed }` is output that only a repaint tells of. */
  test.each([
    ['after ten seconds, with its code', [PROMPT, start('make'), 10, end(2)], [2]],
    ['not sooner, however long the prompt waited', [PROMPT, 60, start('ls'), 9, end()], []],
    ['when a repaint tells of it', [PROMPT, start('make'), 10, { missed: end(1) }, 10, { missed: '' }], [1]],
    ['when a repaint told of its start', [{ missed: PROMPT + start('make') }, 10, end()], [0]],
    ['when its start has scrolled away', [{ missed: start('make') + 'cc\r\n'.repeat(200) }, 10, end()], [0]],
    ['not for an old one that a repaint repeats', [PROMPT, start('ls'), end(), start('make'), 10, { missed: '' }], []],
    ['not for the first prompt of a slow start', [{ missed: '' }, 30, PROMPT], []],
    ['not for a short one at a prompt without a mark', [{ missed: '$ ' }, 30, start('ls'), end()], []],
  ])('%s', (_, steps, expected) => {
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => vi.useRealTimers());
    const announced = [];
    const [server, viewer, timer] = [openScreen(), openViewer(), new CommandTimer((code) => announced.push(code))];
    keepMarks(viewer.terminal, (mark) => timer.noteMark(mark));
    for (const step of steps) {
      if (typeof step === 'number') vi.advanceTimersByTime(step * 1000);
      else if (typeof step === 'string') for (const side of [server, viewer]) side.write(step);
      else {
        server.write(step.missed);
        timer.noteRepaint(viewer.terminal, false);
        viewer.write(server.repaint());
        timer.noteRepaint(viewer.terminal, true);
      }
    }
    expect(announced).toEqual(expected);
  });
});

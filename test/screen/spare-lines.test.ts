// New screens are made of the lines of dropped ones, which may have been another user's.
import fc from 'fast-check';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { dropSpareLines, takeWastedBytes } from '../../server/terminal/screen/spare-lines.ts';
import { runs, size, stream } from './streams.ts';
import { finish, openScreen, stateOf } from './support.ts';

const CELL_BYTES = 12;
const SCROLL = `\x18\x1b[r\x1b[?1049l${'\r\n'.repeat(60)}`;
const linesOf = ({ screen }) => screen.internals.buffers.normal.lines._array.filter(Boolean);

afterEach(dropSpareLines);

test('a screen shows nothing of the one whose lines it has', () => {
  let reused = 0;
  fc.assert(
    fc.property(size, stream, size, stream, (oldSize, oldBytes, size, bytes) => {
      const play = () => {
        const made = openScreen(size, 100);
        made.write(Buffer.concat([bytes, Buffer.from(SCROLL), bytes]));
        return made;
      };
      dropSpareLines();
      const fresh = play();
      const dropped = openScreen(oldSize, 100);
      dropped.write(`\x1b]133;A\x07\x1b]8;;https://example.com/\x07\x1b[4:3mse\u0301cret\r\n`.repeat(50));
      dropped.write(oldBytes);
      const oldLines = new Set(linesOf(dropped));
      dropped.screen.dispose();
      const second = play();
      reused += linesOf(second).filter((line) => oldLines.has(line)).length;
      expect(stateOf(second.screen)).toEqual(stateOf(fresh.screen));
      expect(second.repaint()).toEqual(fresh.repaint());
    }),
    runs(60),
  );
  expect(reused).toBeGreaterThan(1000);
});

test('no line goes to two screens, even from one that held it twice and is dropped twice', () => {
  const dropped = openScreen();
  dropped.write(SCROLL);
  const { _array } = dropped.screen.internals.buffers.normal.lines;
  _array.push(..._array);
  dropped.screen.dispose();
  dropped.screen.dispose();
  const screens = [openScreen(), openScreen(), openScreen(), openScreen()];
  for (const { write } of screens) write(SCROLL);
  const lines = screens.flatMap(linesOf);
  expect(new Set(lines).size).toBe(lines.length);
});

test('lines that hold more than they show, are too many or have another width count as garbage', () => {
  const wastedBy = (make) => {
    takeWastedBytes();
    make().screen.dispose();
    return takeWastedBytes();
  };
  const filled = (cols, lines) => () => {
    const made = openScreen({ cols, rows: 24 }, lines);
    finish(made.screen.internals.parse('\n'.repeat(lines + 24)));
    return made;
  };
  expect([wastedBy(filled(80, 100)), wastedBy(filled(80, 100))]).toEqual([0, 0]);
  expect(wastedBy(filled(90, 100))).toBeGreaterThan(100 * 80 * CELL_BYTES - 1);
  const narrowed = openScreen();
  narrowed.screen.internals.terminal.resize(60, 24);
  expect(wastedBy(() => narrowed)).toBeGreaterThan(24 * 80 * CELL_BYTES);
  dropSpareLines();
  expect(wastedBy(filled(1000, 9000))).toBeGreaterThan(900 * 1000 * CELL_BYTES);
});

test('a screen may be dropped while xterm.js still tidies up after a narrowing', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { screen } = openScreen({ cols: 200, rows: 24 });
  finish(screen.resize({ cols: 40, rows: 24 }));
  screen.dispose();
  expect(vi.getTimerCount()).toBeGreaterThan(0);
  expect(() => vi.runAllTimers()).not.toThrow();
});

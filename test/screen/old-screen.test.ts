// What is left of a program's last screen when its terminal starts again.
import { expect, test } from 'vitest';
import { asHistory, outOfSight } from '../../server/terminal/old-screen.ts';
import { openScreen, openViewer, textOf } from './support.ts';

const size = { cols: 20, rows: 4 };
const MODES_ON = '\x1b[?1h\x1b[?25l\x1b[?1003;1006;1004;2004h';

test.each([
  ['a shell', `one\r\n$ two${MODES_ON}`, ['one', '$ two', 'next', '']],
  [
    'a full-screen program',
    `$ htop\x1b[?1049h${MODES_ON}\x1b[HCPU\x1b[4HF10 Quit\x1b[2;3r\x1b[2H\x1b[31`,
    ['$ htop', 'CPU', '', '', 'F10 Quit', 'next'],
  ],
])('the screen of %s stays above the next program, and its modes end', (_, output, lines) => {
  const old = openScreen(size);
  old.write(output);
  const { terminal, write } = openViewer(size);
  write(asHistory({ size, bytes: old.repaint() }));
  write('next');
  const buffer = terminal.buffer.active;
  expect(Array.from({ length: buffer.length }, (_, y) => buffer.getLine(y).translateToString(true))).toEqual(lines);
  expect([buffer.type, terminal.modes]).toEqual(['normal', openViewer(size).terminal.modes]);
});

test('out of sight, it leaves nothing on the screen, not even below its cursor', () => {
  const old = openScreen(size);
  old.write('one\r\ntwo\r\nthree\r\nfour\x1b[H');
  const viewer = openViewer(size);
  viewer.write(outOfSight({ size, bytes: old.repaint() }).bytes);
  expect(textOf(viewer)).toEqual(['one', 'two', 'three', 'four', '', '', '', '']);
});

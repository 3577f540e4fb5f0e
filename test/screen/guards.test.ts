import { describe, expect, test, vi } from 'vitest';
import {
  MAX_CELL_CHARS,
  MAX_LINK_CHARS,
  MAX_REPEAT,
  MAX_STRING_CHARS,
  swallowQueries,
} from '../../server/xterm-patch/patches.ts';
import { openScreen, openViewer, stateOf, textOf } from './support.ts';

describe('limits', () => {
  test.each([...'STLMIZ@PX'])('a huge count before %s acts as the largest useful one', (final) => {
    const [huge, large] = [openViewer(), openViewer()];
    huge.write(`one\r\ntwo\r\nthree\x1b[2;2H\x1b[2147483647${final}`);
    large.write(`one\r\ntwo\r\nthree\x1b[2;2H\x1b[80${final}`);
    expect(stateOf(huge)).toEqual(stateOf(large));
  });

  test('a character repeats a limited number of times', () => {
    const viewer = openViewer();
    viewer.write('x\x1b[2147483647b');
    expect(textOf(viewer).join('')).toBe('x'.repeat(1 + MAX_REPEAT));
  });

  test('a cell takes a limited number of combining marks', () => {
    const viewer = openViewer();
    viewer.write(`e${'\u0301'.repeat(10_000)}!`);
    expect(textOf(viewer)[0]).toBe(`e${'\u0301'.repeat(MAX_CELL_CHARS - 1)}!`);
  });

  test('an overlong string is dropped whole, also by a viewer restored in the middle of it', () => {
    const [server, viewer] = [openScreen(), openViewer()];
    server.write(`\x1b]2;short\x07\x1b]2;${'x'.repeat(200_000)}`);
    const repaint = server.repaint();
    viewer.write(repaint);
    viewer.write('end\x07after');
    expect(repaint.length).toBeLessThan(2 * MAX_STRING_CHARS);
    expect([viewer.title, textOf(viewer)[0]]).toEqual(['short', 'after']);
  });

  test('the oldest links are forgotten', () => {
    const viewer = openViewer();
    const uri = 'https://example.com/'.padEnd(1000, 'x');
    const count = Math.ceil(MAX_LINK_CHARS / uri.length);
    for (let n = 0; n < count; n++) viewer.write(`\x1b]8;id=${n};${uri}\x07`);
    expect([viewer.internals.link(1), viewer.internals.link(count)?.uri]).toEqual([undefined, uri]);
  });

  test('long links that alternate from cell to cell do not swell a repaint', () => {
    const server = openScreen();
    const uri = 'https://example.com/'.padEnd(4000, 'x');
    server.write(`\x1b]8;;${uri}\x07${'a\x1b[b'.repeat(960)}\x1b]8;;\x07`);
    for (let cell = 0; cell < 1920; cell += 2) server.write(`\x1b[${Math.floor(cell / 80) + 1};${(cell % 80) + 1}H-`);
    expect(server.repaint().length).toBeLessThan(1.2 * 1024 * 1024);
  });

  test.each(['\x1b[2J', '\x1bc', '\x1b#8', '\x1b[500S', '\x1b[ @', '\x1b[?47h\x1b[?47l'])(
    'the parser pauses at each %j on the largest screen',
    (sequence) => {
      const { internals } = openViewer({ cols: 1000, rows: 500 });
      expect([...internals.parse(sequence.repeat(2))]).toHaveLength(2);
    },
  );

  test("output goes on after such a pause in xterm.js's own write queue", async () => {
    const viewer = openViewer({ cols: 1000, rows: 250 });
    await new Promise((resolve) => viewer.terminal.write('gone\x1b[2J\x1bcone\x1b[?1049h\x1b[?1049l two', resolve));
    expect(textOf(viewer)[0]).toBe('one two');
  });
});

test('a long write reaches the parser in slices, and calls back once at its end', async () => {
  const viewer = openViewer();
  const parse = vi.spyOn(viewer.terminal._core._inputHandler, 'parse');
  await new Promise((resolve) => viewer.terminal.write(Buffer.from(`${'—\r'.repeat(2500)}—end`), resolve));
  expect(parse.mock.calls.map(([slice]) => slice.length)).toEqual([4096, 4096, 1814]);
  expect(textOf(viewer)[0]).toBe('—end');
});

describe('faults of xterm.js', () => {
  test('a character survives being split after a 0x80 byte', () => {
    const viewer = openViewer();
    for (const byte of Buffer.from('—𐀀…')) viewer.write(Buffer.of(byte));
    expect(textOf(viewer)[0]).toBe('—𐀀…');
  });

  test('erasing above from the last cell works', () => {
    const viewer = openViewer();
    viewer.write('gone\x1b[24;80H\x1b[1J\x1b[Hok');
    expect(textOf(viewer)[0]).toBe('ok');
  });
});

describe('queries', () => {
  const QUERIES = [
    '[c',
    '[>c',
    '[5n',
    '[6n',
    '[?6n',
    '[4$p',
    '[?2026$p',
    'P$qr\x1b\\',
    '[18t',
    ']4;1;?\x07',
    ']12;?\x07',
  ];

  test.each(QUERIES)('%j is answered once by the server, and never by a viewer or a repaint', (query) => {
    const [server, viewer] = [openScreen(), openViewer()];
    const typed = [];
    swallowQueries(viewer.terminal);
    viewer.terminal.onData((data) => typed.push(data));
    server.write(`\x1b${query}`);
    viewer.write(`\x1b${query}`);
    viewer.write(server.repaint());
    viewer.terminal.input('key');
    viewer.terminal.input('\x1b[I', false);
    expect(server.replies).toHaveLength(1);
    expect(typed).toEqual(['key', '\x1b[I']);
  });

  test("colour queries give the program's own colours, or else the defaults", () => {
    const server = openScreen();
    server.write('\x1b]10;?;?\x07\x1b]4;67;?;244;?\x07\x1b]11;#123456\x07\x1b]11;?\x07\x1b]111\x07\x1b]11;?\x07');
    expect(server.replies.map((reply) => reply.slice(2, -2))).toEqual([
      '10;rgb:d4d4/d4d4/d4d4',
      '11;rgb:1e1e/1e1e/1e1e',
      '4;67;rgb:5f5f/8787/afaf',
      '4;244;rgb:8080/8080/8080',
      '11;rgb:1212/3434/5656',
      '11;rgb:1e1e/1e1e/1e1e',
    ]);
  });
});

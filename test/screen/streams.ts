// Generators of terminal output.
import fc from 'fast-check';

/** SCREEN_SEED and SCREEN_RUNS, a multiplier, search further than the usual run does. */
export const runs = (count) => ({
  seed: Number(process.env.SCREEN_SEED ?? 1),
  numRuns: count * Number(process.env.SCREEN_RUNS ?? 1),
});

const CSI = '\x1b[';
const small = fc.integer({ min: 0, max: 9 });
const pick = (list) => fc.constantFrom(...list.split(' '));
const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));

export const size = fc.record({ cols: fc.integer({ min: 2, max: 12 }), rows: fc.integer({ min: 1, max: 6 }) });

const text = fc.constantFrom('a', 'lqk#', ' ', 'long words wrap', 'é', '—', '世', '世界世', '🙂', 'e\u0301', '\u0301');
const control = fc.constantFrom(...'\r\n\b\t\x0b\x0e\x0f\x07\x18\x7f\x84\x85\x88', '\r\n', '\r\n\r\n\r\n');
const rendition = pick(
  '0 1 2 3 4 5 7 8 9 21 22 24 27 31 39 42 49 53 59 95 104 4:3 4:0 38;5;3 48;5;200 38;2;1;2;3 48:2::4:5:6 58;5;9 58:2::7:8:9',
).map((code) => `${CSI}${code}m`);
const counted = fc
  .tuple(small, fc.constantFrom(...'@ABCDEFGILMPSTXZ`abde', ' @', ' A', "'}", "'~"))
  .map(([count, final]) => `${CSI}${count}${final}`);
const placed = fc.tuple(small, small, pick('H H r')).map(([a, b, final]) => `${CSI}${a};${b}${final}`);
const erase = pick('J 1J 2J 3J K 1K 2K ?J ?1K ?2K').map((code) => CSI + code);
const mode = fc
  .tuple(
    pick('4 20 ?1 ?6 ?7 ?9 ?12 ?25 ?45 ?47 ?66 ?1000 ?1002 ?1003 ?1004 ?1006 ?1016 ?1048 ?1049 ?1049 ?2004 ?2026'),
    pick('h l'),
  )
  .map(([code, final]) => CSI + code + final);
const other = fc.oneof(
  pick('7 8 7 8 D E H M = > c n o #8 (0 (B )0 *A +K [g [3g [!p [1"q [0"q [s [u [6n').map((code) => `\x1b${code}`),
  fc.integer({ min: 0, max: 6 }).map((shape) => `${CSI}${shape} q`),
);
const string = fc.constantFrom(
  '\x1b]0;títle\x07',
  '\x1b]2;\x1b\\',
  '\x1b]8;;https://a.example\x1b\\',
  '\x1b]8;id=b;https://b.example\x07',
  '\x1b]8;;\x07',
  '\x1b]8;;\x1b\\',
  '\x1bP$qm\x1b\\',
  '\x1bP1;2+q\n\x1b\\',
  '\x1b_ignored\x1b\\',
  `${CSI}3\n1m`,
  '\u009b1;32m',
  `${CSI}1?2m`,
  `${CSI}${'1;'.repeat(31)}3;1m`,
);

export const piece = weighted(
  [8, text],
  [4, control],
  [3, rendition],
  [3, counted],
  [2, placed],
  [1, erase],
  [3, mode],
  [3, other],
  [1, string],
);
const join = (pieces) => Buffer.from(pieces.join(''));
export const stream = fc.array(piece, { maxLength: 40, size: 'max' }).map(join);

/** Any bytes, but often those that move the parser from one state to another. */
export const noise = fc
  .array(
    fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('\x1b\x1b\x1b[[]P_\\;:?$ 0128mH\x07\u009b\u009d\u0090—'))),
    {
      maxLength: 60,
      size: 'max',
    },
  )
  .map((bytes) => Buffer.from(bytes));

/** Numbered lines, so that keeping the wrong ones shows. */
export const flood = fc
  .record({
    lines: fc.array(fc.constantFrom('', 'y', 'a line that wraps around', '世界—©\u0301', '\tx\b\b\b', 'a\rb'), {
      minLength: 1,
    }),
    pens: fc.array(fc.oneof(rendition, pick(`${CSI}m ${CSI}0;4m ${CSI}K ${CSI}1K ${CSI}38m ${CSI}0;1K`)), {
      maxLength: 8,
    }),
    // Each pen is used on one line in this many, so that some are used only in what is skipped.
    rarity: fc.constantFrom(8, 11, 150, 700),
    ends: fc.array(fc.constantFrom('\r\n', '\r\n', '\n', '\n\r', '\r', '\x0b', ''), { minLength: 1, maxLength: 3 }),
    bytes: fc.integer({ min: 4000, max: 12_000 }),
  })
  .map(({ lines, pens, rarity, ends, bytes }) => {
    let out = '';
    for (let n = 0; out.length < bytes; n++) {
      out += n + (pens[n % rarity] ?? '') + lines[n % lines.length] + ends[n % ends.length];
    }
    return Buffer.from(out);
  });

// Writes the tables of character widths from the Unicode Character Database, by the rules of glibc's wcwidth.
// Usage: npx tsx scripts/make-widths.ts [FOLDER], by default where Debian's unicode-data puts the database.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import unicode11 from '@xterm/addon-unicode11';

const CODE_POINTS = 0x110000;
const read = (file: string) => readFileSync(join(process.argv[2] ?? '/usr/share/unicode', file), 'utf8');
const widths = new Uint8Array(CODE_POINTS).fill(1);

function assign(width: number, file: string, values: string): void {
  const entry = new RegExp(`^(\\w+)(?:\\.\\.(\\w+))? *; *(?:${values}) *#`, 'gm');
  for (const [, first = '', last = first] of read(file).matchAll(entry)) {
    widths.fill(width, Number.parseInt(first, 16), Number.parseInt(last, 16) + 1);
  }
}

assign(2, 'EastAsianWidth.txt', 'W|F');
assign(0, 'extracted/DerivedGeneralCategory.txt', 'Cc|Cf|Me|Mn');
assign(0, 'DerivedCoreProperties.txt', 'Default_Ignorable_Code_Point');
// These vowels and finals join the syllable before them.
assign(0, 'HangulSyllableType.txt', 'V|T');
assign(1, 'PropList.txt', 'Prepended_Concatenation_Mark');
// The soft hyphen, and format characters that are drawn where they are not supported.
widths.fill(1, 0xad, 0xae).fill(1, 0xfff9, 0xfffc).fill(1, 0x13430, 0x13440);
// The Hangul filler that stands for a first letter, and circled numbers among wide neighbours.
widths.fill(2, 0x115f, 0x1160).fill(2, 0x3248, 0x3250);

/** As `unpackRuns` reads it. */
function pack(values: Uint8Array): string {
  const runs = [];
  for (let start = 0, end = 1; end <= CODE_POINTS; end++) {
    if (values[end] === values[start]) continue;
    runs.push(((end - start) * 4 + (values[start] ?? 0)).toString(36));
    start = end;
  }
  return `\`\n${runs.join(' ').replace(/(.{1,118})(?: |$)/g, '$1\n')}\``;
}

const before = new Uint8Array(CODE_POINTS);
const register = (old: { wcwidth(code: number): number }) => before.set(before.map((_, code) => old.wcwidth(code)));
new unicode11.Unicode11Addon().activate({ unicode: { register } } as never);

writeFileSync(
  join(import.meta.dirname, '../server/xterm-patch/width-tables.ts'),
  `// Made by scripts/make-widths.ts. Do not edit.
export const UNICODE_VERSION = '${/-(\d+\.\d+)/.exec(read('EastAsianWidth.txt'))?.[1]}';

export const WIDTHS = ${pack(widths)};

/** Where xterm.js's Unicode 11 addon differs: its width plus one. Elsewhere 0. */
export const UNICODE_11_CHANGES = ${pack(before.map((width, code) => (width === widths[code] ? 0 : width + 1)))};
`,
);

// What a stretch of output does to the pen, in a few bytes.

// biome-ignore lint/suspicious/noControlCharactersInRegex: a sequence begins with ESC
const RENDITION = /\x1b\[[\d;:]*m/g;
const RESETS = ['\x1b[m', '\x1b[0m'];

/** Each SGR sequence sets parts of the pen to fixed values, so only its last use counts, and nothing before a reset. */
export function lastingRenditions(output: Buffer): string {
  const first = output.indexOf('\x1b');
  if (first < 0) return '';
  const start = Math.max(first, ...RESETS.map((reset) => output.lastIndexOf(reset)));
  const all = output.toString('latin1', start).match(RENDITION) ?? [];
  const newestFirst = [...new Set(all.reverse())];
  const reset = newestFirst.findIndex((rendition) => rendition.startsWith('\x1b[0;'));
  return (reset < 0 ? newestFirst : newestFirst.slice(0, reset + 1)).reverse().join('');
}

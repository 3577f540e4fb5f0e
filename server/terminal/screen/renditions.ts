// What a stretch of output does to the pen, in a few bytes.

const TAIL_BYTES = 1024;
const isReset = (rendition: string) => /^.\[(0?m|0;)/.test(rendition);

/** The SGR sequences in `output`, but for the `known` ones. */
function renditionsIn(output: Buffer, known: string[] = []): string[] {
  const others = [...new Set(known)].map((rendition) => `(?!${rendition.slice(2)})`).join('');
  return output.toString('latin1').match(new RegExp(`\x1b\\[${others}[\\d;:]*m`, 'g')) ?? [];
}

/** Each SGR sequence sets parts of the pen to fixed values, so only its last use counts, and nothing before a reset. */
export function lastingRenditions(output: Buffer): string {
  if (!output.includes('\x1b')) return '';
  // A flood repeats a few sequences. Passing over those of its tail spares making a string of each use.
  const tail = renditionsIn(output.subarray(-TAIL_BYTES));
  const all = tail.some(isReset) ? tail : renditionsIn(output, tail).concat(tail);
  const lasting = [...new Set(all.reverse())].reverse();
  return lasting.slice(Math.max(0, lasting.findLastIndex(isReset))).join('');
}

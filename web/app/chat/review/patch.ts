// From the hunks of a unified diff, which may be cut anywhere, to numbered lines.
export interface PatchLine {
  kind: 'added' | 'removed' | 'same' | 'note';
  text: string;
  /** In the old file for a removed line, and otherwise in the new one. */
  number?: number;
}

const HUNK = /^@@ -(\d+)\S* \+(\d+)\S* @@ ?/;

export function linesOf(patch: string): PatchLine[] {
  let [old, now] = [0, 0];
  return patch.split('\n').flatMap((line): PatchLine | [] => {
    const [hunk, text] = [HUNK.exec(line), line.slice(1)];
    if (hunk) {
      [old, now] = [Number(hunk[1]), Number(hunk[2])];
      return Math.max(old, now) > 1 ? { kind: 'note', text: `⋯ ${line.slice(hunk[0].length)}` } : [];
    }
    if (line[0] === '+') return { kind: 'added', text, number: now++ };
    if (line[0] === '-') return { kind: 'removed', text, number: old++ };
    if (line[0] !== ' ') return line ? { kind: 'note', text: text.trim() } : [];
    old++;
    return { kind: 'same', text, number: now++ };
  });
}

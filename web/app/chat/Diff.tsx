// The lines that an edit takes out and puts in.
import { diffLines } from 'diff';
import { useMemo, useState } from 'preact/hooks';
import { Button } from '../ui/Button.tsx';
import { revealHidden } from './format.ts';

/** Past it, the old text is shown as removed and the new as added. */
const DIFF_TIMEOUT_MS = 200;
const FIRST_LINES = 500;
const CONTEXT_LINES = 3;

interface Line {
  Tag: 'ins' | 'del' | 'span' | 'small';
  text: string;
}

const linesOf = (Tag: Line['Tag'], text: string): Line[] =>
  (text ? text.replace(/\n$/, '').split('\n') : []).map((line) => ({ Tag, text: line }));

/** Keeps the lines next to a change. At the start and the end of the text, there is a change on one side only. */
function folded(lines: Line[], isFirst: boolean, isLast: boolean): Line[] {
  const [head, tail] = [isFirst ? 0 : CONTEXT_LINES, isLast ? 0 : CONTEXT_LINES];
  const hidden = lines.length - head - tail;
  if (hidden < 2) return lines;
  return lines.toSpliced(head, hidden, { Tag: 'small', text: `${hidden} unchanged lines` });
}

function compare(before: string, after: string): Line[] {
  const changes = diffLines(before, after, { timeout: DIFF_TIMEOUT_MS, ignoreNewlineAtEof: true });
  if (!changes) return [...linesOf('del', before), ...linesOf('ins', after)];
  return changes.flatMap(({ added, removed, value }, index) =>
    added || removed
      ? linesOf(added ? 'ins' : 'del', value)
      : folded(linesOf('span', value), index === 0, index === changes.length - 1),
  );
}

export function Diff({ before, after }: { before: string; after: string }) {
  const lines = useMemo(() => compare(before, after), [before, after]);
  const [shown, setShown] = useState(FIRST_LINES);
  return (
    <div class="chat-diff">
      {lines.slice(0, shown).map(({ Tag, text }, index) => (
        <Tag key={index}>{revealHidden(text)}</Tag>
      ))}
      {lines.length > shown && (
        <Button variant="quiet" onClick={() => setShown(lines.length)}>
          Show the other {lines.length - shown} lines
        </Button>
      )}
    </div>
  );
}

// One file in the view of changes. Its diff is fetched when it comes into sight.
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { ChangedFile, FileDiff } from '../../../client/chat-protocol.ts';
import { Button } from '../../ui/Button.tsx';
import { revealHidden } from '../format.ts';
import { moveWithArrows } from '../list-keys.ts';
import { Line } from './Line.tsx';
import { linesOf, type PatchLine } from './patch.ts';
import { Awaited, useReply } from './reply.tsx';
import { NOT_KEPT } from './words.ts';

const FIRST_LINES = 300;
const MORE_LINES = 2000;
const MODES: Record<string, string> = { 100644: 'a plain file', 100755: 'an executable', 120000: 'a symbolic link' };

interface FileProps {
  file: ChangedFile;
  /** Changes when the diff may have. */
  revision: unknown;
  fetchDiff(): Promise<FileDiff>;
  onComment(line: PatchLine, text: string): void;
  onUndo(): void;
}

function remarkOn({ patch, isBinary, modes }: FileDiff): string {
  const { before = '', after = '' } = modes ?? {};
  const kinds = [...new Set([MODES[before], MODES[after]])].filter(Boolean);
  const kind = kinds.length > 1 ? `It was ${kinds[0]}, and is ${kinds[1]}.` : kinds[0] && `It is ${kinds[0]}.`;
  return [isBinary && 'A binary file.', kind].filter(Boolean).join(' ') || (patch ? '' : 'An empty file.');
}

function Patch({ revision, fetchDiff, onComment }: FileProps) {
  const asked = useReply(fetchDiff, [revision]);
  const diff = asked.reply;
  const lines = useMemo(() => linesOf(diff?.patch ?? ''), [diff?.patch]);
  const [shown, setShown] = useState(FIRST_LINES);
  if (!diff) return <Awaited {...asked} />;
  const [first, remark] = [lines.find(({ number }) => number), remarkOn(diff)];
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it moves the focus between the buttons in it
    <div class="review-patch" onKeyDown={moveWithArrows}>
      {remark && <p class="review-note">{remark}</p>}
      {lines.slice(0, shown).map((line, index) => (
        <Line key={`${index} ${line.text}`} line={line} isTabStop={line === first} onComment={onComment} />
      ))}
      {lines.length > shown ? (
        <Button variant="quiet" onClick={() => setShown(shown + MORE_LINES)}>
          Show more of the other {(lines.length - shown).toLocaleString('en')} lines
        </Button>
      ) : (
        diff.isCut && <p class="review-note">The rest of this diff is too long to show.</p>
      )}
    </div>
  );
}

export function FileChanges(props: FileProps) {
  const { path, status, isUncovered } = props.file;
  const root = useRef<HTMLElement>(null);
  const [isSeen, setSeen] = useState(false);
  const [isOpen, setOpen] = useState(true);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => entries.some((entry) => entry.isIntersecting) && setSeen(true),
    );
    observer.observe(root.current as Element);
    return () => observer.disconnect();
  }, []);
  const name = revealHidden(path);
  return (
    <article ref={root} class="review-file" aria-label={name}>
      <header>
        <Button
          variant="quiet"
          icon={isOpen ? 'chevronDown' : 'chevronRight'}
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        >
          <span>{name}</span>
          <small class={status}>{status}</small>
        </Button>
        {!isUncovered && <Button icon="undo" label={`Undo ${name}`} onClick={props.onUndo} />}
      </header>
      <div hidden={!isOpen}>
        {isUncovered ? (
          <p class="review-note">{NOT_KEPT}.</p>
        ) : isSeen ? (
          <Patch {...props} />
        ) : (
          <p class="review-note" />
        )}
      </div>
    </article>
  );
}

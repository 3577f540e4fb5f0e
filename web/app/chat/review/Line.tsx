// One line of a diff, and the comments on it.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { isImeKey } from '../../../client/key-events.ts';
import { Button } from '../../ui/Button.tsx';
import { revealHidden } from '../format.ts';
import type { PatchLine } from './patch.ts';

/** A minified file is one line. */
const MAX_SHOWN_CHARS = 5000;
const TAGS = { added: 'ins', removed: 'del', same: 'span' } as const;

/** However it is left, except by Cancel, what was typed is kept. */
function CommentForm({ label, onComment, onClose }: { label: string; onComment(text: string): void; onClose(): void }) {
  const box = useRef<HTMLTextAreaElement>(null);
  const typed = useRef('');
  useLayoutEffect(() => {
    const keep = () => void (typed.current.trim() && onComment(typed.current.trim()));
    box.current?.focus();
    addEventListener('pagehide', keep);
    return () => {
      removeEventListener('pagehide', keep);
      keep();
    };
  }, []);
  const cancel = () => {
    typed.current = '';
    onClose();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    event.stopPropagation();
    const isDone = event.key === 'Escape' || (event.key === 'Enter' && (event.ctrlKey || event.metaKey));
    if (!isDone || isImeKey(event)) return;
    event.preventDefault();
    onClose();
  };
  return (
    <div class="review-comment">
      <textarea
        ref={box}
        rows={2}
        dir="auto"
        aria-label={label}
        onKeyDown={onKeyDown}
        onInput={({ currentTarget }) => {
          typed.current = currentTarget.value;
        }}
      />
      <Button onClick={cancel}>Cancel</Button>
      <Button variant="primary" onClick={onClose}>
        Add to my message
      </Button>
    </div>
  );
}

interface LineProps {
  line: PatchLine;
  /** Tab stops at one line of a file, and the arrow keys go on from there. */
  isTabStop: boolean;
  onComment(line: PatchLine, text: string): void;
}

export function Line({ line, isTabStop, onComment }: LineProps) {
  const button = useRef<HTMLButtonElement>(null);
  const [isWriting, setWriting] = useState(false);
  const [comments, setComments] = useState<string[]>([]);
  const { kind, number } = line;
  const text = revealHidden(line.text.slice(0, MAX_SHOWN_CHARS)) + (line.text.length > MAX_SHOWN_CHARS ? '…' : '');
  if (kind === 'note') return <div class="review-line note">{text}</div>;
  const Tag = TAGS[kind];
  const label = `Comment on ${kind === 'removed' ? 'removed ' : ''}line ${number}`;
  const add = (comment: string) => {
    onComment(line, comment);
    setComments([...comments, comment]);
  };
  const close = () => {
    setWriting(false);
    button.current?.focus();
  };
  return (
    <>
      <div class={`review-line ${kind}`}>
        <button
          ref={button}
          type="button"
          data-item
          tabIndex={isTabStop ? 0 : -1}
          title={label}
          aria-label={label}
          onClick={() => setWriting(true)}
        >
          {number}
        </button>
        <Tag>{text}</Tag>
      </div>
      {comments.map((comment, index) => (
        <p key={index} class="review-comment" dir="auto">
          {comment}
        </p>
      ))}
      {isWriting && <CommentForm label={label} onComment={add} onClose={close} />}
    </>
  );
}

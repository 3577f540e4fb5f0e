// Shows what an undo would do, and does it. What the user edited during a run cannot be told apart, so it always asks.
import './review.css';
import { useRef, useState } from 'preact/hooks';
import type { ChangedFile } from '../../../client/chat-protocol.ts';
import { Button } from '../../ui/Button.tsx';
import { Dialog } from '../../ui/Dialog.tsx';
import type { Desk } from '../desk.ts';
import { revealHidden } from '../format.ts';
import { Awaited, useReply } from './reply.tsx';
import { countFiles, NOT_COVERED, NOT_KEPT } from './words.ts';

const MAX_LISTED = 500;
const FATES = { added: 'Will be deleted', modified: 'Will be put back', deleted: 'Will be made again' };

interface UndoProps {
  desk: Desk;
  chatId: string;
  messageId: string;
  title: string;
  paths?: string[];
  onClose(): void;
  onDone?(): void;
}

const pathsOf = (files: ChangedFile[]) => files.map(({ path }) => path);

export function UndoDialog({ desk, chatId, messageId, title, paths, onClose, onDone }: UndoProps) {
  const ask = (fields: { paths?: string[]; force?: boolean; dryRun?: boolean }) =>
    desk.client.request('chat.undo', { chatId, messageId, paths, ...fields });
  const asked = useReply(() => ask({ dryRun: true }));
  const { files = [], skipped = [], notes = [] } = asked.reply ?? {};
  const [conflicts, free] = [files.filter(({ conflict }) => conflict), files.filter(({ conflict }) => !conflict)];
  const [failure, setFailure] = useState('');
  const [isBusy, setBusy] = useState(false);
  const isAsking = useRef(false);

  const undo = async (force: boolean) => {
    if (isAsking.current) return;
    isAsking.current = true;
    setBusy(true);
    try {
      // The user agrees to the list that they saw, and the dialog may have been open for long.
      if (JSON.stringify((await ask({ dryRun: true })).files) !== JSON.stringify(files)) {
        throw new Error('Files have changed meanwhile, so nothing was undone. This is the list as it is now.');
      }
      await ask(force || !(conflicts.length || skipped.length) ? { force } : { paths: pathsOf(free) });
      onClose();
      onDone?.();
    } catch (error) {
      setFailure((error as Error).message);
      asked.askAgain();
    }
    isAsking.current = false;
    setBusy(false);
  };
  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      {conflicts.length > 0 && (
        <Button variant="danger" disabled={isBusy} onClick={({ detail }) => detail < 2 && undo(true)}>
          Overwrite and undo {countFiles(files.length)}
        </Button>
      )}
      {free.length > 0 && (
        <Button variant="primary" disabled={isBusy} onClick={() => undo(false)}>
          {conflicts.length ? 'Undo only the rest' : `Undo ${countFiles(free.length)}`}
        </Button>
      )}
    </>
  );
  const rows = [
    ...conflicts.map(({ path, conflict }) => ({ path, fate: conflict, isNoted: true })),
    ...skipped.map(({ path, conflict = NOT_KEPT }) => ({ path, fate: `Stays as it is. ${conflict}`, isNoted: true })),
    ...free.map(({ path, status }) => ({ path, fate: FATES[status], isNoted: false })),
  ];
  return (
    <Dialog title={title} onClose={onClose} actions={actions}>
      {failure && (
        <p class="error" role="alert">
          {failure}
        </p>
      )}
      {!asked.reply && <Awaited {...asked} />}
      {asked.reply && (
        <p>
          {files.length
            ? "This takes back the chat's changes from here on, and any edit of yours during a run. The messages stay, and you can undo it."
            : 'There is nothing to undo.'}
        </p>
      )}
      {notes.map((note) => (
        <p key={note} class="error">
          Some changes cannot be undone. {note}
        </p>
      ))}
      <ul class="review-undone">
        {rows.slice(0, MAX_LISTED).map(({ path, fate, isNoted }) => (
          <li key={path}>
            <code>{revealHidden(path)}</code> <small class={isNoted ? 'error' : ''}>{fate}</small>
          </li>
        ))}
        {rows.length > MAX_LISTED && <li>and {countFiles(rows.length - MAX_LISTED)} more</li>}
      </ul>
      <p class="review-note">{NOT_COVERED}</p>
    </Dialog>
  );
}

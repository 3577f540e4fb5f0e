// The ways into review and undo from a chat. The dialogs load when they are first opened.
import './entries.css';
import type { ChatMessage, RunOutcome } from '../../../client/chat-protocol.ts';
import { Button } from '../../ui/Button.tsx';
import { lazy } from '../../ui/lazy.tsx';
import type { Desk } from '../desk.ts';
import { revealHidden } from '../format.ts';
import { countFiles } from './words.ts';

const ChangesDialog = lazy(async () => (await import('./ChangesDialog.tsx')).ChangesDialog);
const UndoDialog = lazy(async () => (await import('./UndoDialog.tsx')).UndoDialog);

/** The changes of a run or of the whole chat, or an undo to before a message. */
export type Reviewed = { chatId: string } & ({ runId?: string } | { messageId: string; title: string });

export function RunChanges({ desk, outcome: { runId, changes } }: { desk: Desk; outcome: RunOutcome }) {
  if (!changes) return null;
  const { files = 0, firstPaths = [], problem } = changes;
  const names = revealHidden(firstPaths.join(', ')) + (files > firstPaths.length ? ', …' : '');
  return (
    <>
      {(files > 0 || !problem) && (
        <Button class="chat-changed" icon="file" onClick={() => desk.showChanges(runId)}>
          {files ? `${countFiles(files)} changed` : 'See what it changed'} <small>{names}</small>
        </Button>
      )}
      {problem && <p class="chat-note">No review or undo for this run. {problem}</p>}
    </>
  );
}

/** Beside a user's message, or the note of an undo. */
export function UndoButton({ desk, message }: { desk: Desk; message: ChatMessage }) {
  const title = message.role === 'user' ? 'Undo to before this message' : 'Undo this undo';
  const open = () => {
    desk.reviewed.value = { chatId: desk.chatId.value, messageId: message.id, title };
  };
  return <Button class="chat-undo" icon="undo" label={title} onClick={open} />;
}

export function ReviewDialogs({ desk }: { desk: Desk }) {
  const reviewed = desk.reviewed.value;
  const onClose = () => {
    desk.reviewed.value = undefined;
  };
  if (reviewed?.chatId !== desk.chatId.value) return null;
  if ('messageId' in reviewed) return <UndoDialog desk={desk} {...reviewed} onClose={onClose} />;
  return <ChangesDialog desk={desk} {...reviewed} onClose={onClose} />;
}

// The whole diff of a run or a chat. A comment on a line goes into the message box.
import './review.css';
import { useState } from 'preact/hooks';
import { UNDONE } from '../../../client/chat-protocol.ts';
import { Button } from '../../ui/Button.tsx';
import { Dialog } from '../../ui/Dialog.tsx';
import type { Desk } from '../desk.ts';
import { revealHidden } from '../format.ts';
import { FileChanges } from './FileChanges.tsx';
import type { PatchLine } from './patch.ts';
import { Awaited, useReply } from './reply.tsx';
import { UndoDialog } from './UndoDialog.tsx';
import { countFiles, NOT_COVERED } from './words.ts';

const FILES_AT_ONCE = 100;
const MAX_QUOTED_CHARS = 300;

interface ChangesProps {
  desk: Desk;
  chatId: string;
  runId?: string;
  onClose(): void;
}

function quote(path: string, { kind, number, text }: PatchLine, comment: string): string {
  const place = `${revealHidden(path).replaceAll('\n', ' ')}, ${kind === 'removed' ? 'removed ' : ''}line ${number}`;
  return `In ${place}:\n> ${revealHidden(text.trim().slice(0, MAX_QUOTED_CHARS))}\n${comment}\n`;
}

function Changes({ desk, chatId, runId, onClose }: ChangesProps) {
  const { runs, messages } = desk.thread.value;
  // A chat's changes move on with each run and each undo, on any device.
  const revision = runId ?? `${Object.keys(runs).length} ${messages.findLast(({ code }) => code === UNDONE)?.id}`;
  const asked = useReply(() => desk.client.request('chat.changes', { chatId, runId }), [revision]);
  const { files = [], notes = [], messageId } = asked.reply ?? {};
  const [shown, setShown] = useState(FILES_AT_ONCE);
  const [comments, setComments] = useState(0);
  const [undoing, setUndoing] = useState<{ title: string; paths?: string[] }>();

  const addComment = (text: string) => {
    const typed = desk.drafts.of(chatId).text.trimEnd();
    desk.drafts.change(chatId, { text: typed ? `${typed}\n\n${text}` : text });
    setComments((count) => count + 1);
  };
  const toMessage = () => {
    onClose();
    desk.focusAfterAction();
  };
  const undoAll = runId ? 'Undo to before this run' : 'Undo the whole chat';
  const actions = (
    <>
      {runId && (
        <Button variant="quiet" onClick={() => desk.showChanges()}>
          Whole chat
        </Button>
      )}
      {files.length > 0 && <Button onClick={() => setUndoing({ title: undoAll })}>{undoAll}</Button>}
      {comments > 0 && (
        <Button variant="primary" onClick={toMessage}>
          Go to my message, with {comments === 1 ? '1 comment' : `${comments} comments`}
        </Button>
      )}
    </>
  );
  return (
    <>
      <Dialog wide title={runId ? 'Changes of this run' : 'Changes of this chat'} onClose={onClose} actions={actions}>
        <div class="review">
          {!asked.reply && <Awaited {...asked} />}
          {asked.reply && (
            <p class="review-note">
              {files.length ? `${countFiles(files.length)}. Choose a line's number to comment on it.` : 'No changes.'}
              {!runId && desk.thread.value.runId && ' The run under way is added when it ends.'}
            </p>
          )}
          {notes.map((note) => (
            <p key={note} class="review-note error">
              Some changes are missing. {note}
            </p>
          ))}
          {files.slice(0, shown).map((file) => (
            <FileChanges
              key={file.path}
              file={file}
              revision={asked.reply}
              fetchDiff={() => desk.client.request('chat.diff', { chatId, runId, path: file.path })}
              onComment={(line, comment) => addComment(quote(file.path, line, comment))}
              onUndo={() => setUndoing({ title: 'Undo this file', paths: [file.path] })}
            />
          ))}
          {files.length > shown && (
            <Button onClick={() => setShown(shown + FILES_AT_ONCE)}>
              Show more of the other {countFiles(files.length - shown)}
            </Button>
          )}
          <p class="review-note">{NOT_COVERED}</p>
        </div>
      </Dialog>
      {undoing && messageId && (
        <UndoDialog
          {...{ desk, chatId, messageId, ...undoing }}
          onClose={() => setUndoing(undefined)}
          onDone={() => (undoing.paths ? desk.host.notify('That file is back as it was.') : onClose())}
        />
      )}
    </>
  );
}

export const ChangesDialog = (props: ChangesProps) => <Changes key={props.runId} {...props} />;

// The conversations that an agent has had in a terminal, each of which can become a chat.
import { useState } from 'preact/hooks';
import type { BackendInfo } from '../../client/chat-protocol.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { ignoreRestOfDoubleClick } from '../ui/double-click.ts';
import type { Desk } from './desk.ts';
import { describeTime, folderName } from './format.ts';
import { moveWithArrows } from './list-keys.ts';
import { useAnswer } from './use-answer.ts';

export function Sessions({ desk, backend, onClose }: { desk: Desk; backend: BackendInfo; onClose(): void }) {
  const [round, setRound] = useState(0);
  const [opening, setOpening] = useState<string>();
  const [refusal, setRefusal] = useState<string>();
  const listed = useAnswer(`${round}`, () => desk.client.request('sessions.list', { backend: backend.id }));
  const sessions = listed?.answer?.sessions;
  const problem = refusal ?? listed?.error;
  const lookAgain = (refusal?: string) => {
    setRefusal(refusal);
    setRound(round + 1);
  };
  const open = async (sessionId: string) => {
    ignoreRestOfDoubleClick();
    if (opening) return;
    setOpening(sessionId);
    try {
      desk.show((await desk.client.request('chat.import', { sessionId, backend: backend.id })).chat.id);
    } catch (error) {
      lookAgain((error as Error).message);
    }
    setOpening(undefined);
  };
  const actions = (
    <Button icon="refresh" onClick={() => lookAgain()}>
      Look again
    </Button>
  );
  return (
    <Dialog title="Conversations from a terminal" onClose={onClose} actions={actions}>
      {problem && (
        <p role="alert" class="error">
          {problem}
        </p>
      )}
      <p role="status" class="muted">
        {!listed && 'Looking…'}
        {sessions?.length === 0 && `${backend.name} has no conversation in your sandbox that is not a chat already.`}
        {!!sessions?.length && 'Choose one to go on with it as a chat.'}
      </p>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: the keys are those of its buttons */}
      <div class="chat-list chat-sessions" onKeyDown={moveWithArrows}>
        <ul>
          {sessions?.map(({ id, title, cwd, updatedAt, isOpen }) => (
            <li key={id}>
              <button type="button" data-item onClick={() => open(id)}>
                <span dir="auto">{title}</span>
                <small title={cwd}>
                  {(opening === id || isOpen) && <b>{opening === id ? 'Opening…' : 'Still open'} · </b>}
                  {folderName(cwd)}
                  {updatedAt && ` · ${describeTime(updatedAt)}`}
                </small>
              </button>
            </li>
          ))}
        </ul>
      </div>
    </Dialog>
  );
}

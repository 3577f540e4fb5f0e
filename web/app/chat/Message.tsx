// One entry of the transcript.
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { type ChatMessage, CLAUDE_LOGIN_PROFILE, DEFAULT_BACKEND } from '../../client/chat-protocol.ts';
import { Button } from '../ui/Button.tsx';
import { Icon } from '../ui/Icon.tsx';
import type { Desk } from './desk.ts';
import { describeRun } from './format.ts';
import { Markdown } from './Markdown.tsx';
import { changeFolder } from './manage.tsx';
import { RunChanges, UndoButton } from './review/entries.tsx';
import type { Row } from './rows.ts';
import { storedImages } from './StoredImages.tsx';
import { ToolCall } from './ToolCall.tsx';

const SIGN_IN_CODES = ['NOT_LOGGED_IN', 'AUTH_FAILED'];

/** Kept outside the rows, which are taken down when they are far out of sight. */
const sentAgain = new WeakSet<ChatMessage>();

interface BubbleProps {
  text: string;
  images?: ComponentChildren[];
  /** Why the agent does not have it. */
  note?: ComponentChildren;
}

export function Bubble({ text, images, note }: BubbleProps) {
  return (
    <div class={note ? 'chat-user undelivered' : 'chat-user'}>
      {!!images?.length && <div class="chat-images">{images}</div>}
      {text && <p dir="auto">{text}</p>}
      {note && <small>{note}</small>}
    </div>
  );
}

function SendAgain({ desk, message }: { desk: Desk; message: ChatMessage }) {
  const [isSent, setSent] = useState(sentAgain.has(message));
  const mark = (value: boolean) => {
    sentAgain[value ? 'add' : 'delete'](message);
    setSent(value);
  };
  const send = () => {
    if (sentAgain.has(message)) return;
    mark(true);
    desk.sendAgain(message).catch((error) => {
      mark(false);
      desk.report(error);
    });
    desk.focusAfterAction();
  };
  return (
    <Button disabled={isSent} onClick={send}>
      {isSent ? 'Sent again' : 'Send again'}
    </Button>
  );
}

export function UserMessage({ desk, message, isUndelivered }: { desk: Desk } & Pick<Row, 'message' | 'isUndelivered'>) {
  const { id: messageId, text, delivery = isUndelivered ? 'cancelled' : undefined } = message;
  const cancel = () => {
    desk.client.request('message.cancel', { chatId: desk.chatId.value, messageId }).catch(desk.report);
    desk.focusAfterAction();
  };
  const { name } = desk.backend.value;
  const notes = {
    queued: (
      <>
        Queued
        <Button icon="close" label="Take out of the queue" onClick={cancel} />
      </>
    ),
    cancelled: (
      <>
        {isUndelivered ? `${name} did not get this` : `Cancelled, and not sent to ${name}`}
        <SendAgain desk={desk} message={message} />
      </>
    ),
  };
  return <Bubble text={text} images={storedImages(desk, message)} note={delivery && notes[delivery]} />;
}

function Body({ desk, row }: { desk: Desk; row: Row }) {
  const { role, text, code = '' } = row.message;
  if (role === 'user') return <UserMessage desk={desk} {...row} />;
  if (role === 'assistant') return <Markdown text={text} />;
  if (role === 'system') return <p class="chat-note">{text}</p>;
  if (role !== 'error') return <ToolCall desk={desk} {...row} />;
  // Only the built-in agent has a terminal profile to sign in with.
  const canSignIn = SIGN_IN_CODES.includes(code) && desk.backend.value.id === DEFAULT_BACKEND;
  return (
    <div class="chat-callout failure">
      <Icon name="alert" />
      <p>
        {canSignIn && code === 'NOT_LOGGED_IN' ? 'Claude Code was not signed in. Sign in, and send that again.' : text}
      </p>
      {canSignIn && <Button onClick={() => desk.host.openTerminal(CLAUDE_LOGIN_PROFILE)}>Sign in</Button>}
      {code === 'INVALID_CWD' && desk.backend.value.features.includes('move') && (
        <Button onClick={() => changeFolder(desk)}>Choose a folder</Button>
      )}
    </div>
  );
}

export function Message({ desk, row }: { desk: Desk; row: Row }) {
  return (
    <div class={`chat-row ${row.message.role}`}>
      <Body desk={desk} row={row} />
      {row.isUndoable && <UndoButton desk={desk} message={row.message} />}
      {row.outcome && <RunChanges desk={desk} outcome={row.outcome} />}
      {row.outcome?.status === 'interrupted' && !row.outcome.isUndelivered && (
        <p class="chat-note">{desk.backend.value.name} has your message, but may not remember its unfinished reply.</p>
      )}
      {row.outcome && (
        <p class="chat-outcome" title="The time of this run, and the agent's estimate of its cost">
          {describeRun(row.outcome)}
        </p>
      )}
    </div>
  );
}

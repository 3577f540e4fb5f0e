// One entry of the transcript.
import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import {
  type ChatImage,
  type ChatMessage,
  CLAUDE_LOGIN_PROFILE,
  PLAN_TOOL,
  QUESTION_TOOL,
} from '../../client/chat-protocol.ts';
import { Button } from '../ui/Button.tsx';
import { Icon } from '../ui/Icon.tsx';
import type { Desk } from './desk.ts';
import { describeRun, revealHidden } from './format.ts';
import { Markdown } from './Markdown.tsx';
import type { Row } from './rows.ts';
import { Thumbnail } from './Thumbnail.tsx';
import { ToolInput } from './ToolInput.tsx';

const SIGN_IN_CODES = ['NOT_LOGGED_IN', 'AUTH_FAILED'];
const TOOL_LABELS = new Map([
  [QUESTION_TOOL, 'Question'],
  [PLAN_TOOL, 'Plan'],
]);

/** Kept outside the rows, which are taken down when they are far out of sight. */
const unfolded = new WeakSet<ChatMessage>();

function ToolCall({ message, result, isRunning }: Row) {
  const [isOpen, setOpen] = useState(unfolded.has(message));
  const toggle = ({ currentTarget: { open } }: { currentTarget: HTMLDetailsElement }) => {
    unfolded[open ? 'add' : 'delete'](message);
    setOpen(open);
  };
  const { role, toolName = 'Tool', text, parentToolUseId, input } = message;
  return (
    <details class={parentToolUseId ? 'chat-tool nested' : 'chat-tool'} open={isOpen} onToggle={toggle}>
      <summary>
        <Icon name="chevronRight" size={14} />
        <b>{TOOL_LABELS.get(toolName) ?? toolName}</b>
        <code>{role === 'tool_use' && text !== toolName && revealHidden(text)}</code>
        {result?.isError && <span class="error">Failed</span>}
        {!result && isRunning && <span class="spinner" role="img" aria-label="Running" />}
      </summary>
      {isOpen && (
        <div class="chat-tool-body">
          <ToolInput toolName={toolName} input={input} />
          {result && <pre class="chat-output result">{result.text || 'No output'}</pre>}
        </div>
      )}
    </details>
  );
}

function StoredImage({ desk, messageId, index }: { desk: Desk; messageId: string; index: number }) {
  const [image, setImage] = useState<ChatImage>();
  useEffect(() => {
    const fields = { chatId: desk.chatId.value, messageId, index };
    desk.client.request('image.get', fields).then((reply) => setImage(reply.image), desk.report);
  }, []);
  return <Thumbnail image={image} />;
}

interface BubbleProps {
  text: string;
  images?: ComponentChildren[];
  /** Why Claude does not have it. */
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

export function UserMessage({ desk, message }: { desk: Desk; message: ChatMessage }) {
  const { id: messageId, text, images, delivery } = message;
  const cancel = () => {
    desk.client.request('message.cancel', { chatId: desk.chatId.value, messageId }).catch(desk.report);
    desk.focusAfterAction();
  };
  const notes = {
    queued: (
      <>
        Queued
        <Button icon="close" label="Take out of the queue" onClick={cancel} />
      </>
    ),
    cancelled: 'Cancelled, and not sent to Claude',
  };
  const thumbnails = images?.map((_, index) => (
    <StoredImage key={index} desk={desk} messageId={messageId} index={index} />
  ));
  return <Bubble text={text} images={thumbnails} note={delivery && notes[delivery]} />;
}

function Body({ desk, row }: { desk: Desk; row: Row }) {
  const { role, text, code = '' } = row.message;
  if (role === 'user') return <UserMessage desk={desk} message={row.message} />;
  if (role === 'assistant') return <Markdown text={text} />;
  if (role === 'system') return <p class="chat-note">{text}</p>;
  if (role !== 'error') return <ToolCall {...row} />;
  return (
    <div class="chat-callout failure">
      <Icon name="alert" />
      <p>{code === 'NOT_LOGGED_IN' ? 'Claude Code was not signed in. Sign in, and send that again.' : text}</p>
      {SIGN_IN_CODES.includes(code) && (
        <Button onClick={() => desk.host.openTerminal(CLAUDE_LOGIN_PROFILE)}>Sign in</Button>
      )}
    </div>
  );
}

export function Message({ desk, row }: { desk: Desk; row: Row }) {
  return (
    <div class={`chat-row ${row.message.role}`}>
      <Body desk={desk} row={row} />
      {row.outcome && (
        <p class="chat-outcome" title="The time of this run, and Claude Code's estimate of its cost">
          {describeRun(row.outcome)}
        </p>
      )}
    </div>
  );
}

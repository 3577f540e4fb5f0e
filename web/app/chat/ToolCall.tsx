// A tool call in the transcript: one line, which unfolds to its input and its result.
import { useComputed } from '@preact/signals';
import { useState } from 'preact/hooks';
import { type ChatMessage, PLAN_TOOL, QUESTION_TOOL, type Task } from '../../client/chat-protocol.ts';
import { Icon } from '../ui/Icon.tsx';
import type { Desk } from './desk.ts';
import { plainOutput, revealHidden } from './format.ts';
import { TaskOutput, TaskState } from './progress/Task.tsx';
import type { Row } from './rows.ts';
import { storedImages } from './StoredImages.tsx';
import { ToolInput } from './ToolInput.tsx';

const TOOL_LABELS = new Map([
  [QUESTION_TOOL, 'Question'],
  [PLAN_TOOL, 'Plan'],
]);

/** Kept outside the rows, which are taken down when they are far out of sight. */
const unfolded = new WeakSet<ChatMessage>();

const REFUSALS = new Map([
  [QUESTION_TOOL, 'Skipped'],
  [PLAN_TOOL, 'Not approved'],
]);

/** The model wrote the input, so it may have any shape. */
function questionsIn({ toolName, input }: ChatMessage): string[] {
  const questions = toolName === QUESTION_TOOL && Array.isArray(input?.questions) ? input.questions : [];
  return questions.map((entry) => entry?.question).filter((question) => typeof question === 'string');
}

function Details({ desk, message, result, task }: Pick<Row, 'message' | 'result'> & { desk: Desk; task?: Task }) {
  const questions = questionsIn(message);
  const answers = new Map(Object.entries(result?.answers ?? {}));
  return (
    <div class="chat-tool-body">
      {questions.length ? (
        <dl class="chat-answers">
          {questions.map((question) => (
            <div key={question}>
              <dt>{question}</dt>
              <dd>{answers.get(question)}</dd>
            </div>
          ))}
        </dl>
      ) : (
        <ToolInput toolName={message.toolName} input={message.input} changes={result?.changes} />
      )}
      {task && <TaskOutput desk={desk} task={task} />}
      {result && !task && !answers.size && (
        <pre class="chat-output result">{plainOutput(result.text) || 'No output'}</pre>
      )}
    </div>
  );
}

export function ToolCall({ desk, message, result, isRunning }: Row & { desk: Desk }) {
  // The result of such a call says only that it has begun.
  const task = useComputed(() =>
    desk.thread.value.tasks.find(({ toolUseId }) => toolUseId && toolUseId === message.toolUseId),
  ).value;
  const [isOpen, setOpen] = useState(unfolded.has(message));
  const toggle = ({ currentTarget: { open } }: { currentTarget: HTMLDetailsElement }) => {
    unfolded[open ? 'add' : 'delete'](message);
    setOpen(open);
  };
  const { role, toolName = 'Tool', text, parentToolUseId } = message;
  const asked = result?.answers ? Object.values(result.answers).join('; ') : questionsIn(message).join(' ');
  return (
    <>
      <details class={parentToolUseId ? 'chat-tool nested' : 'chat-tool'} open={isOpen} onToggle={toggle}>
        <summary>
          <Icon name="chevronRight" size={14} />
          <b>{TOOL_LABELS.get(toolName) ?? toolName}</b>
          <code>{asked || (role === 'tool_use' && text !== toolName && revealHidden(text))}</code>
          {result?.isDenied && <span>{REFUSALS.get(toolName) ?? 'Denied'}</span>}
          {result?.isError && !result.isDenied && <span class="error">Failed</span>}
          {task && <TaskState task={task} />}
          {!result && !task && isRunning && <span class="spinner" role="img" aria-label="Running" />}
        </summary>
        {isOpen && <Details desk={desk} message={message} result={result} task={task} />}
      </details>
      {result?.images && <div class="chat-images chat-tool-images">{storedImages(desk, result)}</div>}
    </>
  );
}

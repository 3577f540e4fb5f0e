// One background command or subagent: its state, its output, and the way to end it.
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Task } from '../../../client/chat-protocol.ts';
import { Button } from '../../ui/Button.tsx';
import { Icon } from '../../ui/Icon.tsx';
import type { Desk } from '../desk.ts';
import { plainOutput, revealHidden } from '../format.ts';

const REFRESH_MS = 1000;
const SHOWN_STEPS = 20;
const STATES = {
  running: 'Running',
  completed: 'Finished',
  failed: 'Failed',
  stopped: 'Stopped',
  interrupted: 'Interrupted',
};

export function TaskState({ task: { status } }: { task: Task }) {
  if (status === 'running') return <span class="spinner" role="img" aria-label={STATES.running} />;
  return <span class={status === 'failed' ? 'error' : undefined}>{STATES[status]}</span>;
}

/** A command's output is read only while someone looks at it. */
function useRefresh(desk: Desk, { id: taskId, status, kind }: Task): void {
  useEffect(() => {
    if (status !== 'running' || kind === 'subagent') return;
    const chatId = desk.chatId.value;
    let isAsking = false;
    const ask = async () => {
      if (isAsking || document.hidden || desk.isListShown.peek()) return;
      isAsking = true;
      // It is asked again in a moment, and the task's own state says if it is gone.
      await desk.client.request('task.refresh', { chatId, taskId }).catch(() => {});
      isAsking = false;
    };
    void ask();
    const timer = setInterval(ask, REFRESH_MS);
    return () => clearInterval(timer);
  }, [taskId, status]);
}

/** It follows the end of the text, unless the reader has scrolled up. */
export function TaskOutput({ desk, task, steps = [] }: { desk: Desk; task: Task; steps?: string[] }) {
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  const text = plainOutput([...steps, task.output ?? ''].join('\n')).trimEnd();
  useRefresh(desk, task);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);
  const onScroll = ({ currentTarget: { scrollHeight, scrollTop, clientHeight } }: { currentTarget: HTMLElement }) => {
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 8;
  };
  const nothing = task.status === 'running' ? 'No output yet' : task.output === '' ? 'No output' : 'No output was kept';
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it
    <pre ref={box} class="chat-output result chat-task-output" tabIndex={0} onScroll={onScroll}>
      {text || nothing}
    </pre>
  );
}

export function TaskRow({ desk, task }: { desk: Desk; task: Task }) {
  const [isOpen, setOpen] = useState(false);
  const description = revealHidden(task.description);
  const end = () => {
    desk.client.request('task.stop', { chatId: desk.chatId.value, taskId: task.id }).catch(desk.report);
    desk.focusAfterAction();
  };
  const steps = () =>
    desk.thread.value.messages
      .filter(
        ({ role, parentToolUseId }) => role === 'tool_use' && task.toolUseId && parentToolUseId === task.toolUseId,
      )
      .slice(-SHOWN_STEPS)
      .map(({ toolName, text }) => `${toolName} ${revealHidden(text)}`);
  return (
    <li>
      <details class="chat-tool" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>
          <Icon name="chevronRight" size={14} />
          {task.kind === 'subagent' && <b>Subagent</b>}
          <span class="chat-progress-text" title={description}>
            {description}
          </span>
          <TaskState task={task} />
        </summary>
        {isOpen && <TaskOutput desk={desk} task={task} steps={steps()} />}
      </details>
      {task.status === 'running' && <Button icon="close" label={`End ${description}`} title="End it" onClick={end} />}
    </li>
  );
}

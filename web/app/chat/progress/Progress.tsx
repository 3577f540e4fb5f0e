// Above the message box: the plan, what runs in the background, and the wake-ups. Each is there only while there is one.
import './progress.css';
import type { PlanEntry, Wakeup } from '../../../client/chat-protocol.ts';
import { Button } from '../../ui/Button.tsx';
import { Icon } from '../../ui/Icon.tsx';
import { clockTime } from '../../upkeep/words.ts';
import type { Desk } from '../desk.ts';
import { revealHidden } from '../format.ts';
import { offerToEndTasks } from './end-tasks.ts';
import { TaskRow } from './Task.tsx';

const STEPS = { pending: 'To do', in_progress: 'Under way', completed: 'Done' };

function Plan({ plan }: { plan: PlanEntry[] }) {
  const done = plan.filter(({ status }) => status === 'completed').length;
  const current = plan.find(({ status }) => status === 'in_progress');
  return (
    <li>
      <details class="chat-tool">
        <summary>
          <Icon name="chevronRight" size={14} />
          <b>Plan</b>
          <span class="chat-progress-text">{current?.content}</span>
          {done} of {plan.length} done
        </summary>
        <ol class="chat-plan">
          {plan.map(({ content, status }, index) => (
            <li key={index} class={status}>
              <span role="img" aria-label={STEPS[status]}>
                {status !== 'pending' && <Icon name={status === 'completed' ? 'check' : 'arrowRight'} size={14} />}
              </span>
              <span dir="auto">{content}</span>
            </li>
          ))}
        </ol>
      </details>
    </li>
  );
}

function WakeupRow({ desk, wakeup: { id, at, prompt, isRecurring } }: { desk: Desk; wakeup: Wakeup }) {
  const cancel = () => {
    desk.client.request('wakeup.cancel', { chatId: desk.chatId.value, wakeupId: id }).catch(desk.report);
    desk.focusAfterAction();
  };
  return (
    <li>
      <details class="chat-tool">
        <summary>
          <Icon name="chevronRight" size={14} />
          <b>Wake-up</b>
          <span class="chat-progress-text">{revealHidden(prompt)}</span>
          {[at && clockTime(at), isRecurring && 'repeats'].filter(Boolean).join(', ')}
        </summary>
        <pre class="chat-output result">{revealHidden(prompt)}</pre>
      </details>
      <Button icon="close" label="Cancel the wake-up" onClick={cancel} />
    </li>
  );
}

export function Progress({ desk }: { desk: Desk }) {
  const { plan, tasks, wakeups, messages } = desk.thread.value;
  // One that has ended stays until the next message, and after that under its tool call.
  const askedAt = messages.findLast(({ role }) => role === 'user')?.createdAt ?? 0;
  const shown = tasks.filter(({ status, endedAt = 0 }) => status === 'running' || endedAt >= askedAt);
  const running = shown.filter(({ status }) => status === 'running').length;
  if (!plan.length && !shown.length && !wakeups.length) return null;
  return (
    <ul class="chat-progress" aria-label="Progress">
      {plan.length > 0 && <Plan plan={plan} />}
      {running > 1 && (
        <li class="chat-progress-all">
          <span>{running} running in the background</span>
          <Button variant="quiet" onClick={() => offerToEndTasks(desk)}>
            End all
          </Button>
        </li>
      )}
      {shown.map((task) => (
        <TaskRow key={task.id} desk={desk} task={task} />
      ))}
      {wakeups.map((wakeup) => (
        <WakeupRow key={wakeup.id} desk={desk} wakeup={wakeup} />
      ))}
    </ul>
  );
}

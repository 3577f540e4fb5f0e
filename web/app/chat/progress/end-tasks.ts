// Ending all that the shown chat runs in the background.
import { confirm } from '../../ui/confirm.tsx';
import type { Desk } from '../desk.ts';

const NAMED_TASKS = 5;

/** Asks first, and does nothing if none runs. After Stop the process ends too, or their ends might set it to work again. */
export async function offerToEndTasks(desk: Desk, { isAfterStop = false } = {}): Promise<void> {
  const chatId = desk.chatId.value;
  const running = desk.thread.value.tasks.filter(({ status }) => status === 'running');
  if (!running.length) return;
  const names = running.slice(0, NAMED_TASKS).map(({ description }) => `“${description.slice(0, 80)}”`);
  const more = running.length > NAMED_TASKS ? `, and ${running.length - NAMED_TASKS} more` : '';
  const isOne = running.length === 1;
  const question = {
    title: isOne ? 'End the background task?' : `End all ${running.length} background tasks?`,
    text: `Still running: ${names.join(', ')}${more}.`,
    action: isOne ? 'End it' : 'End them all',
    refusal: 'Leave running',
    isUnasked: isAfterStop,
  };
  const end = (): Promise<unknown> =>
    isAfterStop
      ? desk.client.request('run.stop', { chatId, background: true })
      : Promise.all(running.map(({ id: taskId }) => desk.client.request('task.stop', { chatId, taskId })));
  if (await confirm(question)) end().catch(desk.report);
  desk.focusAfterAction();
}

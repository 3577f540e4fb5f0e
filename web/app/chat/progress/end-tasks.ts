// Ending all that the shown chat runs in the background.
import { confirm } from '../../ui/confirm.tsx';
import type { Desk } from '../desk.ts';

const NAMED_TASKS = 5;

/** Asks first, and does nothing if none runs. */
export async function offerToEndTasks(desk: Desk): Promise<void> {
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
  };
  if (await confirm(question)) desk.client.request('run.stop', { chatId, background: true }).catch(desk.report);
  desk.focusAfterAction();
}

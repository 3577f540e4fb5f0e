// Stops what the shown chat is doing.
import { Button } from '../ui/Button.tsx';
import type { Desk } from './desk.ts';
import { offerToEndTasks } from './progress/end-tasks.ts';

export function stopRun(desk: Desk): void {
  desk.conversation?.stop().catch(desk.report);
  desk.focusAfterAction();
  void offerToEndTasks(desk, { isAfterStop: true });
}

export function StopButton({ desk }: { desk: Desk }) {
  const state = desk.chat.value?.state;
  if (state !== 'running' && state !== 'waiting') return null;
  return (
    <Button
      variant="plain"
      class="chat-stop"
      icon="stop"
      label="Stop"
      title="Stop (Esc)"
      onClick={() => stopRun(desk)}
    />
  );
}

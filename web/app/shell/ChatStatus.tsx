// In the status bar: the chats that are working, unless the open pane shows that already.
import { layout } from '../preferences.ts';
import { COMMANDS } from './commands.ts';
import type { Workspace } from './workspace.ts';

export function ChatStatus({ workspace }: { workspace: Workspace }) {
  const { busyChats, problem } = workspace.events;
  const isOpen = layout.isChatOpen.value;
  const working = busyChats.value?.filter(({ state, hasBackgroundWork }) => state === 'running' || hasBackgroundWork);
  if (!working?.length || problem.value || (isOpen && !working.some((chat) => chat.hasBackgroundWork))) return null;
  return (
    <button type="button" class="status-item upkeep-item" onClick={() => isOpen || COMMANDS.chat.run(workspace)}>
      <span>{working.length === 1 ? '1 chat' : `${working.length} chats`} working</span>
    </button>
  );
}

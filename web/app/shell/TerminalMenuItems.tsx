// The menu's items for prompts and for two terminals side by side, each shown only where it can work.
import { hasPrompts } from '../../client/terminal-prompts.ts';
import type { Tab } from '../terminal/tab.ts';
import type { IconName } from '../ui/Icon.tsx';
import { MenuItem } from '../ui/Menu.tsx';
import { COMMANDS, keysOf } from './commands.ts';
import type { Workspace } from './workspace.ts';

export function TerminalMenuItems({ workspace, tab }: { workspace: Workspace; tab: Tab }) {
  const item = (name: keyof typeof COMMANDS, icon: IconName, label = COMMANDS[name].label) => (
    <MenuItem icon={icon} keys={keysOf(COMMANDS[name])} onSelect={() => COMMANDS[name].run(workspace)}>
      {label}
    </MenuItem>
  );
  const { xterm } = tab.view;
  const isMarked = hasPrompts(xterm);
  const canSplit = !workspace.me.share && workspace.hasRoomForTwo.value;
  return (
    <>
      {isMarked && item('copyOutput', 'copy')}
      {isMarked && item('previousPrompt', 'arrowUp')}
      {isMarked && xterm.hasSelection() && item('nextPrompt', 'arrowDown')}
      {canSplit && item('split', 'columns', workspace.pair.value.length > 0 ? 'Show one terminal' : undefined)}
    </>
  );
}

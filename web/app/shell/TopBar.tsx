// The bar above the terminals: the tabs, and what opens a terminal, a panel or the menu.
import { isNarrow, layout } from '../preferences.ts';
import { Button } from '../ui/Button.tsx';
import { Menu, MenuItem } from '../ui/Menu.tsx';
import { COMMANDS, keysOf, openTerminal } from './commands.ts';
import { MainMenu } from './MainMenu.tsx';
import { TabStrip } from './TabStrip.tsx';
import type { Workspace } from './workspace.ts';

export function TopBar({ workspace, chatCalls }: { workspace: Workspace; chatCalls: boolean }) {
  const { me } = workspace;
  return (
    <header class="top-bar">
      <h1 class="visually-hidden">Sandterm</h1>
      <TabStrip workspace={workspace} />
      {!me.share && <NewTerminal workspace={workspace} />}
      <span class="spacer" />
      {!me.share && <PanelButtons workspace={workspace} chatCalls={chatCalls} />}
      <MainMenu workspace={workspace} />
    </header>
  );
}

function NewTerminal({ workspace }: { workspace: Workspace }) {
  const { profiles = [] } = workspace.me;
  const items = profiles.map(({ name }) => (
    <MenuItem key={name} icon="terminal" onSelect={() => openTerminal(workspace, name)}>
      {name}
    </MenuItem>
  ));
  const hasChoice = profiles.length > 1;
  if (hasChoice && isNarrow.value) {
    return (
      <Menu icon="plus" label="New terminal">
        {items}
      </Menu>
    );
  }
  return (
    <>
      <Button
        icon="plus"
        label="New terminal"
        title={`New terminal (${keysOf(COMMANDS.open)})`}
        onClick={() => openTerminal(workspace)}
      />
      {hasChoice && (
        <Menu id="profiles" icon="chevronDown" label="Profiles">
          {items}
        </Menu>
      )}
    </>
  );
}

function PanelButtons({ workspace, chatCalls }: { workspace: Workspace; chatCalls: boolean }) {
  const buttons = [
    { command: COMMANDS.files, icon: 'folder', isOpen: layout.isFilesOpen.value, calls: false },
    { command: COMMANDS.chat, icon: 'chat', isOpen: layout.isChatOpen.value, calls: chatCalls },
  ] as const;
  return buttons.map(({ command, icon, isOpen, calls }) => (
    <Button
      key={icon}
      variant="quiet"
      class={calls ? 'calling' : ''}
      icon={icon}
      label={command.label}
      title={`${command.label} (${keysOf(command)})`}
      aria-pressed={isOpen}
      aria-description={calls ? 'A chat is waiting or has finished' : undefined}
      onClick={() => command.run(workspace)}
    >
      {!isNarrow.value && command.label}
    </Button>
  ));
}

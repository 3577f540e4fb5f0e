// The signed-in page: the top bar, the terminals with what sits beside them, and the status bar.
import './shell.css';
import { type Signal, useSignal, useSignalEffect } from '@preact/signals';
import { useLayoutEffect, useMemo } from 'preact/hooks';
import type { Api } from '../../client/api.ts';
import type { Me } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { isNarrow, isTouch, layout } from '../preferences.ts';
import { KeyBar } from '../terminal/KeyBar.tsx';
import { TerminalPane } from '../terminal/TerminalPane.tsx';
import { Button } from '../ui/Button.tsx';
import { Menu, MenuItem } from '../ui/Menu.tsx';
import { notify } from '../ui/notices.tsx';
import { ChatSide } from './ChatSide.tsx';
import { COMMANDS, closePanel, keysOf, listenForShortcuts, showDialog, uncoverTerminal } from './commands.ts';
import { Dialogs } from './Dialogs.tsx';
import { MainMenu } from './MainMenu.tsx';
import { FilesPanel } from './parts.tsx';
import { IdleWarning, StatusBar } from './StatusBar.tsx';
import { TabStrip } from './TabStrip.tsx';
import { Workspace } from './workspace.ts';

export function Shell({ api, me }: { api: Api; me: Me }) {
  const workspace = useMemo(() => new Workspace(api, me), []);
  const openTerminal = (profile?: string) => {
    uncoverTerminal();
    workspace.open(profile);
  };
  const host = useMemo((): Host => ({ api, me, notify, openTerminal }), []);
  const chatCalls = useSignal(false);
  useLayoutEffect(() => {
    workspace.start();
    const lifetime = new AbortController();
    listenForShortcuts(workspace, lifetime.signal);
    watchWindow(lifetime.signal);
    return () => {
      lifetime.abort();
      workspace.dispose();
      showDialog()();
      document.title = 'Sandterm';
    };
  }, []);
  useLayoutEffect(() => {
    if (workspace.focusRequests.value > 0) workspace.active.value?.focus();
  }, [workspace.focusRequests.value]);
  useWindowTitle(workspace, chatCalls);

  const active = workspace.active.value;
  const isViewOnly = me.share?.writable === false;
  const showsFiles = !me.share && layout.isFilesOpen.value;
  const isCovered = isNarrow.value && !me.share && (showsFiles || layout.isChatOpen.value);
  const callForChat = () => {
    chatCalls.value = document.hidden || !layout.isChatOpen.value;
  };

  return (
    <div class={isViewOnly ? 'shell view-only' : 'shell'}>
      <header class="top-bar">
        <h1 class="visually-hidden">Sandterm</h1>
        <TabStrip workspace={workspace} />
        {!me.share && <NewTerminal me={me} open={openTerminal} />}
        <span class="spacer" />
        {!me.share && <PanelButtons workspace={workspace} chatCalls={chatCalls.value} />}
        <MainMenu workspace={workspace} />
      </header>
      <div class="panes">
        {showsFiles && (
          <aside class="side files-side" aria-label="Files">
            <FilesPanel host={host} onClose={() => closePanel(workspace, 'isFilesOpen')} />
          </aside>
        )}
        <main class="terminals" inert={isCovered}>
          {workspace.tabs.value.map((tab) => (
            <TerminalPane
              key={tab.key}
              host={host}
              tab={tab}
              isActive={tab === active}
              onClose={() => workspace.close(tab)}
            />
          ))}
          {!active && (workspace.isLoaded.value ? <NoTerminals me={me} open={openTerminal} /> : <Loading />)}
          {active && isTouch.value && !isViewOnly && <KeyBar tab={active} />}
        </main>
        {!me.share && (
          <ChatSide host={host} onClose={() => closePanel(workspace, 'isChatOpen')} onAttention={callForChat} />
        )}
        <IdleWarning workspace={workspace} />
      </div>
      <StatusBar workspace={workspace} />
      <Dialogs workspace={workspace} host={host} />
    </div>
  );
}

function watchWindow(signal: AbortSignal): void {
  const noteFocus = ({ target }: FocusEvent) => {
    layout.isChatFocused.value = !!(target as Element).closest('.chat-side');
  };
  // A file dropped beside its target would replace the page.
  const ignore = (event: DragEvent) => event.dataTransfer?.types.includes('Files') && event.preventDefault();
  addEventListener('focusin', noteFocus, { signal });
  addEventListener('dragover', ignore, { signal });
  addEventListener('drop', ignore, { signal });
}

/** The browser's tab is named after the terminal, and marked while something calls for the user. */
function useWindowTitle({ tabs, active, sandbox }: Workspace, chatCalls: Signal<boolean>): void {
  useSignalEffect(() => {
    const isCalled =
      chatCalls.value || sandbox.value?.stopsSoon || tabs.value.some(({ mark }) => mark.value === 'bell');
    document.title = `${isCalled ? '● ' : ''}${active.value ? `${active.value.label.value} – ` : ''}Sandterm`;
  });
  useSignalEffect(() => {
    const [tab, isChatOpen] = [active.value, layout.isChatOpen.value];
    const noteSeen = () => {
      if (document.hidden) return;
      if (tab) tab.mark.value = undefined;
      if (isChatOpen) chatCalls.value = false;
    };
    noteSeen();
    document.addEventListener('visibilitychange', noteSeen);
    return () => document.removeEventListener('visibilitychange', noteSeen);
  });
}

interface OpenerProps {
  me: Me;
  open(profile?: string): void;
}

function NewTerminal({ me: { profiles = [] }, open }: OpenerProps) {
  const items = profiles.map(({ name }) => (
    <MenuItem key={name} icon="terminal" onSelect={() => open(name)}>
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
        onClick={() => open()}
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
      aria-description={calls ? 'Claude is waiting or has finished' : undefined}
      onClick={() => command.run(workspace)}
    >
      {!isNarrow.value && command.label}
    </Button>
  ));
}

function Loading() {
  return (
    <div class="terminal-waiting" role="status">
      <span class="spinner" />
      Connecting…
    </div>
  );
}

function NoTerminals({ me: { profiles = [] }, open }: OpenerProps) {
  return (
    <div class="no-terminals">
      <p class="muted">No terminal is open.</p>
      <div>
        {profiles.map(({ name }) => (
          <Button key={name} icon="terminal" onClick={() => open(name)}>
            {name}
          </Button>
        ))}
      </div>
    </div>
  );
}

// The signed-in page: the top bar, the terminals with what sits beside them, and the status bar.
import './shell.css';
import { useComputed, useSignal } from '@preact/signals';
import { useLayoutEffect, useMemo } from 'preact/hooks';
import type { Host } from '../host.ts';
import { isNarrow, isTouch, layout } from '../preferences.ts';
import { PreviewSide } from '../previews/PreviewSide.tsx';
import type { SignedIn } from '../session/session.ts';
import { SetupBanner } from '../setup/SetupBanner.tsx';
import { KeyBar } from '../terminal/KeyBar.tsx';
import { Button } from '../ui/Button.tsx';
import { cancelConfirmations } from '../ui/confirm.tsx';
import { clearNotices, notify } from '../ui/notices.tsx';
import { DiskHoldNotice } from '../upkeep/UpkeepStatus.tsx';
import { ChatSide } from './ChatSide.tsx';
import { closePanel, listenForShortcuts, openTerminal, showDialog } from './commands.ts';
import { Dialogs } from './Dialogs.tsx';
import { FilesPanel } from './parts.tsx';
import { IdleWarning, StatusBar } from './StatusBar.tsx';
import { Terminals } from './Terminals.tsx';
import { TopBar } from './TopBar.tsx';
import { useClearWhenSeen, useWindowTitle, watchWindow } from './window.ts';
import { Workspace } from './workspace.ts';

export function Shell({ session }: { session: SignedIn }) {
  const { api, me, signal } = session;
  const workspace = useMemo(() => new Workspace(session), []);
  const host = useMemo(
    (): Host => ({
      api,
      me: workspace.me,
      signal,
      events: workspace.events,
      notify,
      openTerminal: (name) => openTerminal(workspace, name),
    }),
    [workspace.me],
  );
  const chatHasNews = useSignal(false);
  const chatCalls = useComputed(
    () => chatHasNews.value || !!workspace.events.busyChats.value?.some(({ state }) => state === 'waiting'),
  );
  useLayoutEffect(() => {
    if (session.isFromElsewhere) notify(`This browser is now signed in as ${me.name}.`, undefined, { isKept: true });
    workspace.start();
    listenForShortcuts(workspace, signal);
    watchWindow(signal);
    return () => {
      workspace.dispose();
      showDialog()();
      cancelConfirmations();
      clearNotices();
      document.title = 'Sandterm';
    };
  }, []);
  useLayoutEffect(() => {
    if (workspace.focusRequests.value > 0) workspace.active.value?.focus();
  }, [workspace.focusRequests.value]);
  useWindowTitle(workspace, chatCalls);
  useClearWhenSeen(workspace, chatHasNews);

  const active = workspace.active.value;
  const isViewOnly = me.share?.writable === false;
  const showsFiles = !me.share && layout.isFilesOpen.value;
  const isCovered = isNarrow.value && !me.share && (showsFiles || layout.isChatOpen.value);
  const callForChat = () => {
    chatHasNews.value = document.hidden || !layout.isChatOpen.value;
  };

  return (
    <div class={isViewOnly ? 'shell view-only' : 'shell'}>
      <TopBar workspace={workspace} chatCalls={chatCalls.value} />
      <div class="panes">
        {showsFiles && (
          <aside class="side files-side" aria-label="Files">
            <FilesPanel host={host} onClose={() => closePanel(workspace, 'isFilesOpen')} />
          </aside>
        )}
        <main class="terminals" inert={isCovered}>
          <Terminals workspace={workspace} host={host} isCovered={isCovered} />
          {!active &&
            (workspace.isLoaded.value ? (
              <NoTerminals workspace={workspace} />
            ) : (
              <Loading problem={workspace.events.problem.value} />
            ))}
          {active && isTouch.value && !isViewOnly && <KeyBar tab={active} />}
        </main>
        <PreviewSide host={host} onClose={() => workspace.focusRequests.value++} />
        {!me.share && (
          <ChatSide host={host} onClose={() => closePanel(workspace, 'isChatOpen')} onAttention={callForChat} />
        )}
        <SetupBanner host={host} onClose={() => workspace.focusRequests.value++} />
        <IdleWarning workspace={workspace} />
      </div>
      <DiskHoldNotice events={workspace.events} />
      <StatusBar workspace={workspace} host={host} />
      <Dialogs workspace={workspace} host={host} />
    </div>
  );
}

function Loading({ problem }: { problem?: string }) {
  return (
    <div class="terminal-waiting" role="status">
      <span class="spinner" />
      Connecting… {problem}
    </div>
  );
}

function NoTerminals({ workspace }: { workspace: Workspace }) {
  return (
    <div class="no-terminals">
      <p class="muted">No terminal is open.</p>
      <div>
        {workspace.me.profiles?.map(({ name }) => (
          <Button key={name} icon="terminal" onClick={() => openTerminal(workspace, name)}>
            {name}
          </Button>
        ))}
      </div>
    </div>
  );
}

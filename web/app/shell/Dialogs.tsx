// The dialog that is open, if any.
import './dialogs.css';
import { useLayoutEffect, useMemo } from 'preact/hooks';
import { isApple } from '../../client/platform.ts';
import { MAX_NAME_CHARS } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { SelectText } from '../terminal/SelectText.tsx';
import type { Tab } from '../terminal/tab.ts';
import { Dialog } from '../ui/Dialog.tsx';
import { RenameDialog } from '../ui/RenameDialog.tsx';
import { COMMANDS, dialog, keysOf, showDialog } from './commands.ts';
import {
  AccountDialog,
  AdminPage,
  AwakeDialog,
  CloneDialog,
  DiskDialog,
  JobsDialog,
  NetworkDialog,
  RecordingsDialog,
  SettingsDialog,
  SetupDialog,
  ShareDialog,
  TemplateDialog,
} from './parts.tsx';
import type { Workspace } from './workspace.ts';

const onClose = showDialog();

export function Dialogs({ workspace, host }: { workspace: Workspace; host: Host }) {
  const [name, tab] = [dialog.value, workspace.active.value];
  // A terminal can be closed from another window, and its dialog must not go on to share or rename the next one.
  const subject = useMemo(() => tab, [name]);
  const isOrphan = subject !== tab && (name === 'text' || name === 'rename' || name === 'share');
  useLayoutEffect(() => {
    if (isOrphan) onClose();
  }, [isOrphan]);
  if (isOrphan) return null;
  if (name === 'account') return <AccountDialog host={host} onClose={onClose} />;
  if (name === 'settings') return <SettingsDialog host={host} onClose={onClose} />;
  if (name === 'admin') return <AdminPage host={host} onClose={onClose} />;
  if (name === 'network') return <NetworkDialog host={host} onClose={onClose} />;
  if (name === 'templates') return <TemplateDialog host={host} onClose={onClose} />;
  if (name === 'clone') return <CloneDialog host={host} onClose={onClose} />;
  if (name === 'setup') return <SetupDialog host={host} onClose={onClose} />;
  if (name === 'recordings') return <RecordingsDialog host={host} onClose={onClose} />;
  if (name === 'disk') return <DiskDialog host={host} onClose={onClose} />;
  if (name === 'awake') return <AwakeDialog host={host} onClose={onClose} />;
  if (name === 'jobs') return <JobsDialog host={host} onClose={onClose} />;
  if (name === 'shortcuts') return <Shortcuts />;
  if (name === 'text' && tab) return <SelectText tab={tab} onClose={onClose} />;
  if (name === 'rename' && tab) return <Rename workspace={workspace} tab={tab} />;
  return name === 'share' && tab?.id ? <ShareDialog host={host} terminalId={tab.id} onClose={onClose} /> : null;
}

function Rename({ workspace, tab }: { workspace: Workspace; tab: Tab }) {
  return (
    <RenameDialog
      title="Rename this terminal"
      name={tab.name.peek() ?? ''}
      maxChars={MAX_NAME_CHARS}
      ifEmpty="With no name, the tab shows the program's title."
      onSave={(name) => workspace.rename(tab, name || null)}
      onClose={onClose}
    />
  );
}

function Shortcuts() {
  const clipboard = isApple ? 'Cmd' : 'Ctrl+Shift';
  const rows = [
    ...Object.values(COMMANDS).map((command) => [command.label, keysOf(command)]),
    ['Copy', `${clipboard}+C`],
    ['Paste', `${clipboard}+V`],
    ['New line in Claude Code', 'Shift+Enter'],
    ['Scroll back', 'Shift+PageUp'],
    ['Open a link', `${isApple ? 'Cmd' : 'Ctrl'}+click`],
    ['Select while a program has the mouse', `${isApple ? 'Option' : 'Shift'}+drag`],
  ];
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <dl class="shortcuts">
        {rows.map(([label, keys]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>
              {keys?.split('+').map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}

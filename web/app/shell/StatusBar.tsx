// The state of the connection and of the sandbox, and who else sees the terminal.
import './status-bar.css';
import type { TerminalInfo } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { NetworkStatus } from '../network/NetworkStatus.tsx';
import { PortOffers } from '../previews/PortOffers.tsx';
import { SetupStatus } from '../setup/SetupStatus.tsx';
import { TemplateStatus } from '../templates/TemplateStatus.tsx';
import { Button } from '../ui/Button.tsx';
import { Icon } from '../ui/Icon.tsx';
import { notifyError } from '../ui/notices.tsx';
import { UpkeepStatus } from '../upkeep/UpkeepStatus.tsx';
import { ChatStatus } from './ChatStatus.tsx';
import { showDialog } from './commands.ts';
import { SandboxStatus } from './SandboxStatus.tsx';
import type { Workspace } from './workspace.ts';

const CONNECTION = {
  connecting: 'Connecting',
  starting: 'Starting',
  connected: 'Connected',
  reconnecting: 'Reconnecting',
  exited: 'Ended',
  failed: 'Not connected',
};

function Watchers({ viewers }: { viewers: TerminalInfo['viewers'] }) {
  const guests = viewers.filter(({ guest }) => guest);
  const otherWindows = viewers.length - guests.length - 1;
  const who = guests.map(({ name, address, readOnly }) => `${name} (${address}${readOnly ? '' : ', can type'})`);
  return (
    <>
      {guests.length > 0 && (
        <button type="button" class="status-item watchers" title={who.join('\n')} onClick={showDialog('share')}>
          <Icon name="eye" size={14} />
          <span>
            {guests.length} watching: {[...new Set(guests.map(({ name }) => name))].join(', ')}
          </span>
        </button>
      )}
      {otherWindows > 0 && (
        <span class="status-item wide-only">
          Open in {otherWindows} other {otherWindows > 1 ? 'windows' : 'window'}
        </span>
      )}
    </>
  );
}

export function StatusBar({ workspace, host }: { workspace: Workspace; host: Host }) {
  const { me } = workspace;
  const tab = workspace.active.value;
  const isCutOff = !!workspace.events.problem.value;
  const state = tab?.state.value.name ?? (isCutOff ? 'reconnecting' : undefined);
  const sandbox = isCutOff ? undefined : workspace.events.sandbox.value;
  return (
    <footer class="status-bar">
      {state && <span class={`status-item connection ${state}`}>{CONNECTION[state]}</span>}
      {me.sandbox?.isolated && sandbox && <SandboxStatus sandbox={sandbox} workspace={workspace} />}
      {me.sandbox?.isolated === false && (
        <span class="status-item unisolated">
          <Icon name="alert" size={13} />
          <span>Not isolated: programs run directly on the server's machine</span>
        </span>
      )}
      <TemplateStatus host={host} onOpen={showDialog('templates')} />
      {me.share && <span class="status-item">Shared with you: {me.share.writable ? 'you can type' : 'view only'}</span>}
      {tab && state === 'connected' && <Watchers viewers={tab.viewers.value} />}
      <ChatStatus workspace={workspace} />
      <UpkeepStatus events={workspace.events} />
      <SetupStatus events={workspace.events} />
      <PortOffers host={host} />
      <NetworkStatus events={workspace.events} onOpen={showDialog('network')} />
      <span class="spacer" />
      {tab && <span class="status-item wide-only">{tab.size}</span>}
      {!me.share && <bdi class="status-item user-name">{me.name}</bdi>}
    </footer>
  );
}

export function IdleWarning({ workspace }: { workspace: Workspace }) {
  const { stopsSoon, stopsInMs = 0 } = workspace.events.sandbox.value ?? {};
  if (!stopsSoon || workspace.events.problem.value) return null;
  const minutes = Math.ceil(stopsInMs / 60_000);
  const stay = () => {
    workspace.askSandbox('keepalive').catch(notifyError);
    workspace.focusRequests.value++;
  };
  return (
    <div class="idle-warning" role="alert">
      <span>
        Your sandbox is idle, and stops {minutes > 1 ? `in ${minutes} minutes` : 'within a minute'}.{' '}
        <span class="muted">Files are kept; running programs end.</span>
      </span>
      <Button variant="primary" onClick={stay}>
        Keep it running
      </Button>
    </div>
  );
}

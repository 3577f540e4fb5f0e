// The user's own settings: git identity, time zone, dotfiles, notifications, ssh key and secrets.
import type { Host } from '../host.ts';
import { Loading, Problem } from '../team/parts.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { NotificationsSection } from './NotificationsSection.tsx';
import { PreferencesForm } from './PreferencesForm.tsx';
import { SecretsSection } from './SecretsSection.tsx';
import { SshKeySection } from './SshKeySection.tsx';
import './settings.css';

export function SettingsDialog({ host, onClose }: { host: Host; onClose(): void }) {
  const current = host.events.settings.value;
  return (
    <Dialog title="Settings" onClose={onClose}>
      {current ? (
        <div class="settings">
          <PreferencesForm host={host} settings={current.settings} />
          <NotificationsSection host={host} />
          <SshKeySection host={host} changedAt={current.sshKeyAt} />
          <SecretsSection host={host} secrets={current.secrets} />
        </div>
      ) : (
        <>
          <Problem text={host.events.problem.value} />
          <Loading />
        </>
      )}
    </Dialog>
  );
}

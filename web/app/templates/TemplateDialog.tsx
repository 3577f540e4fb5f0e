// Choosing among the user's templates, with what a switch ends and loses.
import './templates.css';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { TemplateInfo, TemplatesInfo } from '../../client/protocol.ts';
import { formatBytes } from '../files/format.ts';
import type { Host } from '../host.ts';
import { Problem } from '../team/parts.tsx';
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { ignoreRestOfDoubleClick } from '../ui/double-click.ts';

const NETWORKS = {
  internet: 'internet',
  allowlist: 'allowed hosts only',
  gateway: 'no network but Claude',
  none: 'no network',
};

const count = (amount: number, noun: string) => `${amount} ${noun}${amount === 1 ? '' : 's'}`;

function factsOf({ sandbox, profiles }: TemplateInfo): string {
  if (!sandbox) return `Profiles: ${profiles.join(', ')}`;
  const { image, cpus, memoryBytes, diskBytes, network, sudo, mounts } = sandbox;
  const size = [
    count(cpus, 'CPU'),
    `${formatBytes(memoryBytes)} memory`,
    diskBytes && `${formatBytes(diskBytes)} disk`,
  ];
  const facts = [image, ...size, NETWORKS[network], sudo && 'sudo', ...mounts].filter(Boolean);
  // A line breaks between facts, not inside one.
  return facts.map((fact) => `${fact}`.replaceAll(' ', '\u00a0')).join(' · ');
}

function Warning({ host: { me, events } }: { host: Host }) {
  const terminals = events.terminals.value?.filter(({ state }) => state !== 'exited').length;
  const chats = events.busyChats.value?.length;
  const running = [terminals && count(terminals, 'terminal'), chats && count(chats, 'running chat')].filter(Boolean);
  return (
    <p class="template-warning">
      Switching ends {running.length ? `${running.join(' and ')}, and all else` : 'everything'} that runs in your
      sandbox.{' '}
      {me.sandbox?.isolated
        ? `Your home folder, ${me.sandbox.workspace} and your chats are kept. Files anywhere else can be lost, such as those in /tmp and packages installed with sudo.`
        : 'Your files and chats are kept.'}
    </p>
  );
}

export function TemplateDialog({ host, onClose }: { host: Host; onClose(): void }) {
  const { current, offered = [] } = host.me.templates ?? {};
  const [picked, setPicked] = useState<string>();
  const [isSwitching, setSwitching] = useState(false);
  const [problem, setProblem] = useState<string>();
  const isOpen = useRef(true);
  // A reload of the config or another device can change these while it is open.
  const chosen = offered.find(({ name }) => name === picked)?.name ?? current;
  const hasChoice = offered.length > 1;
  useEffect(() => {
    if (!hasChoice) onClose();
  }, [hasChoice]);
  useEffect(
    () => () => {
      isOpen.current = false;
    },
    [],
  );

  async function switchToChosen() {
    if (isSwitching || chosen === current) return;
    ignoreRestOfDoubleClick();
    setProblem(undefined);
    setSwitching(true);
    try {
      const now = await host.api.request<TemplatesInfo>('PUT', 'api/templates/current', { body: { name: chosen } });
      if (host.signal.aborted) return;
      if (isOpen.current) onClose();
      host.openTerminal(now.offered.find(({ name }) => name === now.current)?.profiles[0] ?? '');
    } catch (error) {
      (isOpen.current ? setProblem : host.notify)((error as Error).message);
      setSwitching(false);
    }
  }

  const actions = (
    <>
      <Button onClick={onClose}>{isSwitching ? 'Close' : 'Cancel'}</Button>
      <Button variant="danger" aria-disabled={isSwitching || chosen === current} onClick={switchToChosen}>
        {isSwitching ? 'Switching…' : 'Switch'}
      </Button>
    </>
  );
  return (
    <Dialog title="Switch template" onClose={onClose} actions={actions}>
      <fieldset class="templates" aria-label="Templates" disabled={isSwitching}>
        {offered.map((template) => (
          <label key={template.name}>
            <input
              type="radio"
              name="template"
              checked={template.name === chosen}
              autofocus={template.name === current}
              onChange={() => setPicked(template.name)}
            />
            <span>
              <b>{template.name}</b> {template.name === current && <span class="team-tag">in use</span>}
              {template.description && <p>{template.description}</p>}
              <p class="muted">{factsOf(template)}</p>
            </span>
          </label>
        ))}
      </fieldset>
      <Warning host={host} />
      <Problem text={problem} />
    </Dialog>
  );
}

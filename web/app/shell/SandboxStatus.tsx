// The sandbox in the status bar: its state, what is wrong with it, and the offer to rebuild it.
import { useEffect, useState } from 'preact/hooks';
import type { SandboxInfo } from '../../client/protocol.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { Icon } from '../ui/Icon.tsx';
import { notifyError } from '../ui/notices.tsx';
import type { Workspace } from './workspace.ts';

const NEWER = {
  config: "The server's settings have changed since the sandbox started.",
  image: 'There is a newer image than the one that the sandbox runs.',
  supervisor: 'There is a newer supervisor, which is what keeps programs running while the server restarts.',
};

function describeState({ state, cause }: SandboxInfo): string {
  if (cause?.code === 'OUT_OF_MEMORY') return 'Sandbox ran out of memory';
  return cause?.code === 'SANDBOX_IDLE' ? 'Sandbox stopped for idleness' : `Sandbox ${state}`;
}

/** Undefined if there is no more to say than its state. */
function headlineOf({ trouble, withoutSupervisor, outdated }: SandboxInfo): string | undefined {
  if (trouble) return 'Sandbox out of reach';
  if (withoutSupervisor) return 'Sandbox has no supervisor';
  return outdated && 'Sandbox can be updated';
}

function Details({ sandbox, workspace }: { sandbox: SandboxInfo; workspace: Workspace }) {
  const { trouble, withoutSupervisor, outdated } = sandbox;
  if (trouble) return <p>{trouble} Your programs may well be running. The page carries on when it is back.</p>;
  const reasons = outdated?.filter((reason) => reason !== 'supervisor' || !withoutSupervisor);
  return (
    <>
      {withoutSupervisor && (
        <p>
          {withoutSupervisor} Without one, terminals and chats end when the server restarts, and previews, forwarded
          ports and ssh do not work.
        </p>
      )}
      {!!reasons?.length && <p>{reasons.map((reason) => NEWER[reason]).join(' ')} Its next start updates it.</p>}
      {outdated && (
        <p>
          Rebuilding now ends every terminal and running chat in it. Your home folder, {workspace.me.sandbox?.workspace}{' '}
          and your chats are kept. Files anywhere else, such as in /tmp, are lost.
        </p>
      )}
    </>
  );
}

export function SandboxStatus({ sandbox, workspace }: { sandbox: SandboxInfo; workspace: Workspace }) {
  const [isOpen, setOpen] = useState(false);
  const headline = headlineOf(sandbox);
  const close = () => {
    setOpen(false);
    workspace.focusRequests.value++;
  };
  // It came back, or was rebuilt from another window.
  useEffect(() => {
    if (isOpen && !headline) close();
  });
  if (!headline) {
    return (
      <span class="status-item" title={sandbox.cause?.message ?? sandbox.progress}>
        {describeState(sandbox)}
      </span>
    );
  }

  const rebuild = () => {
    close();
    workspace.askSandbox('rebuild').catch(notifyError);
  };
  const actions = sandbox.outdated && !sandbox.trouble && (
    <>
      <Button onClick={close}>Later</Button>
      <Button variant="danger" onClick={rebuild}>
        Rebuild
      </Button>
    </>
  );
  return (
    <>
      <button
        type="button"
        class={`status-item sandbox-note ${sandbox.trouble ? 'trouble' : ''}`}
        onClick={() => setOpen(true)}
      >
        {sandbox.trouble && <Icon name="alert" size={13} />}
        <span>{headline}</span>
      </button>
      {isOpen && (
        <Dialog title={headline} onClose={close} actions={actions}>
          <Details sandbox={sandbox} workspace={workspace} />
        </Dialog>
      )}
    </>
  );
}

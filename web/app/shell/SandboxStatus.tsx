// The sandbox in the status bar: its state, what is wrong with it, and the offer to rebuild it.
import { useEffect, useState } from 'preact/hooks';
import type { SandboxInfo } from '../../client/protocol.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { Icon } from '../ui/Icon.tsx';
import { notifyError } from '../ui/notices.tsx';
import { whatIsKept } from './rebuild.ts';
import type { Workspace } from './workspace.ts';

const NEWER = {
  config: "The server's settings have changed since the sandbox was made.",
  image: 'There is a newer image than the one that the sandbox was made from.',
  supervisor: 'There is a newer supervisor, which is what keeps programs running while the server restarts.',
};

function describeState({ state, cause }: SandboxInfo): string {
  if (cause?.code === 'OUT_OF_MEMORY') return 'Sandbox ran out of memory';
  return cause?.code === 'SANDBOX_IDLE' ? 'Sandbox stopped for idleness' : `Sandbox ${state}`;
}

/** Undefined if there is no more to say than its state. */
function headlineOf(sandbox: SandboxInfo): string | undefined {
  const { state, trouble, withoutSupervisor, entrypointProblem, outdated } = sandbox;
  if (trouble) return 'Sandbox out of reach';
  if (withoutSupervisor) return 'Sandbox has no supervisor';
  if (entrypointProblem) return "Sandbox's entrypoint did not finish";
  if (state === 'stopped' && isMadeAnew(sandbox)) return `${describeState(sandbox)}, will be rebuilt`;
  return state === 'running' && outdated ? 'Sandbox can be updated' : undefined;
}

/** Whether its next start replaces the container. A newer supervisor alone waits for a rebuild. */
const isMadeAnew = ({ outdated }: SandboxInfo) => !!outdated?.some((reason) => reason !== 'supervisor');

function Details({ sandbox, workspace }: { sandbox: SandboxInfo; workspace: Workspace }) {
  const { state, trouble, withoutSupervisor, entrypointProblem, outdated } = sandbox;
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
      {entrypointProblem && (
        <>
          <p class="sandbox-output">{entrypointProblem}</p>
          <p>Terminals and chats work, but a service or variables that the image sets up may be missing.</p>
        </>
      )}
      {!!reasons?.length && (
        <p>
          {reasons.map((reason) => NEWER[reason]).join(' ')} {isMadeAnew(sandbox) && 'Its next start rebuilds it.'}
        </p>
      )}
      {outdated && (
        <p>
          {state === 'running' && 'Rebuilding now ends every terminal and running chat in it. '}
          {whatIsKept(workspace)}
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

// For a user: what their sandbox was refused, and what it may reach. An admin gets the view in which to change that.
import type { EgressInfo } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { Rows } from '../team/parts.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { NetworkView } from './NetworkView.tsx';
import { keyOf } from './names.ts';
import { RefusalRow } from './RefusalRow.tsx';

function OwnView({ allow, refused }: EgressInfo) {
  return (
    <>
      <p class="muted">Your sandbox reaches only the allowed hosts. Admins see what was refused, and can allow it.</p>
      <Rows title="Refused" empty="Nothing was refused.">
        {refused.map((refusal) => (
          <RefusalRow key={keyOf(refusal)} refusal={refusal} />
        ))}
      </Rows>
      <Rows title="Allowed" empty="No host is allowed yet.">
        {allow.map((rule) => (
          <li key={rule}>{rule}</li>
        ))}
      </Rows>
    </>
  );
}

export function NetworkDialog({ host, onClose }: { host: Host; onClose(): void }) {
  const { egress, egressRevision } = host.events;
  const isAdmin = egressRevision.value !== undefined;
  return (
    <Dialog title="Network" wide={isAdmin} onClose={onClose}>
      {isAdmin ? <NetworkView host={host} /> : egress.value && <OwnView {...egress.value} />}
    </Dialog>
  );
}

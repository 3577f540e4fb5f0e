// What an admin sees: users and their sandboxes, the audit log, token usage, and the allow-list.
import { useId, useState } from 'preact/hooks';
import type { Host } from '../host.ts';
import { NetworkView } from '../network/NetworkView.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { AuditView } from './AuditView.tsx';
import { UsageView } from './UsageView.tsx';
import { UsersView } from './UsersView.tsx';

const TABS = [
  { title: 'Users', View: UsersView },
  { title: 'Audit log', View: AuditView },
  { title: 'Token usage', View: UsageView },
] as const;
const NETWORK_TAB = { title: 'Network', View: NetworkView };

export function AdminPage({ host, onClose }: { host: Host; onClose(): void }) {
  const [current, setCurrent] = useState(0);
  const id = useId();
  const tabs = host.events.egressRevision.value === undefined ? TABS : [...TABS, NETWORK_TAB];
  const { View } = tabs[current] ?? TABS[0];

  function onKeyDown({ key }: KeyboardEvent) {
    const target = { ArrowRight: current + 1, ArrowLeft: current - 1, Home: 0, End: -1 }[key];
    if (target === undefined) return;
    const next = (target + tabs.length) % tabs.length;
    setCurrent(next);
    document.getElementById(`${id}-${next}`)?.focus();
  }

  return (
    <Dialog title="Admin" wide onClose={onClose}>
      <div class="team-tabs" role="tablist" aria-label="Admin" onKeyDown={onKeyDown}>
        {tabs.map(({ title }, index) => (
          <button
            key={title}
            id={`${id}-${index}`}
            type="button"
            role="tab"
            aria-selected={index === current}
            tabIndex={index === current ? 0 : -1}
            autofocus={index === current}
            onClick={() => setCurrent(index)}
          >
            {title}
          </button>
        ))}
      </div>
      <div class="team-view" role="tabpanel" aria-labelledby={`${id}-${current}`}>
        <View host={host} />
      </div>
    </Dialog>
  );
}

// The allow-list in the status bar, which is in sight beside a terminal and a chat alike. It names the newest refusal.
import './network.css';
import { useState } from 'preact/hooks';
import type { Events } from '../session/events.ts';
import { Icon } from '../ui/Icon.tsx';
import { ruleFor } from './names.ts';

export function NetworkStatus({ events, onOpen }: { events: Events; onOpen(): void }) {
  const [seenAt, setSeenAt] = useState(0);
  const egress = events.egress.value;
  if (!egress) return null;
  const [newest, ...others] = egress.refused.filter(({ lastAt }) => lastAt > seenAt);
  function open() {
    setSeenAt(newest?.lastAt ?? seenAt);
    onOpen();
  }
  return (
    <button
      type="button"
      class={newest ? 'status-item network-status refused' : 'status-item network-status'}
      onClick={open}
    >
      {newest && <Icon name="alert" size={13} />}
      <span aria-live="polite">
        {newest ? `Refused: ${ruleFor(newest)}${others.length ? ` and ${others.length} more` : ''}` : 'Allow-list'}
      </span>
    </button>
  );
}

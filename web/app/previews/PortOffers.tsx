// The ports that are listened on, in the status bar.
import './previews.css';
import type { Host } from '../host.ts';
import { isNarrow } from '../preferences.ts';
import { Icon } from '../ui/Icon.tsx';
import { openBeside, openInTab, showList } from './open.ts';

export function PortOffers({ host }: { host: Host }) {
  const ports = host.events.ports.value ?? [];
  const shown = ports.slice(0, isNarrow.value ? 1 : 3);
  if (ports.length === 0 || host.events.problem.value) return null;
  return (
    <nav class="port-offers" aria-label="Ports">
      {shown.map(({ port, command }) => (
        <span key={port} class="port-offer">
          <button
            type="button"
            aria-label={`Open port ${port}`}
            title={`Open port ${port}${command && ` (${command})`} in a new tab`}
            onClick={({ detail }) => detail < 2 && openInTab(host, port)}
          >
            <Icon name="globe" size={13} />
            {port}
          </button>
          {!isNarrow.value && (
            <button
              type="button"
              aria-label={`Open port ${port} beside the terminal`}
              title="Open beside the terminal"
              onClick={() => openBeside(port)}
            >
              <Icon name="columns" size={13} />
            </button>
          )}
        </span>
      ))}
      <button type="button" aria-label="All ports, and sharing" title="All ports, and sharing" onClick={showList}>
        {ports.length > shown.length ? `+${ports.length - shown.length}` : <Icon name="more" size={13} />}
      </button>
    </nav>
  );
}

// The uploads under way, and those that failed, in a corner of the page.
import { type Signal, signal } from '@preact/signals';
import { render } from 'preact';
import { Button } from '../ui/Button.tsx';
import { formatBytes, visibleName } from './format.ts';
import './files.css';

export interface Transfer {
  file: File;
  sentBytes: Signal<number>;
  problem: Signal<string>;
  cancel: AbortController;
}

const transfers = signal<Transfer[]>([]);
let root: HTMLElement | undefined;

export function showTransfer(file: File): Transfer {
  if (!root) {
    root = document.body.appendChild(document.createElement('div'));
    render(<UploadTray />, root);
    addEventListener('beforeunload', (event) => {
      if (transfers.value.some(({ problem }) => !problem.value)) event.preventDefault();
    });
  }
  const transfer = { file, sentBytes: signal(0), problem: signal(''), cancel: new AbortController() };
  transfers.value = [...transfers.value, transfer];
  return transfer;
}

export function hideTransfer(transfer: Transfer): void {
  transfers.value = transfers.value.filter((each) => each !== transfer);
}

function UploadTray() {
  const all = transfers.value;
  if (!all.length) return null;
  const clear = (some: Transfer[]) => () => {
    for (const transfer of some) {
      transfer.cancel.abort();
      hideTransfer(transfer);
    }
  };
  return (
    <section class="files-tray" aria-label="Uploads">
      {all.length > 1 && (
        <div class="files-tray-head">
          <span class="muted">{all.length} files</span>
          <Button variant="quiet" onClick={clear(all)}>
            Cancel all
          </Button>
        </div>
      )}
      <ul>
        {all.map((transfer) => (
          <Row key={transfer} transfer={transfer} onClear={clear([transfer])} />
        ))}
      </ul>
    </section>
  );
}

function Row({ transfer: { file, sentBytes, problem }, onClear }: { transfer: Transfer; onClear(): void }) {
  const name = visibleName(file.name);
  return (
    <li>
      <div>
        <bdi class="files-name">{name}</bdi>
        {problem.value ? (
          <p class="error" role="alert">
            {problem.value}
          </p>
        ) : (
          <>
            <progress aria-label={`Uploading ${name}`} max={file.size || 1} value={sentBytes.value} />
            <p class="muted">
              {formatBytes(sentBytes.value)} of {formatBytes(file.size)}
            </p>
          </>
        )}
      </div>
      <Button icon="close" label={`${problem.value ? 'Dismiss' : 'Cancel'} ${name}`} onClick={onClear} />
    </li>
  );
}

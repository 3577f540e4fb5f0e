// The uploads under way, and those that failed, in a corner of the page.
import { type Signal, signal } from '@preact/signals';
import { render } from 'preact';
import { Button } from '../ui/Button.tsx';
import { formatBytes, visibleName } from './format.ts';
import './files.css';

export interface Transfer {
  name: string;
  isFolder: boolean;
  bytes: Signal<number>;
  /** Of a folder, once it is being sent. */
  files: Signal<{ arrived: number; of: number } | undefined>;
  /** Undefined until its turn. */
  sentBytes: Signal<number | undefined>;
  /** Cancel was chosen after the last byte had left. The server may have saved it, so its answer is awaited. */
  isCancelledLate: Signal<boolean>;
  /** Why it did not end as the user wanted. */
  problem: Signal<string>;
  cancel: AbortController;
}

const transfers = signal<Transfer[]>([]);
let root: HTMLElement | undefined;

export function showTransfer(item: File | { name: string }, signedIn: AbortSignal): Transfer {
  if (!root) {
    root = document.body.appendChild(document.createElement('div'));
    render(<UploadTray />, root);
    addEventListener('beforeunload', (event) => {
      if (transfers.value.some(({ problem }) => !problem.value)) event.preventDefault();
    });
  }
  const state = { sentBytes: signal<number>(), isCancelledLate: signal(false), problem: signal('') };
  const isFolder = !(item instanceof File);
  const size = { bytes: signal(item instanceof File ? item.size : 0), files: signal<Transfer['files']['value']>() };
  const transfer = { name: item.name, isFolder, ...size, ...state, cancel: new AbortController() };
  // The next user must neither get this user's files nor see their names.
  signedIn.addEventListener('abort', dropAll);
  transfers.value = [...transfers.value, transfer];
  return transfer;
}

/** Takes it out of the tray, and ends it if it is still under way. */
export function dropTransfer(transfer: Transfer): void {
  transfer.cancel.abort();
  transfers.value = transfers.value.filter((each) => each !== transfer);
}

const dropAll = () => transfers.value.forEach(dropTransfer);

function cancel(transfer: Transfer): void {
  const { isFolder, bytes, files, sentBytes, problem, isCancelledLate } = transfer;
  if (problem.value) dropTransfer(transfer);
  // Its row stays, to say what became of the part that had arrived.
  else if (files.value) transfer.cancel.abort();
  else if (!isFolder && sentBytes.value === bytes.value) isCancelledLate.value = true;
  else dropTransfer(transfer);
}

function UploadTray() {
  const all = transfers.value;
  if (!all.length) return null;
  return (
    <section class="files-tray" aria-label="Uploads">
      {all.length > 1 && (
        <div class="files-tray-head">
          <span class="muted">{all.length} uploads</span>
          <Button variant="quiet" onClick={() => all.forEach(cancel)}>
            Cancel all
          </Button>
        </div>
      )}
      <ul>
        {all.map((transfer) => (
          <Row key={transfer} transfer={transfer} />
        ))}
      </ul>
    </section>
  );
}

function Row({ transfer }: { transfer: Transfer }) {
  const { problem, isCancelledLate } = transfer;
  const [bytes, files] = [transfer.bytes.value, transfer.files.value];
  const count = files ? `${files.arrived} of ${files.of} files, ` : '';
  const sentBytes = transfer.sentBytes.value ?? 0;
  const name = visibleName(transfer.name);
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
            <progress aria-label={`Uploading ${name}`} max={bytes || 1} value={sentBytes} />
            <p class="muted">
              {isCancelledLate.value
                ? 'Too late to cancel: all of it was sent.'
                : `${count}${formatBytes(sentBytes)} of ${formatBytes(bytes)}`}
            </p>
          </>
        )}
      </div>
      <Button icon="close" label={`${problem.value ? 'Dismiss' : 'Cancel'} ${name}`} onClick={() => cancel(transfer)} />
    </li>
  );
}

// Uploads files one after another, with their progress in the tray.
import { signal } from '@preact/signals';
import { Files } from '../../client/files.ts';
import type { IfExists } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { childOf, formatBytes, visibleName } from './format.ts';
import { dropTransfer, showTransfer, type Transfer } from './UploadTray.tsx';

interface Target {
  folder: string;
  ifExists(file: File): IfExists;
}

/** Into the workspace, under a free name: every pasted screenshot is called image.png. */
const WORKSPACE: Target = { folder: '.', ifExists: () => 'rename' };

/** How many batches have ended, so that the panel shows what was dropped on a terminal too. */
export const batchCount = signal(0);

/** Resolves with the sandbox paths of those that arrived uncancelled. The tray says what became of any other. */
export async function uploadFiles(host: Host, files: Iterable<File>, target = WORKSPACE): Promise<string[]> {
  if (host.signal.aborted) return [];
  const batch = [...files].map(showTransfer);
  for (const transfer of batch) {
    // The next user must neither get this user's files nor see their names.
    host.signal.addEventListener('abort', () => dropTransfer(transfer), { signal: transfer.cancel.signal });
  }
  const paths: string[] = [];
  for (const transfer of batch) {
    try {
      const path = await send(host, transfer, target);
      if (transfer.isCancelledLate.value) {
        const outcome = target.ifExists(transfer.file) === 'replace' ? 'replaced' : 'saved';
        transfer.problem.value = `Too late to cancel: ${visibleName(path)} was ${outcome}.`;
      } else {
        paths.push(path);
        dropTransfer(transfer);
      }
    } catch (error) {
      transfer.problem.value = (error as Error).message;
    }
  }
  batchCount.value++;
  return host.signal.aborted ? [] : paths;
}

async function send({ api, me }: Host, { file, sentBytes, cancel }: Transfer, { folder, ifExists }: Target) {
  // The server checks these too, but a browser would send the whole file before it read the refusal.
  if (!me.files?.upload) throw new Error('Uploads are turned off on this server.');
  if (file.size > me.files.maxUpload) throw new Error(`A file can have at most ${formatBytes(me.files.maxUpload)}.`);
  // A dropped folder looks like a file until it is read.
  await (file.size ? file.slice(0, 1) : file).arrayBuffer().catch(() => {
    throw new Error('This cannot be read. If it is a folder, upload an archive of it.');
  });
  sentBytes.value = 0;
  return new Files(api).upload(childOf(folder, file.name), file, {
    ifExists: ifExists(file),
    signal: cancel.signal,
    onProgress: (bytes) => {
      sentBytes.value = bytes;
    },
  });
}

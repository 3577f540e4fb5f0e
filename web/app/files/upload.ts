// Uploads files one after another, with their progress in the tray.
import { signal } from '@preact/signals';
import { Files } from '../../client/files.ts';
import type { IfExists } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { childOf, formatBytes } from './format.ts';
import { hideTransfer, showTransfer, type Transfer } from './UploadTray.tsx';

interface Target {
  folder: string;
  ifExists(file: File): IfExists;
}

/** Into the workspace, under a free name: every pasted screenshot is called image.png. */
const WORKSPACE: Target = { folder: '.', ifExists: () => 'rename' };

/** How many batches have ended, so that the panel shows what was dropped on a terminal too. */
export const batchCount = signal(0);

/** Resolves with the sandbox paths of those that arrived. The tray says why any other did not. */
export async function uploadFiles(host: Host, files: Iterable<File>, target = WORKSPACE): Promise<string[]> {
  const paths: string[] = [];
  for (const transfer of [...files].map(showTransfer)) {
    try {
      paths.push(await send(host, transfer, target));
      hideTransfer(transfer);
    } catch (error) {
      transfer.problem.value = (error as Error).message;
    }
  }
  batchCount.value++;
  return paths;
}

async function send({ api, me }: Host, { file, sentBytes, cancel }: Transfer, { folder, ifExists }: Target) {
  // The server checks these too, but a browser would send the whole file before it read the refusal.
  if (!me.files?.upload) throw new Error('Uploads are turned off on this server.');
  if (file.size > me.files.maxUpload) throw new Error(`A file can have at most ${formatBytes(me.files.maxUpload)}.`);
  // A dropped folder looks like a file until it is read.
  await (file.size ? file.slice(0, 1) : file).arrayBuffer().catch(() => {
    throw new Error('This cannot be read. If it is a folder, upload an archive of it.');
  });
  return new Files(api).upload(childOf(folder, file.name), file, {
    ifExists: ifExists(file),
    signal: cancel.signal,
    onProgress: (bytes) => {
      sentBytes.value = bytes;
    },
  });
}

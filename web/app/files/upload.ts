// Uploads files and folders one after another, with their progress in the tray.
import { signal } from '@preact/signals';
import { Files } from '../../client/files.ts';
import type { IfExists, SandtermError } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { contentsOf, type LocalFolder } from './folder-contents.ts';
import { childOf, formatBytes, visibleName } from './format.ts';
import { dropTransfer, showTransfer, type Transfer } from './UploadTray.tsx';

export type Uploadable = File | LocalFolder;

interface Target {
  folder: string;
  ifExists(name: string): IfExists;
}

/** Into the workspace, under a free name: every pasted screenshot is called image.png. */
const WORKSPACE: Target = { folder: '.', ifExists: () => 'rename' };
/** Of one folder. Over HTTP/1.1 a browser makes six requests at once, and the page needs some. */
const FILES_AT_ONCE = 4;
/** After these, the rest of a folder would fail too. */
const LASTING_FAILURES = ['UNREACHABLE', 'UNAUTHORIZED', 'LIMIT_REACHED', 'STORAGE_FAILED', 'SANDBOX_UNAVAILABLE'];

/** How many batches have ended, so that the panel shows what was dropped on a terminal too. */
export const batchCount = signal(0);

/** Resolves with the sandbox paths of those that arrived uncancelled. The tray says what became of any other. */
export async function uploadFiles(host: Host, items: Uploadable[], target = WORKSPACE): Promise<string[]> {
  if (host.signal.aborted) return [];
  const batch = items.map((item) => ({ item, transfer: showTransfer(item, host.signal) }));
  const paths: string[] = [];
  for (const { item, transfer } of batch) {
    const [wanted, ifExists] = [childOf(target.folder, item.name), target.ifExists(item.name)];
    try {
      if (!host.me.files?.upload) throw new Error('Uploads are turned off on this server.');
      const path = await (item instanceof File
        ? sendFile(host, item, wanted, ifExists, transfer.cancel.signal, (bytes) => {
            transfer.sentBytes.value = bytes;
          })
        : sendFolder(host, item, wanted, ifExists, transfer));
      if (transfer.isCancelledLate.value) {
        const outcome = ifExists === 'replace' ? 'replaced' : 'saved';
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

async function sendFile(
  { api, me }: Host,
  file: File | undefined,
  path: string,
  ifExists: IfExists,
  signal: AbortSignal,
  onProgress: (sentBytes: number) => void,
): Promise<string> {
  // The server checks this too, but a browser would send the whole file before it read the refusal.
  const maxBytes = me.files?.maxUpload ?? 0;
  if (file && file.size > maxBytes) throw new Error(`A file can have at most ${formatBytes(maxBytes)}.`);
  // A pasted folder looks like a file until it is read.
  const start = await (file?.size ? file.slice(0, 1) : file)?.arrayBuffer().catch(() => undefined);
  if (!file || !start) throw new Error('This cannot be read as a file.');
  onProgress(0);
  return new Files(api).upload(path, file, { ifExists, signal, onProgress });
}

/** With `replace`, it is merged into the folder that has its name. */
async function sendFolder(host: Host, folder: LocalFolder, wanted: string, ifExists: IfExists, transfer: Transfer) {
  const { signal } = transfer.cancel;
  const client = new Files(host.api);
  const { files, emptyFolders } = await contentsOf(folder, signal);
  transfer.bytes.value = files.reduce((sum, { file }) => sum + (file?.size ?? 0), 0);
  signal.throwIfAborted();
  const root = await client.makeFolder(wanted, { ifExists });
  const count = { arrived: 0, of: files.length };
  transfer.files.value = { ...count };

  async function send(path: string, file?: File) {
    let counted = 0;
    await sendFile(host, file, childOf(root, path), ifExists === 'replace' ? 'replace' : 'refuse', signal, (bytes) => {
      transfer.sentBytes.value = (transfer.sentBytes.value ?? 0) + bytes - counted;
      counted = bytes;
    });
    count.arrived++;
    transfer.files.value = { ...count };
  }
  const jobs = [
    ...emptyFolders.map((path) => ({
      path,
      run: () => client.makeFolder(childOf(root, path), { ifExists: 'replace' }),
    })),
    ...files.map(({ path, file }) => ({ path, run: () => send(path, file) })),
  ].values();
  let failure = '';
  let isHopeless = false;
  async function work() {
    for (const { path, run } of jobs) {
      if (signal.aborted || isHopeless) return;
      await run().catch(({ code, message }: SandtermError<string>) => {
        if (signal.aborted) return;
        isHopeless ||= LASTING_FAILURES.includes(code);
        failure ||= `${path}: ${message}`;
      });
    }
  }
  await Promise.all(Array.from({ length: FILES_AT_ONCE }, work));
  if (!signal.aborted && !failure) return root;
  const outcome = signal.aborted
    ? `Cancelled. What had arrived stays in ${root}.`
    : `${count.arrived} of ${count.of} files arrived in ${root}. ${failure}`;
  throw new Error(visibleName(outcome));
}

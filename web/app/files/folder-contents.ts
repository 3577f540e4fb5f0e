// What a folder on the user's machine holds.
const MAX_ENTRIES = 5000;

/** A folder from the file picker, which tells only of files. */
export interface PickedFolder {
  name: string;
  files: File[];
}
export type LocalFolder = FileSystemDirectoryEntry | PickedFolder;

/** Paths count from the folder. */
interface Contents {
  /** `file` is undefined if it cannot be read, as with a link to nothing. */
  files: { path: string; file?: File }[];
  emptyFolders: string[];
}

function checkCount(count: number): void {
  if (count <= MAX_ENTRIES) return;
  throw new Error(
    `A folder can hold at most ${MAX_ENTRIES.toLocaleString()} files and folders. Upload an archive of it.`,
  );
}

export function pickFolder(onPick: (folder: PickedFolder) => void): void {
  const input = Object.assign(document.createElement('input'), { type: 'file', webkitdirectory: true });
  input.onchange = () => {
    const files = [...(input.files ?? [])];
    const name = files[0]?.webkitRelativePath.split('/')[0];
    if (name) onPick({ name, files });
  };
  input.click();
}

export async function contentsOf(folder: LocalFolder, signal: AbortSignal): Promise<Contents> {
  if ('files' in folder) {
    checkCount(folder.files.length);
    const files = folder.files.map((file) => ({ path: file.webkitRelativePath.slice(folder.name.length + 1), file }));
    return { files, emptyFolders: [] };
  }
  const contents: Contents = { files: [], emptyFolders: [] };
  let count = 0;

  async function walk(directory: FileSystemDirectoryEntry, prefix: string): Promise<void> {
    const reader = directory.createReader();
    // A browser gives them a hundred at a time.
    const next = () => new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    let entries = await next();
    if (prefix && !entries.length) contents.emptyFolders.push(prefix.slice(0, -1));
    for (; entries.length; entries = await next()) {
      count += entries.length;
      checkCount(count);
      for (const entry of entries) {
        signal.throwIfAborted();
        const path = prefix + entry.name;
        if (entry.isDirectory) await walk(entry as FileSystemDirectoryEntry, `${path}/`);
        else contents.files.push({ path, file: await fileOf(entry as FileSystemFileEntry) });
      }
    }
  }
  await walk(folder, '');
  return contents;
}

const fileOf = (entry: FileSystemFileEntry) =>
  new Promise<File | undefined>((resolve) => entry.file(resolve, () => resolve(undefined)));

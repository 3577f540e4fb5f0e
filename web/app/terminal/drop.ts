// Files and folders dropped or pasted on a terminal: they are uploaded, and their paths are typed.
import type { Host } from '../host.ts';
import { reportUnloaded } from '../ui/lazy.tsx';
import { filesIn } from '../ui/paste.ts';
import type { Tab } from './tab.ts';

/** One word for a POSIX shell. A control character is never typed, since a line editor would act on it. */
function quotePath(path: string): string {
  const escaped = (char: string) =>
    [...new TextEncoder().encode(char)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');
  if (/\p{Cc}/u.test(path)) return `$'${path.replace(/[\p{Cc}\\']/gu, escaped)}'`;
  return `'${path.replaceAll("'", "'\\''")}'`;
}

export type Dropped = File | FileSystemDirectoryEntry;

/** A browser gives these out only during the drop event. */
export const droppedIn = ({ items }: DataTransfer): Dropped[] =>
  [...items].flatMap<Dropped>((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? (entry as FileSystemDirectoryEntry) : (item.getAsFile() ?? []);
  });

export async function sendFiles(host: Host, tab: Tab, files: Dropped[]): Promise<void> {
  if (!host.me.files?.upload) {
    return host.notify(host.me.share ? 'A share link does not allow uploads.' : 'Uploads are off on this server.');
  }
  // Now, since by the end of the upload the user may be typing elsewhere.
  tab.focus();
  const upload = await import('../files/upload.ts').catch(reportUnloaded);
  const paths = upload ? await upload.uploadFiles(host, files) : [];
  if (paths.length === 0) return;
  const words = paths.map(quotePath).join(' ');
  if (tab.element.isConnected && !tab.view.connection.hasEnded) tab.view.paste(`${words} `);
  else host.notify(`Uploaded ${words}, but its terminal has ended.`);
}

/** Ctrl+Shift+V pastes as plain text, which hides a screenshot from the paste event. */
export async function pastedFiles(pasted: DataTransfer): Promise<File[]> {
  if (pasted.files.length > 0 || pasted.getData('text/plain')) return filesIn(pasted);
  const items = (await navigator.clipboard?.read().catch(() => undefined)) ?? [];
  const image = await items.find((item) => item.types.includes('image/png'))?.getType('image/png');
  return image ? [new File([image], 'image.png', { type: image.type })] : [];
}

/** Every pasted screenshot is called image.png. */
export function withOwnName(file: File): File {
  if (file.name !== 'image.png') return file;
  return new File([file], `pasted-${new Date().toISOString().replace(/\D/g, '')}.png`, { type: file.type });
}

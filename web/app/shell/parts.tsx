// The parts of the page that are loaded when they are first used.
import { signal } from '@preact/signals';
import type { FunctionComponent } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Host } from '../host.ts';
import { notify } from '../ui/notices.tsx';

function lazy<Props extends object>(load: () => Promise<FunctionComponent<Props>>): FunctionComponent<Props> {
  const loaded = signal<FunctionComponent<Props> | undefined>(undefined);
  return (props) => {
    useEffect(() => {
      load().then(
        (component) => {
          loaded.value = component;
        },
        // The server is away, or was upgraded and has other files now.
        () => notify('This part of the page could not be loaded.', { label: 'Reload', run: () => location.reload() }),
      );
    }, []);
    const Component = loaded.value;
    return Component ? <Component {...props} /> : null;
  };
}

interface PanelProps {
  host: Host;
  onClose(): void;
}
const modules = import.meta.glob([
  '../chat/ChatPane.tsx',
  '../files/{FilesPanel.tsx,upload.ts}',
  '../team/{ShareDialog,AccountDialog,AdminPage}.tsx',
]);
const find = async <T,>(path: string) => (await modules[`../${path}`]?.()) as T;
const part = <Props extends object>(folder: string, name: string) =>
  lazy(async () => (await find<Record<string, unknown>>(`${folder}/${name}.tsx`))[name] as FunctionComponent<Props>);

export const SearchBar = lazy(async () => (await import('../terminal/SearchBar.tsx')).SearchBar);
export const ChatPane = part<PanelProps & { onAttention(): void }>('chat', 'ChatPane');
export const FilesPanel = part<PanelProps>('files', 'FilesPanel');
export const ShareDialog = part<PanelProps & { terminalId: string }>('team', 'ShareDialog');
export const AccountDialog = part<PanelProps>('team', 'AccountDialog');
export const AdminPage = part<PanelProps>('team', 'AdminPage');
export const loadUpload = () => find<{ uploadFiles(host: Host, files: File[]): Promise<string[]> }>('files/upload.ts');

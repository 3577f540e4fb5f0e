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

export const SearchBar = lazy(async () => (await import('../terminal/SearchBar.tsx')).SearchBar);
export const FilesPanel = lazy(async () => (await import('../files/FilesPanel.tsx')).FilesPanel);
export const ShareDialog = lazy(async () => (await import('../team/ShareDialog.tsx')).ShareDialog);
export const AccountDialog = lazy(async () => (await import('../team/AccountDialog.tsx')).AccountDialog);
export const AdminPage = lazy(async () => (await import('../team/AdminPage.tsx')).AdminPage);

type ChatModule = { ChatPane: FunctionComponent<{ host: Host; onClose(): void; onAttention(): void }> };
const [loadChat = Promise.reject] = Object.values(import.meta.glob('../chat/ChatPane.tsx'));
export const ChatPane = lazy(async () => ((await loadChat()) as ChatModule).ChatPane);

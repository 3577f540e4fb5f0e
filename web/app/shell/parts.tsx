// The parts of the page that are loaded when they are first used.
import { signal } from '@preact/signals';
import type { FunctionComponent } from 'preact';
import { useEffect } from 'preact/hooks';
import { notify } from '../ui/notices.tsx';

/** A browser may remember that a module failed, and an upgraded server has other files; a reload mends both. */
export function reportUnloaded(): void {
  notify('This part of the page could not be loaded.', { label: 'Reload', run: () => location.reload() });
}

function lazy<Props extends { onClose(): void }>(load: () => Promise<FunctionComponent<Props>>) {
  const loaded = signal<FunctionComponent<Props> | undefined>(undefined);
  return (props: Props) => {
    useEffect(() => {
      load().then(
        (component) => {
          loaded.value = component;
        },
        () => {
          reportUnloaded();
          props.onClose();
        },
      );
    }, []);
    const Component = loaded.value;
    return Component ? <Component {...props} /> : null;
  };
}

export const SearchBar = lazy(async () => (await import('../terminal/SearchBar.tsx')).SearchBar);
export const ChatPane = lazy(async () => (await import('../chat/ChatPane.tsx')).ChatPane);
export const FilesPanel = lazy(async () => (await import('../files/FilesPanel.tsx')).FilesPanel);
export const ShareDialog = lazy(async () => (await import('../team/ShareDialog.tsx')).ShareDialog);
export const AccountDialog = lazy(async () => (await import('../team/AccountDialog.tsx')).AccountDialog);
export const AdminPage = lazy(async () => (await import('../team/AdminPage.tsx')).AdminPage);

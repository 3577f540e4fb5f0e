// Chooses the folder of a chat: a recent one, one that is browsed to, or a typed path.
import { useEffect, useRef, useState } from 'preact/hooks';
import type { ReplyTo } from '../../client/chat-protocol.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { Icon } from '../ui/Icon.tsx';
import type { Desk } from './desk.ts';
import { folderName } from './format.ts';
import { moveWithArrows } from './list-keys.ts';

const SHOWN_RECENT = 5;

export function FolderPicker({ desk }: { desk: Desk }) {
  const [recent, setRecent] = useState<string[]>([]);
  const [listing, setListing] = useState<ReplyTo<'folders.list'>>();
  const [typed, setTyped] = useState<string>();
  const [error, setError] = useState('');
  const field = useRef<HTMLInputElement>(null);
  const latest = useRef(0);

  const onClose = () => {
    desk.isPickingFolder.value = false;
  };
  const browse = async (path?: string) => {
    const turn = ++latest.current;
    const reply = await desk.client.request('folders.list', { path }).catch((failure: Error) => failure);
    if (turn !== latest.current) return undefined;
    setError(reply instanceof Error ? reply.message : '');
    if (reply instanceof Error) return undefined;
    setListing(reply);
    return reply.path;
  };
  const enter = (path: string) => {
    setTyped(undefined);
    field.current?.focus();
    void browse(path);
  };
  const choose = async (path?: string) => {
    const found = await browse(path);
    if (!found) return;
    await desk.useFolder(found).then(onClose, (failure: Error) => setError(failure.message));
  };
  /** In the present folder. If that is gone, beside it, where a renamed one will be; or else in the workspace. */
  const begin = async () => {
    const folder = desk.chat.value?.cwd ?? desk.newFolder.value;
    for (const path of [folder, folder.replace(/[^/\\]+$/, ''), undefined]) {
      const turn = latest.current + 1;
      if ((await browse(path)) || turn !== latest.current) return;
    }
  };
  useEffect(() => {
    desk.client.request('folders.recent', {}).then(({ folders }) => setRecent(folders), desk.report);
    void begin();
  }, []);

  const path = typed ?? listing?.path ?? '';
  const submit = (event: Event) => {
    event.preventDefault();
    void choose(path || undefined);
  };
  const actions = (
    <Button variant="primary" onClick={submit}>
      Use this folder
    </Button>
  );
  return (
    <Dialog title="Choose a folder" onClose={onClose} actions={actions}>
      <form class="chat-folders" onSubmit={submit} onKeyDown={moveWithArrows}>
        {recent.length > 0 && <h3>Recent</h3>}
        {recent.slice(0, SHOWN_RECENT).map((folder) => (
          <button key={folder} type="button" data-item onClick={() => choose(folder)}>
            <Icon name="folder" />
            <span>{folderName(folder)}</span>
            <small>{folder}</small>
          </button>
        ))}
        <h3>Browse</h3>
        <div class="chat-folder-path">
          <Button
            icon="arrowUp"
            label="Parent folder"
            disabled={!listing?.parent}
            onClick={() => enter(listing?.parent ?? '/')}
          />
          <input
            ref={field}
            data-item
            autofocus
            aria-label="Path"
            autocapitalize="off"
            spellcheck={false}
            value={path}
            onInput={({ currentTarget }) => setTyped(currentTarget.value)}
          />
        </div>
        <p class="error" role="alert">
          {error}
        </p>
        <div class="chat-subfolders">
          {listing?.folders.map((folder) => (
            <button key={folder} type="button" data-item onClick={() => enter(folder)}>
              <Icon name="folder" />
              <span>{folderName(folder)}</span>
            </button>
          ))}
          {!listing && !error && <p class="muted">Asking the sandbox…</p>}
          {listing?.folders.length === 0 && <p class="muted">No folders in here.</p>}
          {listing?.hasMore && <p class="muted">There are more. Type the path of the one that you want.</p>}
        </div>
      </form>
    </Dialog>
  );
}

// Renaming and deleting a chat.
import { useLayoutEffect, useRef } from 'preact/hooks';
import { type Chat, MAX_TITLE_CHARS } from '../../client/chat-protocol.ts';
import { Button } from '../ui/Button.tsx';
import { confirm } from '../ui/confirm.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import type { Desk } from './desk.ts';

export async function deleteChat(desk: Desk, { id, title, state }: Chat): Promise<boolean> {
  const stops = state === 'running' || state === 'waiting' ? ' Claude will be stopped.' : '';
  const text = `“${title}” and its messages will be deleted. Your files stay as they are.${stops}`;
  if (!(await confirm({ title: 'Delete this chat?', text, action: 'Delete' }))) return false;
  desk.client.request('chat.delete', { chatId: id }).then(() => desk.drafts.take(id), desk.report);
  return true;
}

export function RenameDialog({ desk, chat, onClose }: { desk: Desk; chat: Chat; onClose(): void }) {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.select(), []);
  const submit = (event: Event) => {
    event.preventDefault();
    const title = field.current?.value.trim();
    if (title) desk.client.request('chat.rename', { chatId: chat.id, title }).catch(desk.report);
    onClose();
  };
  return (
    <Dialog title="Rename this chat" onClose={onClose}>
      <form class="chat-rename" onSubmit={submit}>
        <input
          ref={field}
          autofocus
          required
          aria-label="Title"
          maxLength={MAX_TITLE_CHARS}
          defaultValue={chat.title}
        />
        <Button variant="primary" type="submit">
          Rename
        </Button>
      </form>
    </Dialog>
  );
}

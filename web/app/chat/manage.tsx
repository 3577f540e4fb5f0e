// Renaming and deleting a chat.
import { type Chat, MAX_TITLE_CHARS } from '../../client/chat-protocol.ts';
import { confirm } from '../ui/confirm.tsx';
import { RenameDialog } from '../ui/RenameDialog.tsx';
import type { Desk } from './desk.ts';

export async function deleteChat(desk: Desk, { id, title, state }: Chat): Promise<boolean> {
  const stops = state === 'running' || state === 'waiting' ? ' Claude will be stopped.' : '';
  const text = `“${title}” and its messages will be deleted. Your files stay as they are.${stops}`;
  if (!(await confirm({ title: 'Delete this chat?', text, action: 'Delete' }))) return false;
  desk.client.request('chat.delete', { chatId: id }).then(() => desk.drafts.take(id), desk.report);
  return true;
}

export function RenameChat({ desk, chat, onClose }: { desk: Desk; chat: Chat; onClose(): void }) {
  return (
    <RenameDialog
      title="Rename this chat"
      name={chat.title}
      maxChars={MAX_TITLE_CHARS}
      onSave={(title) => desk.client.request('chat.rename', { chatId: chat.id, title })}
      onClose={onClose}
    />
  );
}

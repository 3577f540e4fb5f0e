// Renaming a chat, deleting it, and handing it to a terminal.
import { CHAT_PROFILE_PREFIX, type Chat, MAX_TITLE_CHARS } from '../../client/chat-protocol.ts';
import { confirm } from '../ui/confirm.tsx';
import { RenameDialog } from '../ui/RenameDialog.tsx';
import type { Desk } from './desk.ts';

export async function deleteChat(desk: Desk, { id, title, state, hasBackgroundWork }: Chat): Promise<boolean> {
  const stops = state === 'running' || state === 'waiting' || hasBackgroundWork ? ' Its work will be stopped.' : '';
  const text = `“${title}” and its messages will be deleted. Your files stay as they are.${stops}`;
  if (!(await confirm({ title: 'Delete this chat?', text, action: 'Delete' }))) return false;
  desk.client.request('chat.delete', { chatId: id }).catch(desk.report);
  return true;
}

/** Whether the chat's process may be closed. If that ends a background command, the user is asked first. */
async function freeChat(
  { host, client, report, backend }: Desk,
  { id, state, hasBackgroundWork }: Chat,
): Promise<boolean> {
  if (state === 'terminal') host.notify('This chat is open in a terminal already.');
  else if (state !== 'idle') host.notify(`${backend.value.name} is working in this chat. Wait, or stop it first.`);
  if (state !== 'idle' || !hasBackgroundWork) return state === 'idle';
  const text = 'A command is running in the background of this chat. Going on ends it.';
  if (!(await confirm({ title: 'End the background command?', text, action: 'End it' }))) return false;
  return !!(await client.request('run.stop', { chatId: id, background: true }).catch(report));
}

export async function continueInTerminal(desk: Desk, chat: Chat): Promise<void> {
  if (await freeChat(desk, chat)) desk.host.openTerminal(CHAT_PROFILE_PREFIX + chat.id);
}

export async function changeFolder(desk: Desk): Promise<void> {
  const chat = desk.chat.value;
  const { name, features } = desk.backend.value;
  if (chat && !features.includes('move')) return desk.host.notify(`A chat with ${name} stays in ${chat.cwd}.`);
  desk.isPickingFolder.value = !chat || (await freeChat(desk, chat));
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

// The chat beside the terminals: its header, and either the list of chats or one of them.
import './chat.css';
import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import type { Chat } from '../../client/chat-protocol.ts';
import type { Host } from '../host.ts';
import { Button } from '../ui/Button.tsx';
import { Icon } from '../ui/Icon.tsx';
import { Menu, MenuItem } from '../ui/Menu.tsx';
import { ChatList } from './ChatList.tsx';
import { AgentChoice } from './Choices.tsx';
import { attach, Composer } from './Composer.tsx';
import { Desk, NEW_CHAT } from './desk.ts';
import { FolderPicker } from './FolderPicker.tsx';
import { folderName } from './format.ts';
import { changeFolder, continueInTerminal, deleteChat, RenameChat } from './manage.tsx';
import { Obstacles } from './Obstacles.tsx';
import { Prompt } from './Prompt.tsx';
import { Progress } from './progress/Progress.tsx';
import { ReviewDialogs } from './review/entries.tsx';
import { WorktreeChoice } from './review/WorktreeChoice.tsx';
import { Transcript } from './Transcript.tsx';

const MAX_SPOKEN_CHARS = 2000;

/** The first click may put another button under the pointer: the next request's Allow, or Stop in place of Send. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest('button')) return;
  event.preventDefault();
  event.stopPropagation();
}

function ChatMenu({ desk, chat, onRename }: { desk: Desk; chat: Chat; onRename(chat: Chat): void }) {
  const { allowedTools } = chat;
  const askAgain = (tool: string) => desk.configure({ allowedTools: allowedTools.filter((other) => other !== tool) });
  return (
    <Menu icon="more" label="Chat actions">
      {desk.backend.value.features.includes('terminal') && (
        <MenuItem icon="terminal" onSelect={() => continueInTerminal(desk, chat)}>
          Continue in terminal
        </MenuItem>
      )}
      <MenuItem icon="file" onSelect={() => desk.showChanges()}>
        Review changes
      </MenuItem>
      <MenuItem icon="edit" onSelect={() => onRename(chat)}>
        Rename
      </MenuItem>
      {desk.backend.value.features.includes('move') && (
        <MenuItem icon="folder" onSelect={() => changeFolder(desk)}>
          Change folder
        </MenuItem>
      )}
      {allowedTools.map((tool) => (
        <MenuItem key={tool} icon="shield" onSelect={() => askAgain(tool)}>
          Ask again before {tool}
        </MenuItem>
      ))}
      <MenuItem icon="trash" onSelect={async () => (await deleteChat(desk, chat)) && desk.focusAfterAction()}>
        Delete
      </MenuItem>
    </Menu>
  );
}

function Header({ desk, onRename, onClose }: { desk: Desk; onRename(chat: Chat): void; onClose(): void }) {
  const isListShown = desk.isListShown.value;
  const chat = isListShown ? undefined : desk.chat.value;
  const othersCall = desk.overview.value.chats?.some(
    ({ id, state }) => id !== desk.chatId.value && (state === 'waiting' || desk.unread.value.includes(id)),
  );
  const toggleList = () => {
    if (isListShown) desk.show(desk.chatId.value);
    else desk.isListShown.value = true;
  };
  return (
    <div class="chat-head">
      <Button
        icon="list"
        label="All chats"
        class={othersCall ? 'chat-calling' : ''}
        aria-pressed={isListShown}
        aria-description={othersCall ? 'Another chat is waiting or has finished' : undefined}
        onClick={toggleList}
      />
      <h2 title={chat?.title}>{isListShown ? 'Chats' : (chat?.title ?? 'New chat')}</h2>
      {chat && <small title={chat.cwd}>{folderName(chat.cwd)}</small>}
      <span class="spacer" />
      <Button icon="plus" label="New chat" onClick={() => desk.show(NEW_CHAT)} />
      {chat && <ChatMenu desk={desk} chat={chat} onRename={onRename} />}
      <Button icon="close" label="Close the chat" onClick={onClose} />
    </div>
  );
}

function Welcome({ desk }: { desk: Desk }) {
  const folder = desk.newFolder.value;
  return (
    <div class="chat-welcome">
      {desk.isCreating.value ? <span class="spinner" /> : <Icon name="chat" size={28} />}
      <h3>{desk.isCreating.value ? 'Starting the chat…' : 'What shall we work on?'}</h3>
      <p class="muted">The agent works on the same files as your terminals.</p>
      <AgentChoice desk={desk} />
      <Button
        icon="folder"
        title={folder}
        aria-label={`Folder: ${folderName(folder)}`}
        onClick={() => changeFolder(desk)}
      >
        <span>{folderName(folder)}</span>
        <Icon name="chevronDown" size={14} />
      </Button>
      <WorktreeChoice desk={desk} />
    </div>
  );
}

/** The first open request, and for screen readers what has just happened: a stream read aloud would be noise. */
function Waiting({ desk }: { desk: Desk }) {
  const { permissions, messages, runId } = desk.thread.value;
  const [request, ...others] = permissions;
  const last = messages.at(-1);
  const reply = !runId && (last?.role === 'assistant' || last?.role === 'error') ? last.text : '';
  const spoken = request ? `${desk.backend.value.name} is waiting for you.` : reply.slice(0, MAX_SPOKEN_CHARS);
  return (
    <>
      <div class="visually-hidden" aria-live="polite">
        {spoken}
      </div>
      {request && <Prompt key={request.requestId} desk={desk} request={request} others={others.length} />}
    </>
  );
}

export function ChatPane({ host, onClose, onAttention }: { host: Host; onClose(): void; onAttention(): void }) {
  const desk = useMemo(() => new Desk(host, onAttention), []);
  useLayoutEffect(() => () => desk.dispose(), []);
  const [renamed, setRenamed] = useState<Chat>();
  const chatId = desk.chatId.value;
  const onDrop = ({ dataTransfer }: DragEvent) => attach(desk, [...(dataTransfer?.files ?? [])]);
  return (
    <div class="chat">
      <Header desk={desk} onRename={setRenamed} onClose={onClose} />
      {desk.isListShown.value && <ChatList desk={desk} onRename={setRenamed} />}
      {/* biome-ignore lint/a11y/noStaticElementInteractions: "Attach images" does the same by keyboard */}
      <div class="chat-body" hidden={desk.isListShown.value} onDrop={onDrop}>
        {chatId === NEW_CHAT ? <Welcome desk={desk} /> : <Transcript key={chatId} desk={desk} />}
        <div class="chat-foot chat-column" onClickCapture={ignoreSecondClick}>
          <Obstacles desk={desk} />
          <Progress key={chatId} desk={desk} />
          <Waiting desk={desk} />
          <Composer desk={desk} />
        </div>
      </div>
      {desk.isPickingFolder.value && <FolderPicker desk={desk} />}
      <ReviewDialogs desk={desk} />
      {renamed && <RenameChat desk={desk} chat={renamed} onClose={() => setRenamed(undefined)} />}
    </div>
  );
}

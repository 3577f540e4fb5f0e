// All of the user's chats, most recently used first.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Chat } from '../../client/chat-protocol.ts';
import { isTouch } from '../preferences.ts';
import { Button } from '../ui/Button.tsx';
import { clockTime } from '../upkeep/words.ts';
import type { Desk } from './desk.ts';
import { describeTime, ENDINGS, folderName } from './format.ts';
import { moveWithArrows } from './list-keys.ts';
import { deleteChat } from './manage.tsx';

const STATES = { idle: '', running: 'Working', waiting: 'Waiting for you', terminal: 'In a terminal' };

export function ChatList({ desk, onRename }: { desk: Desk; onRename(chat: Chat): void }) {
  const field = useRef<HTMLInputElement>(null);
  const [query, setQuery] = useState('');
  const focusField = () => void (isTouch.value || field.current?.focus());
  useLayoutEffect(focusField, []);
  const { chats } = desk.overview.value;
  const found = chats?.filter(({ title, cwd }) => `${title} ${cwd}`.toLowerCase().includes(query.toLowerCase()));
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === 'Escape' && !event.isComposing) desk.show(desk.chatId.value);
    else moveWithArrows(event);
  };
  const openFirst = (event: Event) => {
    event.preventDefault();
    if (found?.[0]) desk.show(found[0].id);
  };
  return (
    <form class="chat-list" aria-label="Chats" onKeyDown={onKeyDown} onSubmit={openFirst}>
      <input
        ref={field}
        data-item
        aria-label="Find a chat"
        placeholder="Find a chat"
        value={query}
        onInput={({ currentTarget }) => setQuery(currentTarget.value)}
      />
      {found?.length === 0 && <p class="muted">{query ? 'No chat matches.' : 'No chats yet.'}</p>}
      <ul>
        {found?.map((chat) => {
          const news =
            STATES[chat.state] ||
            (chat.hasBackgroundWork && 'Working in the background') ||
            (desk.unread.value.includes(chat.id) && ENDINGS[chat.lastRunStatus ?? 'interrupted']) ||
            (chat.wakesAt && `Wakes ${clockTime(chat.wakesAt)}`);
          return (
            <li key={chat.id}>
              <button
                type="button"
                data-item
                aria-current={chat.id === desk.chatId.value}
                onClick={() => desk.show(chat.id)}
              >
                <span>{chat.title}</span>
                <small>
                  {news && <b>{news} · </b>}
                  {folderName(chat.cwd)} · {describeTime(chat.updatedAt)}
                </small>
              </button>
              <Button icon="edit" label={`Rename ${chat.title}`} title="Rename" onClick={() => onRename(chat)} />
              <Button
                icon="trash"
                label={`Delete ${chat.title}`}
                title="Delete"
                onClick={async () => (await deleteChat(desk, chat)) && focusField()}
              />
            </li>
          );
        })}
      </ul>
    </form>
  );
}

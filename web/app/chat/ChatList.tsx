// All of the user's chats, most recently used first, and the search through them.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type BackendInfo, type Chat, fold, MAX_QUERY_CHARS, wordsOf } from '../../client/chat-protocol.ts';
import { isTouch } from '../preferences.ts';
import { Button } from '../ui/Button.tsx';
import { lazy } from '../ui/lazy.tsx';
import { clockTime } from '../upkeep/words.ts';
import type { Desk } from './desk.ts';
import { FoundMessages } from './FoundMessages.tsx';
import { describeTime, ENDINGS, folderName } from './format.ts';
import { moveWithArrows } from './list-keys.ts';
import { deleteChat } from './manage.tsx';
import { useAnswer } from './use-answer.ts';

const Sessions = lazy(async () => (await import('./Sessions.tsx')).Sessions);

const STATES = { idle: '', running: 'Working', waiting: 'Waiting for you', terminal: 'In a terminal' };

export function ChatList({ desk, onRename }: { desk: Desk; onRename(chat: Chat): void }) {
  const field = useRef<HTMLInputElement>(null);
  const [query, setQuery] = useState('');
  const focusField = () => void (isTouch.value || field.current?.focus());
  useLayoutEffect(focusField, []);
  const [importing, setImporting] = useState<BackendInfo>();
  const { chats, backends = [], connection } = desk.overview.value;
  const parts = fold(query).split(/\s+/);
  const found = chats?.filter(({ title, cwd }) => parts.every((part) => fold(`${title} ${cwd}`).includes(part)));
  const hasWords = wordsOf(query, 'query').length > 0;
  const searched = useAnswer(hasWords ? query : undefined, () => desk.client.request('chats.search', { query }));
  const results = searched?.answer?.results.filter(({ chatId }) => chats?.some(({ id }) => id === chatId)) ?? [];
  const isSearching = hasWords && searched?.key !== query;
  const importable = backends.filter(({ features }) => features.includes('sessions'));
  const describeNothing = () => {
    if (isSearching && connection !== 'connected') return 'Messages are searched when the connection is back.';
    if (found?.length !== 0 || results.length) return undefined;
    return isSearching ? 'Searching…' : query ? 'No chat matches.' : 'No chats yet.';
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === 'Escape' && !event.isComposing) desk.show(desk.chatId.value);
    else moveWithArrows(event);
  };
  const openFirst = (event: Event) => {
    event.preventDefault();
    if (found?.length || !isSearching) field.current?.form?.querySelector<HTMLElement>('li [data-item]')?.click();
  };
  return (
    <>
      <form class="chat-list" aria-label="Chats" onKeyDown={onKeyDown} onSubmit={openFirst}>
        <input
          ref={field}
          data-item
          aria-label="Find a chat"
          placeholder="Find a chat or a message"
          maxLength={MAX_QUERY_CHARS}
          value={query}
          onInput={({ currentTarget }) => setQuery(currentTarget.value)}
        />
        <div class="chat-found">
          <p class="muted" role="status">
            {searched?.error ?? describeNothing()}
          </p>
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
          {searched && results.length > 0 && <FoundMessages desk={desk} query={searched.key} results={results} />}
        </div>
        {importable.map((backend) => (
          <Button key={backend.id} variant="quiet" icon="terminal" onClick={() => setImporting(backend)}>
            <span>Open a conversation from a terminal{importable.length > 1 && ` (${backend.name})`}</span>
          </Button>
        ))}
      </form>
      {importing && <Sessions desk={desk} backend={importing} onClose={() => setImporting(undefined)} />}
    </>
  );
}

// The messages that a search has found, with the words marked.
import { matchesIn, patternOf, type SearchResult, wordsOf } from '../../client/chat-protocol.ts';
import type { Desk } from './desk.ts';

function Snippet({ text, pattern }: { text: string; pattern: RegExp }) {
  let done = 0;
  const parts = matchesIn(text, pattern).flatMap(([start, end]) => {
    const before = text.slice(done, start);
    done = end;
    return [before, <mark key={start}>{text.slice(start, end)}</mark>];
  });
  return (
    <span class="chat-snippet" dir="auto">
      {parts}
      {text.slice(done)}
    </span>
  );
}

export function FoundMessages({ desk, query, results }: { desk: Desk; query: string; results: SearchResult[] }) {
  const pattern = patternOf(wordsOf(query, 'query'));
  return (
    <>
      <h3>Messages</h3>
      <ul aria-label="Matching messages">
        {results.map(({ chatId, messageId, snippet }) => (
          <li key={messageId}>
            <button type="button" data-item onClick={() => desk.show(chatId, { messageId, pattern })}>
              <Snippet text={snippet} pattern={pattern} />
              <small>{desk.overview.value.chats?.find(({ id }) => id === chatId)?.title}</small>
            </button>
          </li>
        ))}
      </ul>
    </>
  );
}

// Finds words in a user's messages. Triggers note each change in `unindexedMessages`, and the index follows from there.
import { createHash } from 'node:crypto';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { ChatMessage } from '../protocol/chat.ts';
import type { SearchResult } from '../protocol/chat-finding.ts';
import { userError } from '../protocol/errors.ts';
import { fold, isPrefix, MAX_WORD_CHARS, matchesIn, patternOf, wordsOf } from '../protocol/search-words.ts';
import type { Database } from '../store/database.ts';

const MAX_RESULTS = 50;
/** Of a query's last words. FTS5 reads all the matches of a prefix, where it can skip through those of a whole word. */
const MAX_PREFIXES = 3;
/** Of one message. It is the most that a tool's result keeps. */
const MAX_INDEXED_CHARS = 100_000;
/** One commit takes this many messages, or as many as reach this many characters. Then others get their turn. */
const SLICE = { messages: 200, chars: 100_000 };
const SNIPPET = { before: 30, chars: 160, scanned: 500 };

/** Tools print nearly every word sooner or later, so their messages come after those that were said. */
const KINDS = ['said', 'tool'] as const;

/** Not in SQL, which would end a text at its first NUL, and refuse a tool's input that is nested deeply. */
function read(body: string): Pick<ChatMessage, 'role' | 'text'> {
  const { role, text }: ChatMessage = JSON.parse(body);
  return { role, text: text.slice(0, MAX_INDEXED_CHARS) };
}

/** Put before each word, so that a search reads only its own user's part of the index. */
const scopeOf = (userId: string, kind: (typeof KINDS)[number]) =>
  createHash('sha256').update(`${kind} ${userId}`).digest('hex').slice(0, 8);

function firstMatch(text: string, pattern: RegExp): number {
  for (let start = 0; start < text.length; start += SNIPPET.scanned) {
    const part = text.slice(start, start + SNIPPET.scanned + MAX_WORD_CHARS);
    if (fold(part).search(pattern) !== -1) return start + (matchesIn(part, pattern)[0]?.[0] ?? 0);
  }
  return 0;
}

function snippetOf(text: string, pattern: RegExp): string {
  const match = firstMatch(text, pattern);
  const start = Math.max(0, match - SNIPPET.before);
  const end = start + SNIPPET.chars;
  const lead = start ? `…${text.slice(start, match).replace(/^\S*\s+/, '')}` : text.slice(0, match);
  // A cut may have split a surrogate pair.
  const snippet = `${lead}${text.slice(match, end)}${end < text.length ? '…' : ''}`.replace(/\p{Cs}/gu, '');
  return snippet.replace(/\s+/g, ' ').trim();
}

export class MessageSearch {
  private readonly queries;

  constructor(private readonly db: Database) {
    this.queries = {
      anyOwing: db.prepare<[], string>('SELECT userId FROM unindexedMessages LIMIT 1').pluck(),
      owed: db
        .prepare<[string], number>(
          `SELECT position FROM unindexedMessages WHERE userId = ? ORDER BY position LIMIT ${SLICE.messages}`,
        )
        .pluck(),
      body: db.prepare<[number], string>('SELECT body FROM messages WHERE position = ?').pluck(),
      index: db.prepare('INSERT INTO messageWords (rowid, words) VALUES (?, ?)'),
      settle: db.prepare('DELETE FROM unindexedMessages WHERE userId = ? AND position <= ?'),
      // Two users' scopes could be the same, so the owner is checked too.
      find: db.prepare<[string, string, number], { chatId: string; messageId: string; body: string }>(`
        SELECT chatId, messages.id AS messageId, body FROM messageWords
        CROSS JOIN messages ON position = -messageWords.rowid CROSS JOIN chats ON chats.id = chatId
        WHERE messageWords MATCH ? AND userId = ? ORDER BY messageWords.rowid LIMIT ?`),
    };
  }

  /** The newest messages that have all the words. */
  async find(userId: string, query: string): Promise<SearchResult[]> {
    const words = wordsOf(query, 'query');
    if (!words.length) return [];
    // On a full disk, what is indexed can still be found.
    await this.catchUp(userId).catch((error) => userError(error).code === 'STORAGE_FAILED' || Promise.reject(error));
    const pattern = patternOf(words);
    const terms = words.map((word, at) => [word, at >= words.length - MAX_PREFIXES && isPrefix(word) ? '*' : '']);
    const results: SearchResult[] = [];
    for (const scope of KINDS.map((kind) => scopeOf(userId, kind))) {
      if (results.length === MAX_RESULTS) break;
      // A word holds only letters and digits, so nothing in it is FTS5's syntax.
      const match = terms.map(([word, star]) => `"${scope}${word}"${star}`).join(' ');
      for (const { body, ...ids } of this.queries.find.all(match, userId, MAX_RESULTS - results.length)) {
        results.push({ ...ids, snippet: snippetOf(read(body).text, pattern) });
      }
    }
    return results;
  }

  /** Indexes one user's new messages, or everyone's, so that a search seldom has any to wait for. */
  async catchUp(userId?: string): Promise<void> {
    while (this.db.open && this.indexSome(userId ?? this.queries.anyOwing.get())) await yieldToOthers();
  }

  /** Returns whether there was anything to do. */
  private indexSome(userId?: string): boolean {
    const { owed, body, index, settle } = this.queries;
    if (!userId || owed.get(userId) === undefined) return false;
    const [said, tool] = KINDS.map((kind) => scopeOf(userId, kind));
    const work = () => {
      const rows: [rowid: number, words: string][] = [];
      let [chars, last] = [0, 0];
      for (const position of owed.all(userId)) {
        const stored = body.get(position) as string;
        const { role, text } = read(stored);
        const scope = role.startsWith('tool_') ? tool : said;
        const words = role === 'system' ? [] : wordsOf(text, 'message');
        if (words.length) rows.push([-position, scope + words.join(` ${scope}`)]);
        [chars, last] = [chars + stored.length, position];
        if (chars >= SLICE.chars) break;
      }
      // FTS5 begins a new segment whenever a rowid is lower than the one before.
      for (const row of rows.reverse()) index.run(row);
      settle.run(userId, last);
    };
    this.db.transaction(work).immediate();
    return true;
  }
}

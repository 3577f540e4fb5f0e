// Finds words in a user's messages. Triggers note each change in `unindexedMessages`, and the index follows from there.
import { createHash } from 'node:crypto';
import { sql } from 'kysely';
import type { ChatMessage } from '../protocol/chat.ts';
import type { SearchResult } from '../protocol/chat-finding.ts';
import { userError } from '../protocol/errors.ts';
import { fold, isPrefix, MAX_WORD_CHARS, matchesIn, patternOf, wordsOf } from '../protocol/search-words.ts';
import type { Store, Turn } from '../store/store.ts';
import { listOf, tables } from '../store/tables.ts';

const MAX_RESULTS = 50;
/** Of a query's last words. FTS5 reads all the matches of a prefix, where it can skip through those of a whole word. */
const MAX_PREFIXES = 3;
/** Of one message. It is the most that a tool's result keeps. */
const MAX_INDEXED_CHARS = 100_000;
/** One commit takes this many messages, or as many as reach this many bytes. Then others get their turn. */
const SLICE = { messages: 200, bytes: 200_000 };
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

/** Newest first. Two users' scopes could be the same, so the owner is checked too. */
const matching = (userId: string, match: string) =>
  tables
    .selectFrom('messageWords')
    .crossJoin('messages')
    .crossJoin('chats')
    .select('position')
    .where(sql<boolean>`messageWords MATCH ${match} AND position = -messageWords.rowid`)
    .whereRef('chats.id', '=', 'chatId')
    .where('userId', '=', userId)
    .where('isHidden', '=', 0)
    .orderBy('messageWords.rowid');

/** Resolves with whether there was anything to do. */
async function indexSome(db: Turn, userId: string): Promise<boolean> {
  const owed = tables
    .selectFrom('unindexedMessages as owed')
    .innerJoin('messages', 'messages.position', 'owed.position')
    .select(['owed.position', 'body'])
    .where('userId', '=', userId)
    .orderBy('owed.position');
  const { rows } = await db.readSlice(owed.limit(SLICE.messages), SLICE.bytes);
  const last = rows.at(-1);
  if (!last) return false;
  const [said, tool] = KINDS.map((kind) => scopeOf(userId, kind));
  // FTS5 begins a new segment whenever a rowid is lower than the one before.
  const entries = rows.reverse().flatMap(({ position, body }) => {
    const { role, text } = read(body);
    const scope = role.startsWith('tool_') ? tool : said;
    const words = role === 'system' ? [] : wordsOf(text, 'message');
    return words.length ? { rowid: -position, words: scope + words.join(` ${scope}`) } : [];
  });
  await db.write(
    ...(entries.length ? [tables.insertInto('messageWords').values(entries)] : []),
    tables.deleteFrom('unindexedMessages').where('userId', '=', userId).where('position', '<=', last.position),
  );
  return true;
}

export class MessageSearch {
  constructor(private readonly store: Store) {}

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
      const hits = await this.store.turn(userId, async (db) => {
        const positions = await db.read(matching(userId, match).limit(MAX_RESULTS - results.length));
        const found = tables.selectFrom('messages').select(['chatId', 'id as messageId', 'body']);
        return db.readAll(
          found.where('position', 'in', listOf(positions.map(({ position }) => position))).orderBy('position', 'desc'),
        );
      });
      for (const { body, ...ids } of hits) results.push({ ...ids, snippet: snippetOf(read(body).text, pattern) });
    }
    return results;
  }

  /** Indexes one user's new messages, or everyone's by turns, so that a search seldom has any to wait for. */
  async catchUp(userId?: string): Promise<void> {
    const owing = tables
      .selectFrom('users')
      .select('id')
      .where(({ exists, selectFrom }) =>
        exists(selectFrom('unindexedMessages').select('position').whereRef('userId', '=', 'users.id')),
      );
    const waiting = userId ? [userId] : (await this.store.lookUp(owing)).map(({ id }) => id);
    for (let next = waiting.shift(); next; next = waiting.shift()) {
      const lane = next;
      if (await this.store.turn(lane, (db) => indexSome(db, lane))) waiting.push(lane);
    }
  }
}

// The search through 100,000 messages, on a real server whose other user has as many. It needs no engine.
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import WebSocket from 'ws';
import { newMessage } from '../../server/chat/writes.ts';
import { TestServer } from '../../test/support/server.ts';
import { execute } from '../../test/support/store.ts';

const MESSAGES = 100_000;
const CHATS = 100;
const WORDS_PER_MESSAGE = 60;
const VOCABULARY = 50_000;
const REPEATS = 15;
const COMMON = 'the that this with from have there their then which would about tests file error'.split(' ');
const QUERIES = {
  rareWords: 'BRULEE creme',
  commonestWord: 'the',
  twoLetters: 'th',
  threeCommonWords: 'that this with',
  fifteenCommonWords: COMMON.join(' '),
  commonAndAbsent: 'that with nowhere',
  chinese: '数据库',
};

let seed = 1;
function random(): number {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}
const LETTERS = 'eeetttaaooiinnsshhrrdlcumwfgypbvké';
const madeUp = () =>
  Array.from({ length: 3 + random() * 7 }, () => LETTERS[Math.floor(random() * LETTERS.length)]).join('');
const WORDS = [...COMMON, '修复数据库连接', ...Array.from({ length: VOCABULARY }, madeUp)];
/** By Zipf's law, as in real text. */
const prose = () =>
  Array.from({ length: WORDS_PER_MESSAGE }, () => WORDS[Math.floor(WORDS.length ** random()) - 1]).join(' ');

async function connect(port: number, key: string) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/chat?token=${key}`);
  await once(socket, 'open');
  return async (frame: object) => {
    const sentAt = performance.now();
    socket.send(JSON.stringify(frame));
    let reply = { type: '', results: [] };
    while (!/\.ok$|^error$/.test(reply.type)) reply = JSON.parse(`${(await once(socket, 'message'))[0]}`);
    if (reply.type === 'error') throw new Error(JSON.stringify(reply));
    return { ms: performance.now() - sentAt, results: reply.results?.length };
  };
}

function fill(file: string, userIds: string[]): void {
  const db = new Sqlite(file);
  const addChat =
    db.prepare(`INSERT INTO chats (id, userId, driver, title, cwd, permissionMode, allowedTools, createdAt, updatedAt)
    VALUES (?, ?, 'local', '', '/', 'default', '[]', 0, 0)`);
  db.transaction(() => {
    for (let count = 0; count < MESSAGES; count++) {
      for (const userId of userIds) {
        const chatId = `${userId}-${count % CHATS}`;
        if (count < CHATS) addChat.run(chatId, userId);
        const text = count ? prose() : 'Crème brûlée';
        execute(db, newMessage(chatId, { role: count % 2 ? 'assistant' : 'user', text }).queries);
      }
    }
  })();
  db.close();
}

/** The target: each `medianMs` under 100. */
export async function benchSearch() {
  const server = new TestServer({ sandbox: { driver: 'local' } });
  const file = join(server.dataDir, 'sandterm.db');
  try {
    const other = (await (await server.start()).api('POST /api/admin/users', { body: { name: 'other' } })).body;
    await server.stop();
    fill(file, ['owner', other.id]);
    const bytesBefore = statSync(file).size;
    await server.start();
    const began = performance.now();
    const search = { type: 'chats.search', query: 'the' };
    await (await connect(server.port, other.token))(search);
    const ask = await connect(server.port, server.key);
    await ask(search);
    const indexing = {
      messages: MESSAGES * 2,
      seconds: (performance.now() - began) / 1000,
      growth: statSync(file).size / bytesBefore,
    };
    const queries: Record<string, object> = {};
    for (const [name, query] of Object.entries(QUERIES)) {
      const runs = [];
      for (let count = 0; count < REPEATS; count++) runs.push(await ask({ ...search, query }));
      runs.sort((a, b) => a.ms - b.ms);
      queries[name] = { results: runs[0]?.results, medianMs: runs[REPEATS >> 1]?.ms, slowestMs: runs.at(-1)?.ms };
    }
    const deleteChatMs = (await ask({ type: 'chat.delete', chatId: 'owner-1' })).ms;
    await server.stop();
    const restarted = performance.now();
    await server.start();
    return { queries, indexing, deleteChatMs, startMs: performance.now() - restarted };
  } finally {
    await server.dispose();
  }
}

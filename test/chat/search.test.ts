// The search through messages, on a real database.
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { MessageSearch } from '../../server/chat/search.ts';
import { dequeueMessage, newMessage, replaceMessage } from '../../server/chat/writes.ts';
import { openStore } from '../../server/data-folder.ts';
import { DATABASE_FILE } from '../../server/store/files.ts';
import { openDatabase } from '../../server/store/sqlite/open.ts';
import { execute } from '../support/store.ts';

const MIGRATIONS = 'server/store/migrations';
const RELEASED_FORMAT = 5;
const folder = mkdtempSync(join(tmpdir(), 'sandterm-search-'));

// Ann and Bob have a chat each, from before there was a search.
const old = new Sqlite(join(folder, DATABASE_FILE));
const earlier = readdirSync(MIGRATIONS).sort().slice(0, RELEASED_FORMAT);
for (const name of earlier) old.exec(readFileSync(join(MIGRATIONS, name), 'utf8'));
old.pragma(`user_version = ${earlier.length}`);
for (const user of ['ann', 'bob']) {
  old.prepare('INSERT INTO users (id, name, createdAt) VALUES (?, ?, 0)').run(user, user);
  old
    .prepare(`INSERT INTO chats (id, userId, driver, title, cwd, permissionMode, allowedTools, createdAt, updatedAt)
      VALUES (:user, :user, 'docker', '', '/', 'default', '[]', 0, 0)`)
    .run({ user });
  const body = JSON.stringify({ role: 'user', text: `ancient words of ${user}` });
  old.prepare('INSERT INTO messages (id, chatId, isQueued, body) VALUES (?, ?, 0, ?)').run(`old-${user}`, user, body);
}
old.close();

const db = openDatabase(folder);
const store = openStore(folder);
const search = new MessageSearch(store);
function add(text, fields = {}, chatId = 'ann') {
  const { message, queries } = newMessage(chatId, { role: 'user', text, ...fields });
  execute(db, queries);
  return message.id;
}
const find = async (query, user = 'ann') => (await search.find(user, query)).map(({ messageId }) => messageId);
afterAll(async () => {
  await store.close();
  db.close();
  rmSync(folder, { recursive: true });
});

test("messages from before the upgrade are found, and nobody finds another's", async () => {
  expect(await search.find('ann', 'ancient')).toEqual([
    { chatId: 'ann', messageId: 'old-ann', snippet: 'ancient words of ann' },
  ]);
  expect([await find('ancient', 'bob'), await find('bob')]).toEqual([['old-bob'], []]);
});

test.each([
  [
    'Le Café est très bon',
    ['TRES cafe', 'cafe\u0301 BÓN', 'caf tr', 'le est bo caf tr'],
    ['caf le est tres', 'cafe mauvais', 'afe', 'c'],
  ],
  ['Die Straße nach Łódź, İstanbul', ['STRASSE lodz istanbul'], []],
  ['Ο Οδυσσέας και ёлка', ['ΟΔΥΣΣΕΑΣ ЕЛКА'], []],
  ['修复数据库连接bug、サーバーが落ちた', ['数据库', '连接 修复', '库', 'bug', 'ｻｰﾊﾞｰ'], ['据连', 'サーハー']],
  ['데이터베이스를 고쳤다 ฐานข้อมูล किताब', ['베이스', 'ข้อมูล', 'किताब'], ['कुतुब']],
  ['call parse_frame() in wire.ts OR NOT', ['wire.ts', 'frame parse', '"wire" NOT* (OR'], ['wire OR nothing', '*']],
])('%s', async (text, hits, misses) => {
  const id = add(text);
  for (const query of hits) expect(await find(query), query).toEqual([id]);
  for (const query of misses) expect(await find(query), query).toEqual([]);
});

test('any query is only text', async () => {
  const query = fc.oneof(fc.string({ unit: 'binary' }), fc.string());
  await fc.assert(
    fc.asyncProperty(query, async (text) => !(await find(text, 'bob')).includes('old-ann')),
    { seed: 1, numRuns: 100 },
  );
});

test('neither a NUL nor a deeply nested input hides a message', async () => {
  const input = JSON.parse(`${'{"a":'.repeat(1100)}1${'}'.repeat(1100)}`);
  const id = add('binary\0 aftermath', { role: 'tool_use', input });
  expect(await find('aftermath')).toEqual([id]);
});

test('the newest come first, tools after what was said, and a snippet shows the place', async () => {
  const said = [
    add('zebra one'),
    add(`${'Ünïcode ß filler. '.repeat(500)}The Zébra\nstands here. ${'x '.repeat(200)}`),
  ];
  const printed = add('zebra', { role: 'tool_result' });
  expect(await find('zebra')).toEqual([said[1], said[0], printed]);
  expect((await search.find('ann', 'zebra'))[0].snippet).toMatch(/^….{0,30}The Zébra stands here\. [x ]+…$/);
});

test('the index follows the queue, a retraction and a deletion', async () => {
  const [queued, wrong] = [add('patience', { delivery: 'queued' }), add('mistake', { role: 'assistant' })];
  expect([await find('patience'), await find('mistake')]).toEqual([[queued], [wrong]]);
  execute(db, [
    dequeueMessage(queued),
    replaceMessage({ id: wrong, role: 'system', text: 'That mistake was taken back.' }),
  ]);
  expect([await find('patience'), await find('mistake')]).toEqual([[queued], []]);

  add('never indexed');
  db.exec("DELETE FROM chats WHERE id = 'ann'");
  // It takes the position of one that was deleted.
  const id = add('fresh', {}, 'bob');
  expect([await find('cafe'), await find('fresh'), await find('fresh', 'bob')]).toEqual([[], [], [id]]);
  expect(db.prepare('SELECT count(*) FROM messageWords').pluck().get()).toBe(2);
});

// Chats over a store that answers later: large ones, and reads and writes that cross.
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { withDocker } from '../support/needs.ts';
import { seedChat, sharedClaudeServer } from '../web/chat-support.ts';

withDocker('stored chats', () => {
  const server = sharedClaudeServer({ limits: { requestsPerMinute: 1_000_000 } });
  const long = Array.from({ length: 500 }, (_, n) => ({ role: 'user', text: `${n} é世 ${'needle '.repeat(1000)}` }));

  function database() {
    const db = new Sqlite(join(server.dataDir, 'sandterm.db'));
    onTestFinished(() => void db.close());
    const rowsOf = (chatId) =>
      db
        .prepare(
          'SELECT (SELECT count(*) FROM chats WHERE id = :chatId) + count(*) FROM messages WHERE chatId = :chatId',
        )
        .pluck()
        .get({ chatId });
    return { db, rowsOf };
  }

  test('one of many slices opens whole or by pages, and its deletion is at once and complete', async () => {
    const [chatId, client] = [await seedChat(server, 'long', long), server.chat()];
    expect(await client.call('chat.open', { chatId })).toMatchObject({ messages: long, hasMore: false });
    const newest = await client.call('chat.open', { chatId, limit: 300 });
    expect(newest).toMatchObject({ messages: long.slice(200), hasMore: true });
    const rest = await client.call('chat.history', { chatId, limit: 200, before: newest.messages[0].id });
    expect(rest).toMatchObject({ messages: long.slice(0, 200), hasMore: false });

    const [deleted, opened, found] = await Promise.all([
      client.request('chat.delete', { chatId }),
      client.request('chat.open', { chatId }),
      client.request('chats.search', { query: 'needle' }),
    ]);
    expect([deleted.type, opened.code, found.results]).toEqual(['chat.delete.ok', 'CHAT_NOT_FOUND', []]);
    const { rowsOf } = database();
    await expect.poll(() => rowsOf(chatId)).toBe(0);
  });

  test('one whose deletion or import was cut short is never listed, and the next server deletes it', async () => {
    const chatId = await seedChat(server, 'half', long);
    const { db, rowsOf } = database();
    db.prepare('UPDATE chats SET isHidden = 1 WHERE id = ?').run(chatId);
    expect((await server.chat().call('chats.list')).chats.map(({ id }) => id)).not.toContain(chatId);
    await server.stop('SIGKILL');
    await server.start();
    await expect.poll(() => rowsOf(chatId)).toBe(0);
  });

  test('two devices that send one message at once store it once', async () => {
    const clients = [server.chat(), server.chat()];
    const chatId = await clients[0].create();
    const send = (client) => client.call('message.send', { chatId, text: 'mock:say once', idempotencyKey: 'k' });
    const [first, second] = await Promise.all(clients.map(send));
    expect(second.messageId).toBe(first.messageId);
    await clients[0].finished(chatId);
    expect((await clients[1].call('chat.open', { chatId })).messages).toMatchObject([
      { role: 'user' },
      { text: 'once' },
    ]);
  });

  test('what is acknowledged while the server shuts down is stored', async () => {
    const client = server.chat();
    const chatId = await client.create();
    await client.say(chatId, 'mock:say warm');
    let count = 0;
    const rename = () => client.request('chat.rename', { chatId, title: `title ${++count}` }).catch(() => ({}));
    let kept = (await rename()).chat.title;
    const stopping = server.stop();
    for (let reply = await rename(); reply.chat; reply = await rename()) kept = reply.chat.title;
    await stopping;
    await server.start();
    expect((await server.chat().call('chat.open', { chatId })).chat.title).toBe(kept);
  });

  test('each reply to chat.open holds all the events before it, and none after it', async () => {
    const client = server.chat();
    const chatId = await client.create();
    const texts = ['mock:slow 40 5', 'mock:think again', 'mock:slow 40 0'];
    for (const text of texts) await client.call('message.send', { chatId, text });
    while (client.all('run.finished', { chatId }).length < texts.length) await client.call('chat.open', { chatId });

    const told = { ids: [], partialText: '', runs: 0 };
    for (const frame of client.frames) {
      if (frame.type === 'stream.text') told.partialText += frame.delta;
      if (frame.type === 'message.added') told.ids.push(frame.message.id);
      if (frame.type === 'message.added' && frame.message.role === 'assistant') told.partialText = '';
      if (frame.type === 'run.finished') told.runs++;
      if (frame.type !== 'chat.open.ok') continue;
      const { messages, partialText = '', runs } = frame;
      const ids = messages.map(({ id }) => id).sort();
      expect({ ids, partialText, runs: runs.length }).toEqual({ ...told, ids: told.ids.toSorted() });
    }
    expect(client.all('chat.open.ok').some(({ partialText }) => partialText)).toBe(true);
  });
});

// The limits of chats and their sockets, with the real Claude Code.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { ClaudeServer } from '../support/claude.ts';
import { withDocker } from '../support/needs.ts';
import { KIB, shared, started, times } from './support.ts';

const origin = 'https://app.example.com';
const local = (config = {}) => new ClaudeServer({ origin, sandbox: { driver: 'local' }, ...config });
const processesOf = async (server) =>
  Number(/^sandterm_\w*processes (\d+)/m.exec((await server.api('GET /metrics')).body)[1]);

withDocker('chats', () => {
  describe('fixed limits', () => {
    // With the small heap, the default budget would be met before these are.
    const server = shared(local({ limits: { memory: '1g' } }));
    const hello = (page) => page.request('hello', { key: server.key }).then(({ type }) => type);

    test('sockets before hello: 200', async () => {
      const strangers = [];
      const arrive = () => strangers[strangers.push(server.chat({ origin })) - 1].opened;
      await arrive();
      await Promise.all(times(199, arrive));
      await server.api('GET /healthz');
      expect(strangers.filter(({ socket }) => socket.readyState !== socket.OPEN)).toEqual([]);
      await arrive();
      expect((await strangers[0].closed).code).toBe(1013);
      expect(await hello(strangers[200])).toBe('hello.ok');
      const codes = await Promise.all(strangers.slice(1, 200).map(async ({ closed }) => (await closed).code));
      expect(codes).toEqual(times(199, () => 4001));
    });

    test('time before hello: 5 s', async () => {
      const [early, late] = times(2, () => server.chat({ origin }));
      await Promise.all([early.opened, late.opened]);
      await sleep(4300);
      expect(await hello(early)).toBe('hello.ok');
      await sleep(1500);
      expect(late.frames).toMatchObject([{ type: 'auth.error', message: 'Handshake timed out' }]);
      expect([(await late.closed).code, (await early.call('ping')).type]).toEqual([4001, 'ping.ok']);
    });

    test('bytes before hello: 256 KiB', async () => {
      const FRAME_HEADER_BYTES = 14;
      const [fits, over] = times(2, () => server.chat({ origin }));
      const frame = JSON.stringify({ type: 'hello', key: server.key });
      await fits.send(frame.padEnd(256 * KIB - FRAME_HEADER_BYTES));
      await fits.next('hello.ok');
      await over.send(frame.padEnd(256 * KIB - FRAME_HEADER_BYTES + 1));
      expect([(await over.closed).code, over.frames]).toEqual([1006, []]);
    });

    test('folders in a listing: 5,000', async () => {
      const [client, path] = [server.chat(), join(server.home, 'many')];
      const listed = () =>
        client.call('folders.list', { path }).then(({ folders, hasMore }) => [folders.length, hasMore]);
      times(5000, (index) => mkdirSync(join(path, `${index}`), { recursive: true }));
      expect(await listed()).toEqual([5000, false]);
      mkdirSync(join(path, 'more'));
      expect(await listed()).toEqual([5000, true]);
    });

    test('a page of history, 32 Mi characters; unread replies, 128 Mi', async () => {
      const client = server.chat();
      const chatId = await client.create();
      await client.prompt(chatId, 'mock:bash touch never');
      const store = async (count) => {
        for (let sent = 0; sent < count; sent++) {
          const { messageId } = await client.call('message.send', { chatId, text: 'x'.repeat(1e6) });
          await client.call('message.cancel', { chatId, messageId });
        }
      };
      await store(33);
      expect((await client.call('chat.open', { chatId })).hasMore).toBe(false);
      await store(1);
      const { messages, hasMore } = await client.call('chat.open', { chatId });
      expect([messages.length, hasMore]).toEqual([34, true]);
      expect((await client.call('chat.history', { chatId, before: messages[0].id })).hasMore).toBe(false);

      const frozen = server.chat();
      await frozen.call('ping');
      frozen.socket.pause();
      const leaveUnread = async (count, title) => {
        for (let sent = 0; sent < count; sent++) await frozen.send({ type: 'chat.open', chatId, limit: 10 });
        await frozen.send({ type: 'chat.rename', chatId, title });
        await expect.poll(async () => (await client.call('chats.list')).chats[0].title).toBe(title);
        return (await client.request('chat.open', { chatId, limit: 1 })).code;
      };
      expect([await leaveUnread(13, 'under'), await leaveUnread(1, 'over')]).toEqual([undefined, 'LIMIT_REACHED']);
      frozen.socket.resume();
      expect((await frozen.closed).code).toBe(4008);
      await client.call('chat.open', { chatId, limit: 1 });
    });
  });

  test('requests that wait for the sandbox: 100 for a socket, and 100 look-ups for a user', async () => {
    const server = await started(new ClaudeServer());
    const [one, other] = times(2, () => server.chat());
    await Promise.all([one.opened, other.opened]);
    // The container takes far longer to start than these take to arrive.
    const waiting = times(100, () => one.request('folders.list'));
    expect((await one.request('folders.list')).message).toMatch(/100 requests are waiting/);
    expect((await other.request('folders.list')).message).toMatch(/100 of your requests/);
    expect((await Promise.all(waiting)).filter(({ type }) => type === 'error')).toEqual([]);
  });

  test('stored bytes', async () => {
    const server = await started(local({ limits: { chatBytesPerUser: '100k' } }));
    const client = server.chat();
    const chatId = await client.create();
    expect((await client.say(chatId, 'x'.repeat(98 * KIB))).status).toBe('success');
    expect(await client.say(chatId, 'x'.repeat(2 * KIB))).toMatchObject({ errorCode: 'LIMIT_REACHED' });
    expect((await client.request('message.send', { chatId, text: 'hi' })).code).toBe('LIMIT_REACHED');
    await client.call('chat.delete', { chatId });
    expect((await client.say(await client.create(), 'hi')).status).toBe('success');
  });

  test('processes, and the time that an idle one is kept', async () => {
    const server = await started(local({ limits: { claudeProcessesPerUser: 2 }, chat: { keepWarm: '8s' } }));
    const client = server.chat();
    const [first, second, third] = await Promise.all(times(3, () => client.create()));
    await Promise.all([first, second].map((chatId) => client.prompt(chatId, 'mock:bash touch never')));
    expect((await client.request('message.send', { chatId: third, text: 'hi' })).code).toBe('LIMIT_REACHED');
    await client.call('run.stop', { chatId: first });
    await client.finished(first);
    expect((await client.say(third, 'hi')).status).toBe('success');
    await sleep(6500);
    expect(await processesOf(server)).toBe(2);
    await sleep(3000);
    expect(await processesOf(server)).toBe(1);
  });
});

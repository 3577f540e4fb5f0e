// The chat protocol itself: the handshake, the troubleshooting table, requests, ownership and limits.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ClientMessageSchema } from '../../server/protocol/index.ts';
import { ChatClient } from '../support/chat-client.ts';
import { ClaudeServer } from '../support/claude.ts';
import { withDocker } from '../support/needs.ts';
import { freePort } from '../support/server.ts';
import { upgradeStatus, V1Client } from '../support/terminal-clients.ts';

const origin = 'https://app.example.com';

withDocker('the chat protocol', () => {
  const server = new ClaudeServer({ origin, sandbox: { driver: 'local' }, limits: { chatsPerUser: 30 } });
  let client;
  beforeAll(async () => {
    client = (await server.start()).chat();
  });
  afterAll(() => server.dispose());

  const codeOf = async (type, fields = {}, from = client) => (await from.request(type, fields)).code;
  async function hello(key) {
    const page = server.chat({ origin });
    return { page, reply: await page.request('hello', { key }) };
  }

  test('hello.ok comes first, and a request sent right behind hello is answered', async () => {
    const page = server.chat({ origin });
    await page.send({ type: 'hello', key: server.key });
    await page.call('chats.list');
    expect(page.frames[0]).toEqual({
      type: 'hello.ok',
      helperVersion: expect.stringMatching(/^\d+\.\d+/),
      claude: { available: true, installed: true, loggedIn: true, version: expect.stringMatching(/^\d+\.\d+\.\d+$/) },
    });
    expect((await client.call('hello')).claude.available).toBe(true);
  });

  test('403: the Origin is missing or not exact, or the Host is foreign', async () => {
    const url = `ws://127.0.0.1:${server.port}/`;
    for (const wrong of [undefined, `${origin}/`, 'https://www.app.example.com', 'http://app.example.com', 'null']) {
      expect(await upgradeStatus(url, wrong ? { origin: wrong } : {})).toBe(403);
    }
    expect(await upgradeStatus(url, { origin, host: `other.example.com:${server.port}` })).toBe(403);
    expect(await upgradeStatus(url, { origin, host: `localhost:${server.port}` })).toBe(101);
    expect(await upgradeStatus(`${url}chat`)).toBe(401);
    expect(await upgradeStatus(`${url}chat?token=${server.key}`, { origin: 'https://other.example.com' })).toBe(403);
  });

  test('connection refused: nothing runs on that port', async () => {
    await expect(new ChatClient({ port: await freePort() }, { origin }).opened).rejects.toThrow('ECONNREFUSED');
  });

  test('4001: no hello within 5 seconds. Until then it hears nothing, and a crowd of such sockets locks nobody out', async () => {
    const first = server.chat({ origin });
    await first.opened;
    const crowd = Array.from({ length: 200 }, () => server.chat({ origin }));
    await Promise.all(crowd.map(({ opened }) => opened));
    expect((await first.closed).code).toBe(1013);
    const silent = server.chat({ origin });
    expect((await hello(server.key)).reply.type).toBe('hello.ok');
    await client.create();
    expect(await silent.closed).toEqual({ code: 4001, reason: 'Handshake timed out' });
    expect(silent.frames.map(({ type }) => type)).toEqual(['auth.error']);
  });

  test('a socket that sends anything else first is refused', async () => {
    for (const frame of [{ type: 'chats.list' }, 'not json']) {
      const page = server.chat({ origin });
      await page.send(frame);
      expect((await page.closed).code).toBe(4001);
    }
    const page = server.chat({ origin });
    await page.send({ type: 'hello', key: server.key, padding: 'x'.repeat(2_000_000) });
    await page.closed;
    expect(page.frames).toEqual([]);
  });

  test('INVALID_FRAME names the fault and echoes reqId, and the socket goes on', async () => {
    const chatId = await client.create();
    for (const [type, fields, fault] of [
      ['chats.lst', {}, 'type'],
      ['chat.open', {}, 'chatId'],
      ['message.send', { chatId, text: ' ' }, 'empty'],
      ['message.send', { chatId, text: 'x'.repeat(1_000_001) }, '1000000'],
      ['message.send', { chatId, text: '', images: [{ mediaType: 'image/png', data: 'A'.repeat(7e6) }] }, '5 MiB'],
      ['chat.configure', { chatId, model: '--dangerously-skip-permissions' }, 'model'],
    ]) {
      const reply = await client.request(type, fields);
      expect(reply).toMatchObject({ type: 'error', code: 'INVALID_FRAME', message: expect.stringContaining(fault) });
    }
    await client.send('{');
    await client.send(`[${'{},'.repeat(20_000)}1]`);
    expect((await client.next('error')).message).toContain('not JSON');
    expect((await client.next('error')).message).toContain('10000 values');
  });

  test('INVALID_CWD: the folder is missing, or is a file', async () => {
    writeFileSync(join(server.home, 'file'), '');
    for (const cwd of ['/no/such', 'file', '', 'C:\\path'])
      expect(await codeOf('chat.create', { cwd })).toBe('INVALID_CWD');
  });

  test('chats are made, renamed, listed and deleted, and every client hears of it', async () => {
    const { page } = await hello(server.key);
    const cwd = join(server.home, 'picked');
    mkdirSync(join(cwd, 'a b'), { recursive: true });
    symlinkSync('a b', join(cwd, 'link'));
    const { chat } = await page.call('chat.create', { cwd, title: 'First' });
    expect(chat).toMatchObject({ title: 'First', cwd, permissionMode: 'default' });
    expect((await client.call('folders.recent')).folders).toEqual([cwd, server.home]);
    expect(await client.call('folders.list', { path: 'picked' })).toMatchObject({
      parent: server.home,
      folders: [join(cwd, 'a b'), join(cwd, 'link')],
    });
    const renamed = (await page.call('chat.rename', { chatId: chat.id, title: '<b>"Ü"' })).chat;
    expect((await page.call('chats.list')).chats[0]).toEqual({ ...chat, title: '<b>"Ü"' });
    await page.call('chat.delete', { chatId: chat.id });
    await client.next('chat.deleted', { chatId: chat.id });
    const heard = client.frames.filter(({ reqId }) => !reqId).slice(-3);
    expect(heard).toMatchObject([{ type: 'chat.created', chat }, { type: 'chat.updated', chat: renamed }, {}]);
    expect(await codeOf('chat.open', { chatId: chat.id })).toBe('CHAT_NOT_FOUND');
  });

  test('history comes in pages, and the queue has a limit', async () => {
    const chatId = await client.create();
    await client.prompt(chatId, 'mock:bash touch never');
    for (let count = 0; count < 50; count++) await client.call('message.send', { chatId, text: `${count}\0\ud800` });
    expect(await codeOf('message.send', { chatId, text: 'more' })).toBe('LIMIT_REACHED');
    await client.call('run.stop', { chatId });
    await client.finished(chatId);

    const all = await client.call('chat.open', { chatId });
    let page = await client.call('chat.open', { chatId, limit: 7 });
    const messages = [...page.messages];
    while (page.hasMore) {
      page = await client.call('chat.history', { chatId, before: messages[0].id, limit: 7 });
      messages.unshift(...page.messages);
    }
    expect(messages).toEqual(all.messages);
    expect(messages).toContainEqual(expect.objectContaining({ text: '49\0\ud800', delivery: 'cancelled' }));
    expect(page.runs).toMatchObject([{ status: 'stopped' }]);
  });

  test("another user's chats, prompts and events are out of reach, and a guest gets no socket", async () => {
    const other = server.chat({ token: await server.addUser('ann') });
    await other.opened;
    const chatId = await client.create();
    const { requestId } = await client.prompt(chatId, 'mock:bash touch never');
    const ids = { before: 'x', messageId: 'x', taskId: 'x', wakeupId: 'x' };
    const fields = { chatId, cwd: '.', path: 'x', title: 't', text: 't', ...ids, index: 0 };
    const types = ClientMessageSchema.options.filter(({ shape }) => shape.chatId).map(({ shape }) => shape.type.value);
    for (const type of types) expect(await codeOf(type, fields, other)).toBe('CHAT_NOT_FOUND');
    expect(await codeOf('permission.respond', { requestId, allow: true }, other)).toBe('PERMISSION_NOT_FOUND');
    expect(await codeOf('folders.list', {}, other)).toBe('FORBIDDEN');
    expect((await other.call('chats.list')).chats).toEqual([]);
    expect(other.frames.filter(({ reqId }) => !reqId)).toEqual([]);
    await client.call('chat.delete', { chatId });

    const terminalId = await new V1Client(server).id();
    const { token } = (await server.api(`POST /api/terminals/${terminalId}/shares`, { body: { writable: true } })).body;
    expect(await upgradeStatus(`ws://127.0.0.1:${server.port}/chat?token=${token}`)).toBe(403);
    expect((await hello(token)).reply).toMatchObject({ type: 'auth.error', message: expect.stringContaining('share') });
  });

  test('any frame gets exactly one answer, and a run of another user goes on', async () => {
    const chatId = await client.create();
    const { requestId } = await client.prompt(chatId, 'mock:bash touch bystander');
    const fuzzer = server.chat({ token: await server.addUser('bob') });
    const value = fc.oneof(
      fc.jsonValue(),
      fc.string({ unit: 'binary' }),
      fc.constantFrom(chatId, requestId, true, '.'),
    );
    const requests = ClientMessageSchema.options.map(({ shape }) => {
      const fields = Object.fromEntries(Object.keys(shape).map((name) => [name, value]));
      return fc.record({ ...fields, type: fc.constant(shape.type.value) }, { requiredKeys: ['type'] });
    });
    const junk = fc.oneof(fc.json(), fc.string({ unit: 'binary' }), fc.uint8Array());
    const frames = fc.sample(fc.oneof(junk, ...requests), { seed: 4, numRuns: 1500 });
    for (const frame of frames) await fuzzer.send(frame);
    await expect.poll(() => fuzzer.frames.length).toBe(frames.length);
    expect(fuzzer.all('error', { code: 'INTERNAL' })).toEqual([]);

    await client.call('permission.respond', { requestId, allow: true });
    expect((await client.finished(chatId)).status).toBe('success');
  });

  test('a client that stops reading is dropped, holds up nobody, and catches up with chat.open', async () => {
    const [frozen, chatId] = [server.chat(), await client.create()];
    await client.prompt(chatId, 'mock:bash touch never');
    await frozen.call('ping');
    frozen.socket.pause();
    for (let count = 0; count < 30; count++) await client.call('message.send', { chatId, text: 'x'.repeat(1e6) });
    frozen.socket.resume();
    expect((await frozen.closed).code).toBe(4008);
    expect(frozen.all('message.added').length).toBeLessThan(30);
    const { messages, pendingPermissions } = await server.chat().call('chat.open', { chatId });
    expect([messages.length, pendingPermissions.length]).toEqual([32, 1]);
  });

  test('the number of chats has a limit', async () => {
    const replies = await Promise.all(Array.from({ length: 30 }, () => client.request('chat.create', { cwd: '.' })));
    expect(replies).toContainEqual(expect.objectContaining({ code: 'LIMIT_REACHED' }));
    expect((await client.call('chats.list')).chats).toHaveLength(30);
  });

  test('Invalid pairing key: wrong, or rotated, which also stops its run. Guessing is limited', async () => {
    const { page } = await hello(server.key);
    const { id: chatId } = (await page.call('chats.list')).chats[0];
    await page.call('message.send', { chatId, text: 'mock:slow 5000 20' });
    await page.next('stream.text');
    const key = /key=(\w+)/.exec((await server.cli('reset-key')).stdout)[1];
    expect((await page.closed).code).toBe(4001);
    const { runs, running } = await server.chat({ token: key }).call('chat.open', { chatId });
    expect({ runs, running }).toMatchObject({
      running: false,
      runs: [{ status: 'stopped', errorCode: 'UNAUTHORIZED' }],
    });
    await expect.poll(() => server.mock.requests.at(-1).aborted).toBe(true);

    for (const wrong of [server.key, 'wrong', null]) {
      const { page, reply } = await hello(wrong);
      expect(reply).toMatchObject({ type: 'auth.error', message: 'Invalid pairing key' });
      expect(await page.closed).toEqual({ code: 4001, reason: 'Invalid pairing key' });
    }
    await Promise.all(Array.from({ length: 20 }, () => hello('guess')));
    expect((await hello('guess')).reply.message).toContain('Too many');
    expect((await hello(key)).reply.type).toBe('hello.ok');
    expect(server.log).not.toContain(server.key);
  });
});

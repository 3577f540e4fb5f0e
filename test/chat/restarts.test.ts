// Chats go on through a server that is killed or restarted, with the real Claude Code.
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ChatClient } from '../support/chat-client.ts';
import { ClaudeServer, startMockApi } from '../support/claude.ts';
import { docker, withDocker } from '../support/needs.ts';
import { TestServer } from '../support/server.ts';

const words = (count) => Array.from({ length: count }, (_, n) => `w${n}`).join(' ');
const linesOf = ({ messages }) => messages.map(({ role, text, delivery }) => `${delivery ?? role}: ${text.trim()}`);

/** The chat once it has nothing left to do. */
async function settled(client, chatId) {
  await expect.poll(async () => (await client.call('chat.open', { chatId })).running, { timeout: 40_000 }).toBe(false);
  return client.call('chat.open', { chatId });
}

withDocker('a chat whose server goes away', () => {
  const server = new ClaudeServer();
  let client;
  beforeAll(async () => {
    client = (await server.start()).chat();
  });
  afterAll(() => server.dispose());
  async function restart(signal, meanwhile = () => {}) {
    await server.stop(signal);
    await meanwhile();
    client = (await server.start()).chat();
  }
  const send = (chatId, text) => client.call('message.send', { chatId, text });

  test.each(['SIGKILL', 'SIGTERM'])('%s: a reply, a tool, an approval and a queue all go on', async (signal) => {
    const [streaming, working, asking, fresh] = await Promise.all([1, 2, 3, 4].map(() => client.create()));
    const tool = `echo ran >>${signal}; until [ -e ${signal}.go ]; do sleep 0.1; done; cat ${signal}`;
    const [allowed, { type: _, ...request }] = await Promise.all([
      client.prompt(working, `mock:bash ${tool}`),
      client.prompt(asking, `mock:bash touch ${signal}.asked`),
    ]);
    await client.call('permission.respond', { requestId: allowed.requestId, allow: true });
    await send(asking, 'mock:history');
    await send(streaming, 'mock:slow 60 50');
    await client.next('stream.text', { chatId: streaming, delta: 'w15 ' });
    await send(streaming, 'mock:say queued');
    // No process has this one yet.
    await send(fresh, 'mock:history');
    await restart(signal, () => server.sh(`touch ${signal}.go`));

    expect(await client.call('chat.open', { chatId: asking })).toMatchObject({
      chat: { state: 'waiting' },
      pendingPermissions: [request],
      messages: [{ role: 'user' }, { role: 'tool_use' }, { delivery: 'queued' }],
    });
    // The answer is acknowledged, and the server dies again at once.
    await client.call('permission.respond', { requestId: request.requestId, allow: true });
    await restart(signal);
    await client.call('permission.respond', { requestId: request.requestId, allow: true });

    const pages = [];
    for (const chatId of [streaming, working, asking, fresh]) pages.push(await settled(client, chatId));
    expect(pages.flatMap(({ runs }) => runs.map(({ status }) => status))).toEqual(Array(6).fill('success'));
    expect(linesOf(pages[0])).toEqual([
      'user: mock:slow 60 50',
      `assistant: ${words(60)}`,
      'user: mock:say queued',
      'assistant: queued',
    ]);
    expect(linesOf(pages[1]).slice(2)).toEqual(['tool_result: ran', 'assistant: tool result: ran']);
    expect(linesOf(pages[2]).at(-1)).toBe(`assistant: history: mock:bash touch ${signal}.asked | mock:history`);
    expect(server.sh(`ls ${signal}.asked`)).toBe(`${signal}.asked`);
    expect(linesOf(pages[3])).toEqual(['user: mock:history', 'assistant: history: mock:history']);
    expect(server.log).not.toContain('a chat failed');
    for (const chatId of [streaming, working, asking, fresh]) await client.call('chat.delete', { chatId });
    await expect.poll(() => server.sh('pgrep ^claude; :')).toBe('');
  });

  test('a credential that was revoked meanwhile ends its run and its queued messages, and no others', async () => {
    const { body } = await server.api('POST /api/tokens', { body: { label: 'script' } });
    const script = server.chat({ token: body.token });
    const chatId = await client.create();
    await script.prompt(chatId, 'mock:bash touch revoked');
    await script.call('message.send', { chatId, text: 'mock:say never' });
    await send(chatId, 'mock:say mine');
    await restart('SIGKILL', () => {
      const db = new Sqlite(join(server.dataDir, 'sandterm.db'));
      db.prepare('DELETE FROM credentials WHERE id = ?').run(body.id);
      db.close();
    });
    const page = await settled(client, chatId);
    expect(page.runs).toMatchObject([{ status: 'stopped', errorCode: 'UNAUTHORIZED' }, { status: 'success' }]);
    expect(linesOf(page).slice(3)).toEqual(['cancelled: mock:say never', 'user: mock:say mine', 'assistant: mine']);
    await client.call('chat.delete', { chatId });
  });

  test('a stop that comes before the process is found again is obeyed, and background work is kept', async () => {
    const [chatId, background] = [await client.create(), await client.create()];
    await client.call('chat.configure', { chatId: background, allowedTools: ['Bash'] });
    const task = { command: 'until [ -e done ]; do sleep 0.1; done', run_in_background: true };
    await client.say(background, `mock:tool Bash ${JSON.stringify(task)}`);
    await send(chatId, 'mock:slow 5000 20');
    await client.next('stream.text', { chatId, delta: 'w40 ' });
    const signalSupervisor = (signal) => server.sh(`kill -${signal} $(ps -o ppid= -p $(pgrep -n ^claude))`);
    await restart('SIGTERM', () => signalSupervisor('STOP'));
    await client.call('run.stop', { chatId });
    signalSupervisor('CONT');
    await client.finished(chatId);
    expect(await settled(client, chatId)).toMatchObject({
      runs: [{ status: 'stopped' }],
      messages: [{ role: 'user' }, { role: 'assistant', text: expect.stringContaining(words(40)) }],
    });
    expect((await client.say(chatId, 'mock:say next')).text).toBe('next');

    expect((await client.call('chat.open', { chatId: background })).chat.hasBackgroundWork).toBe(true);
    server.sh('touch done');
    expect((await client.finished(background)).status).toBe('success');
  });

  test('a run whose sandbox stopped meanwhile is interrupted, and an idle chat takes a message at once', async () => {
    const [chatId, idle] = [await client.create(), await client.create()];
    await client.say(idle, 'mock:say before');
    await client.prompt(chatId, 'mock:bash touch never');
    await restart('SIGKILL', () => docker('kill', server.containerOf()));
    expect((await client.say(idle, 'mock:say after')).text).toBe('after');
    expect(await settled(client, chatId)).toMatchObject({ runs: [{ status: 'interrupted' }], pendingPermissions: [] });
  });

  test('`sandterm chat` in between, with a server of its own, leaves a run alone', async () => {
    const chatId = await client.create();
    const { requestId } = await client.prompt(chatId, 'mock:bash touch between');
    await restart('SIGTERM', async () => {
      const { HelperServer } = await import('../../dist/server/index.js');
      const settings = { port: 0, logLevel: 'error', sandbox: { driver: 'local' }, remember: false };
      const apart = new HelperServer({ dataDir: server.dataDir, env: server.env, ...settings });
      await apart.start();
      await apart.stop();
    });
    await client.call('permission.respond', { requestId, allow: true });
    expect((await client.finished(chatId)).error).toBeUndefined();
    expect(server.sh('ls between')).toBe('between');
  });

  test('a reply that comes through the gateway is asked for again, and stored once', async () => {
    const upstream = await startMockApi('127.0.0.1');
    const gated = new TestServer({
      sandbox: { driver: 'docker', network: 'gateway' },
      gateway: { upstream: upstream.url, port: 0 },
    });
    onTestFinished(() => gated.dispose().finally(upstream.close));
    gated.env.SANDTERM_GATEWAY_API_KEY = 'made-up';
    let chat = new ChatClient(await gated.start());
    for (const signal of ['SIGKILL', 'SIGTERM']) {
      const chatId = await chat.create();
      await chat.call('message.send', { chatId, text: 'mock:slow 40 50' });
      await chat.next('stream.text', { chatId, delta: 'w5 ' });
      await gated.stop(signal);
      chat = new ChatClient(await gated.start());
      const { messages, runs } = await settled(chat, chatId);
      expect(runs).toMatchObject([{ status: 'success' }]);
      expect(messages.filter(({ role }) => role === 'assistant').map(({ text }) => text.trim())).toEqual([words(40)]);
    }
  });
});

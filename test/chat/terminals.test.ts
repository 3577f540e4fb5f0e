// The terminal profiles that belong to chats, with the real Claude Code's own interface.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ClaudeServer } from '../support/claude.ts';
import { withDocker } from '../support/needs.ts';
import { V1Client } from '../support/terminal-clients.ts';

withDocker('Claude Code in a terminal', () => {
  const server = new ClaudeServer();
  let client;
  beforeAll(async () => {
    await server.start();
    await server.seedWizard();
    client = server.chat();
  });
  afterAll(() => server.dispose());

  test('a terminal continues the chat, and only one of the two has it at a time', async () => {
    const chatId = await client.create();
    const profile = `@chat:${chatId}`;
    await client.say(chatId, 'mock:say from-the-chat');
    await client.prompt(chatId, 'mock:bash touch never');
    expect((await new V1Client(server, { profile }).frame('error')).code).toBe('CHAT_BUSY');
    await client.call('run.stop', { chatId });
    await client.finished(chatId);

    const terminal = new V1Client(server, { profile, rows: 50 });
    await terminal.sees(/from-the-chat[\s\S]*for shortcuts/);
    expect((await client.request('message.send', { chatId, text: 'hi' })).code).toBe('CHAT_IN_TERMINAL');
    expect((await new V1Client(server, { profile }).frame('error')).code).toBe('CHAT_IN_TERMINAL');
    terminal.type('mock:slow 3 0');
    await terminal.sees('mock:slow 3 0');
    terminal.type('\r');
    await terminal.sees('w0 w1 w2');
    // Claude Code draws a reply before it saves it.
    await expect.poll(() => server.sh('grep -rl "w0 w1 w2" ~/.claude/projects || true')).not.toBe('');
    terminal.send({ type: 'kill' });
    await expect.poll(() => client.all('chat.updated').at(-1).chat).toMatchObject({ id: chatId, state: 'idle' });
    expect((await client.say(chatId, 'mock:history')).text).toMatch(/from-the-chat.*mock:slow 3 0/);

    const cleared = new V1Client(server, { profile, rows: 50 });
    await cleared.sees(/history: [\s\S]*for shortcuts/);
    cleared.type('/clear');
    await cleared.sees('empty context');
    cleared.type('\r');
    const sessionOf = () => server.sh('cat ~/.claude/sandterm-left-*');
    await expect.poll(sessionOf).toContain('"source":"clear"');
    cleared.type('mock:slow 5 0');
    await cleared.sees('mock:slow 5 0');
    cleared.type('\r');
    await cleared.sees('w3 w4');
    await server.stop('SIGKILL');
    client = (await server.start()).chat();
    expect((await client.call('chat.open', { chatId })).chat.state).toBe('terminal');
    expect((await client.request('message.send', { chatId, text: 'hi' })).code).toBe('CHAT_IN_TERMINAL');
    await server.api(`DELETE /api/terminals/${await cleared.id()}`);
    expect((await client.say(chatId, 'mock:history')).text).toBe('history: mock:slow 5 0 | mock:history');
    const notes = (await client.call('chat.open', { chatId })).messages.filter(
      ({ code }) => code === 'BACK_FROM_TERMINAL',
    );
    expect(notes).toMatchObject([{ text: 'Back from the terminal.' }, { text: expect.stringContaining('/clear') }]);

    await client.call('chat.configure', { chatId, allowedTools: ['Bash'] });
    await client.say(chatId, 'mock:tool Bash {"command":"sleep 601","run_in_background":true}');
    expect((await client.call('chat.open', { chatId })).chat.hasBackgroundWork).toBe(true);
    expect((await new V1Client(server, { profile }).frame('error')).message).toContain('in the background');
    expect((await client.request('chat.move', { chatId, cwd: '~' })).code).toBe('CHAT_BUSY');
    await client.call('run.stop', { chatId, background: true });

    const last = new V1Client(server, { profile });
    const id = await last.id();
    await client.call('chat.delete', { chatId });
    await server.api(`DELETE /api/terminals/${id}`);
    await client.call('ping');
    expect(client.frames.at(-2)).toEqual({ type: 'chat.deleted', chatId });
  });

  test('the sign-in profile shows Claude Code’s own ways to sign in', async () => {
    const terminal = new V1Client(server, { profile: '@claude-login', rows: 50 });
    await terminal.sees('Select login method');
    terminal.send({ type: 'kill' });
    await terminal.frame('exit');
  });
});

// What is kept, and what is said, when the server, the sandbox, the disk or Claude Code itself fails.
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ClaudeServer } from '../support/claude.ts';
import { docker, missingProgram, needing, withDocker } from '../support/needs.ts';

async function started(config = {}) {
  const server = new ClaudeServer(config);
  onTestFinished(() => server.dispose());
  return { server: await server.start(), client: server.chat() };
}
const pidsOf = (server, pattern) => server.sh('pgrep -f "$1"; :', pattern).split('\n').filter(Boolean);
const stateOf = async (server) => (await server.api('GET /api/sandbox')).body.state;

withDocker('a chat that meets a failure', () => {
  test('with no supervisor, after SIGKILL, the text is kept, the orphans are ended and the conversation resumes', async () => {
    let { server, client } = await started({ sandbox: { supervisor: false } });
    const [chatId, busy] = [await client.create(), await client.create()];
    const { requestId } = await client.prompt(busy, 'mock:bash sleep 600; touch x');
    await client.call('permission.respond', { requestId, allow: true });
    await expect.poll(() => pidsOf(server, '^sleep 600')).toHaveLength(1);
    await client.call('message.send', { chatId, text: 'mock:slow 1000 50' });
    // Twenty words are a second.
    await client.next('stream.text', { chatId, delta: 'w30 ' });
    expect((await client.call('chat.open', { chatId })).partialText).toMatch(/^w0 w1 .*w30 /);
    await client.call('message.send', { chatId, text: 'mock:say last', idempotencyKey: 'k' });
    await server.stop('SIGKILL');

    client = (await server.start()).chat();
    expect(await client.call('chat.open', { chatId })).toMatchObject({
      running: false,
      runs: [{ status: 'interrupted' }],
      messages: [
        { role: 'user' },
        { role: 'assistant', text: expect.stringMatching(/^w0 w1 .*w10 /) },
        { role: 'error', code: 'SERVER_STOPPED' },
        { text: 'mock:say last', delivery: 'cancelled' },
      ],
    });
    await expect.poll(() => pidsOf(server, '^(claude|sleep 600)')).toEqual([]);
    await client.call('message.send', { chatId, text: 'mock:say last', idempotencyKey: 'k' });
    expect((await client.say(chatId, 'mock:history')).text).toBe('history: mock:slow 1000 50 | mock:history');

    await client.prompt(chatId, 'mock:bash touch never');
    await server.stop();
    expect(await client.finished(chatId)).toMatchObject({ status: 'interrupted', errorCode: 'SERVER_STOPPED' });
    expect(pidsOf(server, '^claude')).toEqual([]);

    server.sh('rm -r ~/.claude/projects');
    client = (await server.start()).chat();
    for (const text of ['mock:say one', 'mock:say two']) {
      expect(await client.say(chatId, text)).toMatchObject({ status: 'error', errorCode: 'TRANSCRIPT_MISSING' });
    }
    await client.say(chatId, '/clear');
    expect((await client.say(chatId, 'mock:history')).text).toBe('history: mock:history');

    await client.prompt(chatId, 'mock:bash touch never');
    docker('kill', server.containerOf());
    expect(await client.finished(chatId)).toMatchObject({ status: 'interrupted', errorCode: 'SANDBOX_STOPPED' });
    expect((await client.say(chatId, 'mock:say back')).text).toBe('back');
  });

  test('a silent API is reported, and a first message outlives Ctrl-C on the server before the first word', async () => {
    let { server, client } = await started();
    const [chatId, unsaved] = [await client.create(), await client.create()];
    for (const id of [chatId, unsaved]) await client.call('message.send', { chatId: id, text: 'mock:hang' });
    const message = "Waiting for the model's API, which has sent nothing for 5 s…";
    for (const id of [chatId, unsaved]) await client.next('run.status', { chatId: id, message });
    expect((await client.call('chat.open', { chatId })).statusText).toMatch(/^Waiting for the model's API/);
    await client.call('message.send', { chatId, text: 'mock:say never' });
    await server.stop('SIGINT');
    const { status, isUndelivered } = await client.finished(chatId);
    expect([status, isUndelivered]).toEqual(['interrupted', undefined]);
    expect(client.frames.filter((frame) => frame.chatId === chatId && frame.message?.role).slice(-2)).toMatchObject([
      { message: { code: 'SERVER_STOPPED' } },
      { message: { delivery: 'cancelled' } },
    ]);
    expect(pidsOf(server, '^claude')).toEqual([]);

    client = (await server.start()).chat();
    expect((await client.say(chatId, 'mock:history')).text).toBe('history: mock:hang | mock:history');
    server.sh('rm -r ~/.claude/projects');
    expect((await client.say(unsaved, 'mock:history')).messages).toMatchObject([
      { role: 'user' },
      { text: expect.stringContaining('did not keep the earlier messages') },
      { text: 'history: mock:history' },
    ]);
  });

  test("a plan's usage limit is shown once, and a reply that Claude Code takes back is gone", async () => {
    const env = {
      ANTHROPIC_AUTH_TOKEN: '',
      CLAUDE_CODE_OAUTH_TOKEN: 'made-up',
      CLAUDE_CODE_DISABLE_REFUSAL_RETRY: '1',
    };
    const { client } = await started({ sandbox: { env } });
    const chatId = await client.create();
    const notesOf = async (text) => (await client.say(chatId, text)).messages.filter(({ role }) => role === 'system');
    expect(await notesOf('mock:quota allowed_warning')).toMatchObject([
      { text: expect.stringMatching(/used 92% of .* five-hour limit\. It resets at .* UTC/) },
    ]);
    expect(await notesOf('mock:quota allowed_warning')).toEqual([]);
    expect(await notesOf('mock:quota rejected')).toMatchObject([{ text: expect.stringContaining('have reached') }]);

    const { text, runId } = await client.say(chatId, 'mock:refuse');
    const { messages, chat } = await client.call('chat.open', { chatId });
    const retracted = messages.filter(({ code }) => code === 'RETRACTED');
    expect(retracted).toMatchObject([{ runId }, { runId }]);
    expect(client.all('message.replaced').map(({ message }) => message)).toEqual(retracted);
    expect(JSON.stringify(messages)).not.toContain('first answer');
    expect(messages.filter(({ text }) => text.includes('Switched to'))).toHaveLength(1);
    expect(messages.filter((message) => message.runId === runId && message.role === 'assistant')).toHaveLength(1);
    expect(text).toBe('second answer');
    expect(JSON.parse((await client.say(chatId, 'mock:info')).text).model).toBe(chat.model);
  });

  test('the reaper spares a run, spares a prompt up to the longer limit, and the chat resumes afterwards', async () => {
    const { server, client } = await started({ sandbox: { idleTimeout: '2s', inputTimeout: '4s' } });
    const chatId = await client.create();
    expect((await client.say(chatId, 'mock:slow 2 2300')).status).toBe('success');
    await client.prompt(chatId, 'mock:bash touch never');
    const reaped = await client.finished(chatId);
    expect(reaped).toMatchObject({ status: 'interrupted', error: expect.stringContaining('4 seconds without input') });
    expect((await client.say(chatId, 'mock:history')).text).toContain('mock:slow 2 2300');

    await client.call('hello');
    await expect.poll(() => stateOf(server)).toBe('stopped');
    expect((await server.chat().call('hello')).claude.available).toBe(true);
    expect(await stateOf(server)).toBe('stopped');
  });

  test('folders are those of the sandbox; an idle process is closed; removing a user ends their run', async () => {
    const { server, client } = await started({ chat: { keepWarm: '1s' } });
    const names = ['-dash', '.hidden', '$(touch x)', 'new\nline', '世界'];
    await client.call('folders.list');
    server.sh('mkdir -- "$@"; touch file', ...names);
    const { folders, parent } = await client.call('folders.list');
    expect([folders.sort(), parent]).toEqual([names.map((name) => `/workspace/${name}`).sort(), '/']);
    expect((await client.call('folders.list', { path: '/' })).parent).toBeNull();
    expect((await client.call('folders.list', { path: '~' })).path).toBe(server.sh('echo ~'));
    for (const cwd of [server.home, 'file', '-']) {
      expect((await client.request('chat.create', { cwd })).code).toBe('INVALID_CWD');
    }

    const chatId = await client.create({ cwd: '$(touch x)' });
    expect((await client.say(chatId, 'mock:bash pwd')).text).toBe('tool result: /workspace/$(touch x)');
    await expect.poll(() => pidsOf(server, '^claude')).toEqual([]);
    server.sh('rm -r "$1"', '$(touch x)');
    expect(await client.say(chatId, 'hi')).toMatchObject({
      status: 'error',
      errorCode: 'INVALID_CWD',
      isUndelivered: true,
    });

    const ann = server.chat({ token: await server.addUser('ann') });
    await ann.call('message.send', { chatId: await ann.create(), text: 'mock:slow 5000 20' });
    await ann.next('stream.text');
    const { id } = (await server.api('GET /api/admin/users')).body.users[1];
    await server.cli('user', 'remove', 'ann');
    await expect.poll(() => server.mock.requests.at(-1).aborted).toBe(true);
    expect((await server.api('GET /metrics')).body).toMatch(/^sandterm_chats 2$.*^sandterm_chat_runs 0$/ms);
    await server.api(`POST /api/admin/users/${id}/purge`);
    expect((await server.api('GET /metrics')).body).toMatch(/^sandterm_chats 1$/m);
  });

  test('claude.available is false, and says whether the program or the login is missing', async () => {
    const env = { ANTHROPIC_AUTH_TOKEN: '', PATH: '/workspace/bin:/usr/bin:/bin' };
    const { server, client } = await started({ sandbox: { env } });
    const chatId = await client.create();
    expect((await client.call('hello')).claude).toMatchObject({ available: false, reason: 'not_installed' });
    expect((await client.say(chatId, 'hi')).errorCode).toBe('NOT_INSTALLED');

    server.sh('mkdir bin; ln -s /usr/local/bin/claude bin');
    const { claude } = await client.call('hello');
    expect(claude).toMatchObject({ available: false, installed: true, loggedIn: false, reason: 'not_logged_in' });
    expect((await client.say(chatId, 'hi')).errorCode).toBe('NOT_LOGGED_IN');

    const settings = { env: { ANTHROPIC_AUTH_TOKEN: 'made-up' }, permissions: { defaultMode: 'acceptEdits' } };
    server.sh('printf %s "$1" >~/.claude/settings.json', JSON.stringify(settings));
    expect((await client.call('claude.check')).claude.available).toBe(true);
    expect((await client.prompt(chatId, 'mock:bash touch asked')).toolName).toBe('Bash');
  });

  needing(missingProgram('prlimit'))('with no room', () => {
    test('a message that cannot be saved is neither acknowledged nor sent, and a run that cannot be saved ends', async () => {
      const { server, client } = await started({ sandbox: { driver: 'local' }, limits: { chatBytesPerUser: '100k' } });
      const limitFiles = (bytes) => execFileSync('prlimit', [`--pid=${server.child.pid}`, `--fsize=${bytes}:`]);
      const [chatId, streaming] = [await client.create(), await client.create()];
      await client.call('message.send', { chatId: streaming, text: 'mock:slow 5000 20' });
      await client.next('stream.text');

      limitFiles(statSync(join(server.dataDir, 'sandterm.db-wal')).size);
      const refused = await client.request('message.send', { chatId, text: 'mock:say lost' });
      expect(refused).toMatchObject({ type: 'error', code: 'STORAGE_FAILED' });
      expect(await client.finished(streaming)).toMatchObject({ status: 'error', errorCode: 'STORAGE_FAILED' });
      expect((await client.call('chat.open', { chatId })).messages).toEqual([]);
      limitFiles('unlimited');
      const outcomes = async () => (await client.call('chat.open', { chatId: streaming })).runs;
      await expect.poll(outcomes).toMatchObject([{ errorCode: 'STORAGE_FAILED' }]);
      expect((await client.say(chatId, 'mock:history')).text).toBe('history: mock:history');

      expect((await client.say(streaming, 'x'.repeat(110_000))).errorCode).toBe('LIMIT_REACHED');
      expect((await client.request('message.send', { chatId, text: 'hi' })).code).toBe('LIMIT_REACHED');
      await client.call('chat.delete', { chatId: streaming });
      expect((await client.say(chatId, 'mock:say room')).text).toBe('room');
    });
  });
});

// Runs of the real Claude Code in a real container, against the scripted API.
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ClaudeServer } from '../support/claude.ts';
import { withDocker } from '../support/needs.ts';
import { PlainClient } from '../support/terminal-clients.ts';
import { anyLine } from './frames.ts';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const tool = (name, input) => `mock:tool ${name} ${JSON.stringify(input)}`;

withDocker('a chat on docker', () => {
  const server = new ClaudeServer({
    sandbox: { env: { PATH: '/workspace/bin:/usr/local/bin:/usr/bin:/bin' } },
    limits: { claudeProcessesPerUser: 2 },
  });
  let client;
  beforeAll(async () => {
    await server.start();
    await server.seedWizard();
    client = server.chat();
  });
  afterAll(() => server.dispose());

  const exists = (path) => server.sh('[ -e "$1" ] && echo yes; :', path) === 'yes';
  const pidsOf = (pattern) => server.sh('pgrep -f "$1"; :', pattern).split('\n').filter(Boolean);
  const respond = ({ requestId }, fields = {}) =>
    client.call('permission.respond', { requestId, allow: true, ...fields });

  test('a reply streams in order, from one warm process, and each run has its own cost', async () => {
    const chatId = await client.create();
    const from = client.frames.length;
    const first = await client.say(chatId, 'mock:say héllo 世界 there');
    const types = client.frames.slice(from).map(({ type }) => type);
    expect([...new Set(types)].filter((type) => !/^chat\.|status|progress/.test(type))).toEqual([
      'message.send.ok',
      'message.added',
      'run.started',
      'stream.text',
      'run.finished',
    ]);
    expect(client.all('stream.text', { chatId }).map(({ delta }) => delta)).toEqual(['héllo ', '世界 ', 'there']);
    expect(first).toMatchObject({ status: 'success', text: 'héllo 世界 there', durationMs: expect.any(Number) });

    const pids = pidsOf('^claude .*--permission-mode=default');
    const second = await client.say(chatId, 'mock:think again');
    expect(pids).toHaveLength(1);
    expect(pidsOf('^claude ')).toEqual(pids);
    expect(first.costUsd).toBeGreaterThan(0);
    expect(second.costUsd).toBeCloseTo(first.costUsd);

    const opened = await client.call('chat.open', { chatId });
    expect(opened.messages).toEqual([...first.messages, ...second.messages]);
    expect(opened.runs.map(({ costUsd }) => costUsd)).toEqual([first.costUsd, second.costUsd]);
    expect(opened).toMatchObject({ running: false, chat: { title: 'mock:say héllo 世界 there', state: 'idle' } });
  });

  test('a prompt survives a dropped link, is applied once, and the file is there in the terminal', async () => {
    const [phone, chatId] = [server.chat(), await client.create()];
    const { requestId, input } = await phone.prompt(chatId, 'mock:bash echo secret-word >>once.txt');
    phone.close();
    const again = server.chat();
    const opened = await again.call('chat.open', { chatId });
    expect(opened).toMatchObject({ running: true, pendingPermissions: [{ requestId, toolName: 'Bash', input }] });
    expect(opened.chat.state).toBe('waiting');
    expect(exists('once.txt')).toBe(false);

    await again.call('permission.respond', { requestId, allow: true });
    await respond({ requestId });
    expect((await client.request('permission.respond', { requestId, allow: false })).code).toBe('PERMISSION_NOT_FOUND');
    const { messages } = await client.finished(chatId);
    expect(messages.map(({ role }) => role)).toEqual(['user', 'tool_use', 'tool_result', 'assistant']);
    expect(messages[2]).toMatchObject({ toolName: 'Bash', toolUseId: messages[1].toolUseId, isError: false });
    expect(client.all('permission.resolved', { requestId })).toMatchObject([{ allow: true }]);
    expect(await new PlainClient(server).run('cat /workspace/once.txt')).toBe('secret-word');

    const audit = JSON.stringify((await server.api('GET /api/admin/audit')).body);
    expect(audit).toMatch(/"actor":"owner","action":"tool.allow","detail":{"chat":"\w+","tool":"Bash"/);
    expect(audit + server.log).not.toContain('secret-word');
  });

  test('a refusal reaches Claude, and "always" holds in that chat alone, until it is taken back', async () => {
    const chatId = await client.create();
    await respond(await client.prompt(chatId, 'mock:bash touch refused'), { allow: false, message: 'Not today' });
    expect((await client.finished(chatId)).text).toBe('tool error: Not today');
    expect(exists('refused')).toBe(false);

    await respond(await client.prompt(chatId, 'mock:bash touch a'), { always: true });
    await client.finished(chatId);
    await client.say(chatId, 'mock:bash touch b');
    expect(exists('b')).toBe(true);

    const other = await client.create();
    await client.prompt(other, 'mock:bash touch c');
    await client.call('chat.configure', { chatId, allowedTools: [] });
    await client.prompt(chatId, 'mock:bash touch c');

    const refusal = await client.request('message.send', { chatId: await client.create(), text: 'one too many' });
    expect(refusal).toMatchObject({ code: 'LIMIT_REACHED', message: expect.stringContaining('2 of your chats') });
    for (const id of [chatId, other]) await client.call('chat.delete', { chatId: id });
    await expect.poll(() => pidsOf('^claude ')).toEqual([]);
  });

  test('"always" yields where Claude Code says that a person must decide, and the request says why', async () => {
    const settings = JSON.stringify({ permissions: { ask: ['Bash(touch asked*)'] } });
    server.sh('mkdir -p ruled/.claude; echo "$1" >ruled/.claude/settings.json', settings);
    const chatId = await client.create({ cwd: 'ruled' });
    await client.call('chat.configure', { chatId, allowedTools: ['Bash', 'Write'] });
    const write = (file_path) => tool('Write', { file_path, content: '{}' });
    for (const [text, reason] of [
      [write('/workspace/ruled/.claude/settings.local.json'), 'settings.local.json'],
      [write(`${server.sh('echo ~')}/.claude/settings.json`), 'settings.json'],
      ['mock:bash touch b; echo {} >.claude/settings.json', 'settings.json'],
      ['mock:bash touch asked', '"ask" rule'],
      ['mock:bash touch asked $(date)', '"ask" rule'],
      ['mock:bash touch b && touch asked', '"ask" rule'],
    ]) {
      const request = await client.prompt(chatId, text);
      expect(request.reason).toContain(reason);
      await respond(request, { allow: false });
      expect((await client.finished(chatId)).messages[2]).toMatchObject({ isError: true, isDenied: true });
    }
    const routine = ['env', 'touch b && node -v', 'echo $HOME | sort >b', 'false'];
    for (const text of [write('/tmp/outside'), ...routine.map((command) => `mock:bash ${command}`)]) {
      expect((await client.say(chatId, text)).messages[2].isDenied).toBeUndefined();
    }

    const unruled = await client.create();
    await client.call('chat.configure', { chatId: unruled, allowedTools: ['Bash'] });
    await client.say(unruled, 'mock:bash cd /tmp && touch compound');
    expect(exists('/tmp/compound')).toBe(true);

    await client.call('chat.configure', { chatId, allowedTools: [] });
    await respond(await client.prompt(chatId, 'mock:bash touch asked'), { always: true });
    await client.finished(chatId);
    expect((await client.call('chat.open', { chatId })).chat.allowedTools).toEqual([]);
  });

  test('a chat whose folder was renamed goes on in another, with its memory', async () => {
    server.sh('mkdir before');
    const chatId = await client.create({ cwd: 'before' });
    await client.say(chatId, 'mock:say remembered');
    server.sh('mv before after');
    expect((await client.request('chat.move', { chatId, cwd: 'before' })).code).toBe('INVALID_CWD');
    expect((await client.call('chat.move', { chatId, cwd: 'after' })).chat.cwd).toBe('/workspace/after');
    expect((await client.say(chatId, 'mock:bash pwd')).text).toBe('tool result: /workspace/after');
    expect((await client.say(chatId, 'mock:history')).text).toContain('remembered');
    expect((await client.call('folders.recent')).folders[0]).toBe('/workspace/after');
  });

  test('the choice made for a question reaches Claude', async () => {
    const chatId = await client.create();
    const options = ['Red', 'Blue'].map((label) => ({ label, description: label }));
    const questions = [{ question: 'Which colour?', header: 'Colour', multiSelect: false, options }];
    const request = await client.prompt(chatId, tool('AskUserQuestion', { questions }));
    expect(request.input.questions[0].options).toEqual(options);
    await respond(request, { answers: { 'Which colour?': 'Blue' }, always: true });
    const { text, messages } = await client.finished(chatId);
    expect(text).toContain('"Which colour?"="Blue"');
    expect(messages[2].answers).toEqual({ 'Which colour?': 'Blue' });
    expect((await client.call('chat.open', { chatId })).chat.allowedTools).toEqual([]);
  });

  test('an approved plan is carried out in the mode chosen', async () => {
    const chatId = await client.create({ permissionMode: 'plan' });
    const [file_path] = /\/\S+\/plans\/\S+\.md/.exec(
      (await client.say(chatId, tool('ExitPlanMode', { plan: 'x' }))).text,
    );
    await client.say(chatId, tool('Write', { file_path, content: '# The plan' }));
    const request = await client.prompt(chatId, tool('ExitPlanMode', {}));
    expect(request.input.plan).toBe('# The plan');
    await respond(request, { permissionMode: 'acceptEdits' });
    await client.finished(chatId);
    expect((await client.call('chat.open', { chatId })).chat.permissionMode).toBe('acceptEdits');
    await client.say(chatId, tool('Write', { file_path: '/workspace/planned', content: 'x' }));
    expect(exists('planned')).toBe(true);

    await client.call('chat.configure', { chatId, permissionMode: 'default' });
    await respond(await client.prompt(chatId, tool('Write', { file_path: '/workspace/asked', content: 'x' })));
    await client.finished(chatId);
  });

  test('stop ends the tool, an open prompt, a stream and a start, once each, and the next message works', async () => {
    const chatId = await client.create();
    const stop = async () => {
      await Promise.all([client.call('run.stop', { chatId }), client.call('run.stop', { chatId })]);
      const run = await client.finished(chatId);
      expect(run.status).toBe('stopped');
      return run;
    };
    await client.call('message.send', { chatId, text: 'mock:slow 1000 50' });
    await stop();

    await respond(await client.prompt(chatId, 'mock:bash sleep 20; touch x'));
    await expect.poll(() => pidsOf('^sleep 20')).toHaveLength(1);
    await stop();
    await expect.poll(() => pidsOf('sleep 2[0]'), { timeout: 10_000 }).toEqual([]);

    const { requestId } = await client.prompt(chatId, 'mock:bash touch x');
    await stop();
    expect(client.all('permission.resolved', { requestId })).toMatchObject([{ allow: false }]);
    expect((await client.request('permission.respond', { requestId, allow: true })).code).toBe('PERMISSION_NOT_FOUND');

    await client.call('message.send', { chatId, text: 'mock:slow 1000 20' });
    await client.next('stream.text', { chatId, delta: 'w2 ' });
    expect((await stop()).messages).toMatchObject([{ role: 'user' }, { text: expect.stringMatching(/^w0 w1 w2/) }]);

    expect(await client.say(chatId, 'mock:say next')).toMatchObject({ status: 'success', text: 'next' });
    expect(client.all('run.finished', { chatId })).toHaveLength(5);
    expect(exists('x')).toBe(false);
  });

  test('messages queue behind a run, once per key, and a stop cancels them', async () => {
    const chatId = await client.create();
    const send = (text, fields = {}) => client.call('message.send', { chatId, text, ...fields });
    const request = await client.prompt(chatId, 'mock:bash touch q');
    const second = await send('mock:say two', { idempotencyKey: 'k' });
    expect(await send('mock:say two', { idempotencyKey: 'k' })).toMatchObject({
      messageId: second.messageId,
      queued: true,
    });
    await client.call('message.cancel', { chatId, messageId: (await send('mock:say never')).messageId });
    await send('mock:info', { images: [{ mediaType: 'image/png', data: PIXEL }] });
    const waiting = (await client.call('chat.open', { chatId })).messages.slice(-3);
    expect(waiting.map(({ delivery }) => delivery)).toEqual(['cancelled', 'queued', 'queued']);

    await respond(request);
    await client.finished(chatId);
    expect((await client.finished(chatId)).text).toBe('two');
    expect((await client.finished(chatId)).text).toContain('"images":["image/png"]');
    const { messages } = await client.call('chat.open', { chatId, limit: 4 });
    expect(messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user', 'assistant']);
    const { image } = await client.call('image.get', { chatId, messageId: messages[2].id, index: 0 });
    expect(image).toEqual({ mediaType: 'image/png', data: PIXEL });

    await client.prompt(chatId, 'mock:bash touch r');
    await send('mock:say never');
    await client.call('run.stop', { chatId });
    await client.finished(chatId);
    expect((await client.say(chatId, 'mock:history')).text).not.toContain('never');
  });

  test('the model is set per chat, and can change between messages', async () => {
    const chatId = await client.create({ model: 'haiku' });
    const modelNow = async () => JSON.parse((await client.say(chatId, 'mock:info')).text).model;
    expect(await modelNow()).toContain('haiku');
    for (const [model, expected] of [
      ['claude-sonnet-4-5', /sonnet-4-5/],
      [null, /opus/],
    ]) {
      void client.call('chat.configure', { chatId, model });
      expect(await modelNow()).toMatch(expected);
    }
    await client.call('chat.configure', { chatId, model: 'haiku' });
    await modelNow();
    // The limit of two processes closes this chat's.
    for (const other of [await client.create(), await client.create()]) await client.say(other, 'hi');
    expect((await client.call('chat.configure', { chatId, model: null })).chat.model).toBeNull();
    expect(await modelNow()).toContain('opus');

    for (const [text, model, used] of [
      ['/model sonnet', 'sonnet', 'sonnet'],
      ['/model', 'sonnet', 'sonnet'],
      ['/model default', null, 'opus'],
    ]) {
      await client.say(chatId, text);
      expect((await client.call('chat.open', { chatId })).chat.model).toBe(model);
      expect(await modelNow()).toContain(used);
    }
  });

  test('retries are visible, text that is streamed again is reset, and a bad key fails with its cause', async () => {
    const chatId = await client.create();
    const cut = await client.say(chatId, 'mock:cut');
    const streamed = client.all(undefined, { runId: cut.runId }).filter(({ type }) => type.startsWith('stream.'));
    expect(streamed.map(({ delta = '|' }) => delta).join('')).toBe('one two three |one two three four five six');
    expect(cut.messages.map(({ role }) => role)).toEqual(['user', 'system', 'assistant']);
    expect(client.all('run.status', { runId: cut.runId }).at(-1).retry).toMatchObject({ attempt: 1 });

    const refused = await client.say(chatId, 'mock:status 401');
    expect(refused).toMatchObject({ status: 'error', errorCode: 'AUTH_FAILED', error: expect.stringContaining('401') });
    expect(client.all('run.status', { runId: refused.runId }).length).toBeLessThan(4);
    expect(refused.messages.at(-1)).toMatchObject({ role: 'error', text: refused.error });

    expect(await client.say(chatId, 'mock:status 400')).toMatchObject({ status: 'error', errorCode: 'API_ERROR' });
    expect((await client.say(chatId, 'mock:history')).text).toContain('mock:cut');
  });

  test('a turn that Claude Code begins by itself is a run', async () => {
    const chatId = await client.create();
    const command = 'until [ -e go ]; do sleep 0.1; done';
    await client.call('chat.configure', { chatId, allowedTools: ['Bash'] });
    await client.say(chatId, tool('Bash', { command, run_in_background: true }));
    server.sh('touch go');
    const unasked = await client.finished(chatId);
    expect(client.all('message.added', { chatId }).at(-2).message.text).toMatch(/^Background command .* completed/);
    expect(unasked).toMatchObject({ status: 'success', text: 'ok' });
    expect(client.all('run.started', { chatId }).at(-1).runId).toBe(unasked.runId);
  });

  test('a killed process interrupts its run, and the session that /clear began is the one resumed', async () => {
    const chatId = await client.create();
    await client.say(chatId, 'mock:say forgotten');
    await client.say(chatId, '/clear');
    await client.say(chatId, 'mock:say kept');
    await client.prompt(chatId, 'mock:bash touch never');
    await expect.poll(() => server.sh('grep -rl "mock:say kept" ~/.claude/projects; :')).not.toBe('');
    server.sh('kill -KILL "$@"', ...pidsOf('^claude '));
    expect((await client.finished(chatId)).status).toBe('interrupted');
    expect((await client.call('chat.open', { chatId })).pendingPermissions).toEqual([]);
    const resumed = await client.say(chatId, 'mock:history');
    expect(resumed.text).toMatch(/^history: mock:say kept/);
    expect(resumed.costUsd).toBeCloseTo(0.006);
  });

  test("garbage in one process's output leaves another chat's run alone", async () => {
    const [bystander, chatId] = [await client.create(), await client.create()];
    const request = await client.prompt(bystander, 'mock:bash touch bystander');
    const last = { type: 'assistant', message: { content: [{ type: 'text', text: 'the end' }] } };
    const lines = [...fc.sample(anyLine, { seed: 4, numRuns: 300 }), JSON.stringify(last)].join('\n');
    // The next process is this script in place of Claude Code. Its first line is more than a terminal's log holds.
    const script =
      '#!/bin/sh\nrm "$0"; read -r message; head -c 9000000 /dev/zero; echo; cat /workspace/bin/garbage; exec cat >/dev/null';
    const install = 'mkdir -p bin; echo "$1" | base64 -d >bin/garbage; echo "$2" >bin/claude; chmod +x bin/claude';
    server.sh(install, Buffer.from(`${lines}\n`).toString('base64'), script);
    await client.call('message.send', { chatId, text: 'hello' });
    await expect.poll(() => client.all('message.added', { chatId }).at(-1).message.text).toBe('the end');
    await client.call('chat.delete', { chatId });
    await respond(request);
    expect((await client.finished(bystander)).status).toBe('success');
    expect(server.log).not.toContain('a chat failed');
  });

  test("a message that the user's hook blocks says so, and so does a change of model after a failure", async () => {
    const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: '! grep -q forbidden || exit 2' }] }] };
    server.sh('mkdir -p hooked/.claude; echo "$1" >hooked/.claude/settings.json', JSON.stringify({ hooks }));
    const chatId = await client.create({ cwd: 'hooked' });
    const notesOf = async (text) => (await client.say(chatId, text)).messages.filter(({ role }) => role === 'system');
    expect(await notesOf('forbidden')).toMatchObject([{ text: expect.stringContaining('blocked by hook') }]);
    expect((await notesOf('mock:status 400'))[0].text).toMatch(/^Switched to/);
  });
});

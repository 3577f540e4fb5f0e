// What every backend must do, with the real Claude Code and the real OpenCode. A backend joins with one row.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { AgentsServer, withAgents } from '../support/agents.ts';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const tool = (name: string, input: object) => `mock:tool ${name} ${JSON.stringify(input)}`;
/** OpenCode can miss the end of a command that exits at once: https://github.com/anomalyco/opencode/issues/50424 */
const bash = (command: string) => `mock:bash ${command}; sleep 0.2`;
const words = (count: number) => Array.from({ length: count }, (_, n) => `w${n}`).join(' ');

/** What the scripted model must say to use each agent's own tools. */
const BACKENDS = [
  {
    backend: 'claude',
    read: (file_path) => tool('Read', { file_path }),
    edit: (file_path, old_string, new_string) => tool('Edit', { file_path, old_string, new_string }),
    plan: (subject) => tool('TaskCreate', { subject, description: subject }),
  },
  {
    backend: 'opencode',
    read: (filePath) => tool('read', { filePath }),
    edit: (filePath, oldString, newString) => tool('edit', { filePath, oldString, newString }),
    plan: (content) => tool('todowrite', { todos: [{ content, status: 'pending', priority: 'high' }] }),
  },
];

withAgents('a backend', () => {
  const server = new AgentsServer();
  let client;
  beforeAll(async () => {
    client = (await server.start()).chat();
    await client.call('folders.list');
  });
  afterAll(() => server.dispose());

  // An agent takes seconds to start, so the tests of a backend share one chat, in this order.
  describe.each(BACKENDS)('$backend', ({ backend, read, edit, plan }) => {
    const cwd = `/workspace/${backend}`;
    let chatId: string;
    beforeAll(async () => {
      server.sh(`mkdir ${cwd}; cd ${cwd}; seq 20 >a.txt; echo ${PNG} | base64 -d >a.png`);
      chatId = await client.create({ backend, cwd });
    });
    const open = () => client.call('chat.open', { chatId });
    const offer = async () => (await client.call('chats.list')).backends.find(({ id }) => id === backend);
    const resultOf = ({ messages }) => messages.find(({ role }) => role === 'tool_result');
    async function answered(text: string, answer: object) {
      const request = await client.prompt(chatId, text);
      await client.call('permission.respond', { requestId: request.requestId, ...answer });
      return { request, ...(await client.finished(chatId)) };
    }

    test('streams a reply, and reports its cost and the context', async () => {
      const run = await client.say(chatId, 'mock:slow 5 20');
      expect(run).toMatchObject({ status: 'success', text: words(5) });
      expect(run.costUsd).toBeGreaterThan(0);
      const deltas = client.all('stream.text', { chatId }).map(({ delta }) => delta);
      expect(deltas.join('')).toBe(words(5));
      await expect.poll(async () => (await open()).context).toMatchObject({ size: expect.any(Number) });
      expect((await open()).context.used).toBeGreaterThanOrEqual(1000);
      // OpenCode listens on one.
      expect((await server.api('GET /api/ports')).body.ports).toEqual([]);
    });

    test('runs no command that is refused, and reports one that fails', async () => {
      const refused = await answered('mock:bash touch refused', { allow: false });
      expect(refused.request).toMatchObject({ toolName: 'Bash', input: { command: 'touch refused' } });
      expect(resultOf(refused)).toMatchObject({ isDenied: true, toolUseId: refused.request.toolUseId });

      const failed = await answered(`${bash('touch allowed; echo said')}; exit 3`, { allow: true });
      expect(failed.messages.map(({ role }) => role)).toEqual(['user', 'tool_use', 'tool_result', 'assistant']);
      expect(resultOf(failed)).toMatchObject({ isError: true, text: expect.stringMatching(/Exit code 3\s+said/) });
      expect(server.sh(`ls ${cwd}`).split('\n')).toEqual(['a.png', 'a.txt', 'allowed']);
    });

    test('shows an edit as a diff, before and after', async () => {
      await client.say(chatId, read(`${cwd}/a.txt`));
      const run = await answered(edit(`${cwd}/a.txt`, '10', 'ten'), { allow: true });
      expect(run.request).toMatchObject({
        toolName: 'Edit',
        input: { file_path: `${cwd}/a.txt`, new_string: expect.stringContaining('ten') },
      });
      expect(resultOf(run).changes).toEqual([
        { before: '7\n8\n9\n10\n11\n12\n13\n', after: '7\n8\n9\nten\n11\n12\n13\n' },
      ]);
      expect(server.sh(`sed -n 10p ${cwd}/a.txt`)).toBe('ten');
    });

    test('lists what its commands and edits changed, undoes that, and is told', async () => {
      const { files, messageId } = await client.call('chat.changes', { chatId });
      expect(files).toEqual([
        { path: 'a.txt', status: 'modified' },
        { path: 'allowed', status: 'added' },
      ]);
      expect((await client.call('chat.diff', { chatId, path: 'a.txt' })).patch).toContain('-10\n+ten\n');
      await client.call('chat.undo', { chatId, messageId });
      expect(server.sh(`cd ${cwd}; ls; sed -n 10p a.txt`)).toBe('a.png\na.txt\n10');
      server.mock.requests.length = 0;
      await client.say(chatId, 'mock:say undone');
      await expect
        .poll(() => JSON.stringify(server.mock.requests.map(({ body }) => body?.messages?.slice(-2))))
        .toMatch(/the user undid changes to these files: [^\]]*allowed/);
    });

    test("shows the plan, a tool's image and its commands", async () => {
      await client.say(chatId, plan('Mend it'));
      expect((await open()).plan).toMatchObject([{ content: 'Mend it', status: 'pending' }]);
      expect(resultOf(await client.say(chatId, read(`${cwd}/a.png`))).images).toEqual([{ mediaType: 'image/png' }]);
      const { commands } = await client.call('commands.list', { cwd, backend });
      expect(commands.map(({ name }) => name)).toContain('init');
    });

    test('takes an image, and a model that it offers', async () => {
      const { models, modes, features } = await offer();
      expect(features).toContain('images');
      expect(modes.map(({ id }) => id)).toEqual(expect.arrayContaining(['default', 'plan']));
      await client.call('chat.configure', { chatId, model: models.find(({ id }) => id.includes('haiku')).id });
      const run = await client.say(chatId, 'mock:info', { images: [{ mediaType: 'image/png', data: PNG }] });
      expect(JSON.parse(run.text)).toEqual({ model: expect.stringContaining('haiku'), images: ['image/png'] });
    });

    test('stops in a reply and at a request, and asks again afterwards', async () => {
      await client.call('message.send', { chatId, text: 'mock:slow 1000 20' });
      await client.next('stream.text', { chatId, delta: 'w5 ' });
      await client.call('run.stop', { chatId });
      expect(await client.finished(chatId)).toMatchObject({ status: 'stopped', text: expect.stringContaining('w5') });

      const { requestId } = await client.prompt(chatId, 'mock:bash touch stopped');
      await client.call('run.stop', { chatId });
      expect((await client.finished(chatId)).status).toBe('stopped');
      expect(client.all('permission.resolved', { requestId })).toMatchObject([{ allow: false }]);

      await answered(bash('touch always'), { allow: true, always: true });
      expect((await client.say(chatId, bash('touch unasked'))).status).toBe('success');
      expect(server.sh(`cd ${cwd}; ls -d always stopped unasked 2>/dev/null; true`)).toBe('always\nunasked');
      await client.call('chat.configure', { chatId, allowedTools: [] });
    });

    test('goes on through a server that is killed, at a request and in a reply', async () => {
      const restart = async () => {
        await server.stop('SIGKILL');
        client = (await server.start()).chat();
      };
      const command = 'touch restarted; until [ -e go ]; do sleep 0.05; done; rm go; echo ran';
      const { requestId } = await client.prompt(chatId, bash(command));
      await client.call('message.send', { chatId, text: 'mock:slow 30 30' });
      await restart();
      expect((await open()).pendingPermissions).toMatchObject([{ requestId }]);
      await client.call('permission.respond', { requestId, allow: true });
      server.sh(`touch ${cwd}/go`);
      await client.next('stream.text', { chatId, delta: 'w5 ' });
      await restart();
      await expect.poll(async () => (await open()).running).toBe(false);
      const { messages, runs } = await open();
      expect(runs.slice(-2).map(({ status }) => status)).toEqual(['success', 'success']);
      expect(messages.slice(-4).map(({ text }) => text.trim())).toEqual([
        'ran',
        'tool result: ran',
        'mock:slow 30 30',
        words(30),
      ]);
      // So that a run which ended just now is not taken for the next test's.
      client = server.chat();
    });

    test('remembers the conversation in a new process, and stores none of it twice', async () => {
      await client.call('run.stop', { chatId, background: true });
      const before = (await open()).messages.length;
      expect((await client.say(chatId, 'mock:history')).text).toMatch(
        /^history: mock:slow 5 20 \| .* \| mock:history$/,
      );
      expect((await open()).messages).toHaveLength(before + 2);
      await client.call('chat.delete', { chatId });
    });
  });
});

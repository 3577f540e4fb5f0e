// What a chat shows of a long task, and its narrow allow rules, with the real Claude Code.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ClaudeServer } from '../support/claude.ts';
import { withDocker } from '../support/needs.ts';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const tool = (name, input) => `mock:tool ${name} ${JSON.stringify(input)}`;

withDocker('a long task', () => {
  const server = new ClaudeServer();
  let client;
  beforeAll(async () => {
    client = (await server.start()).chat();
  });
  afterAll(() => server.dispose());
  const open = (chatId) => client.call('chat.open', { chatId });
  const expectOpened = (chatId) => expect.poll(() => open(chatId));

  test('tasks, the plan, the context, images and wake-ups are shown, also by the next server', async () => {
    const chatId = await client.create();
    await client.call('chat.configure', { chatId, allowedTools: ['Bash'] });
    server.sh('echo "$1" | base64 -d >/workspace/dot.png', PNG);
    const { messages } = await client.say(chatId, tool('Read', { file_path: '/workspace/dot.png' }));
    const picture = messages.find(({ role }) => role === 'tool_result');
    expect(picture.images).toEqual([{ mediaType: 'image/png' }]);
    for (const text of [
      tool('TaskCreate', { subject: 'Build', description: '' }),
      tool('TaskCreate', { subject: 'Test', description: '' }),
      tool('TaskUpdate', { taskId: '1', status: 'in_progress' }),
      tool('CronCreate', {
        cron: `0 9 1 ${((new Date().getMonth() + 2) % 12) + 1} *`,
        prompt: 'Look',
        recurring: false,
      }),
      tool('Bash', { command: 'echo serving; sleep 611', description: 'Serve', run_in_background: true }),
      tool('Agent', { description: 'Explore', prompt: 'mock:bash tail -f /dev/null' }),
    ])
      await client.say(chatId, text);

    await server.stop('SIGKILL');
    client = (await server.start()).chat();
    await expectOpened(chatId).toMatchObject({
      chat: { state: 'idle', hasBackgroundWork: true, wakesAt: expect.any(Number) },
      running: false,
      tasks: [
        { description: 'Serve', status: 'running', kind: 'command' },
        { description: 'Explore', status: 'running', kind: 'subagent' },
      ],
      plan: [
        { content: 'Build', status: 'in_progress' },
        { content: 'Test', status: 'pending' },
      ],
      context: { used: 1001, size: expect.any(Number) },
      wakeups: [{ prompt: 'Look', isRecurring: false }],
    });
    expect((await client.call('image.get', { chatId, messageId: picture.id, index: 0 })).image.data).toBe(PNG);
    expect(server.mock.requests.filter(({ url }) => url.includes('count_tokens'))).toEqual([]);

    const [{ id: taskId }] = (await open(chatId)).tasks;
    await expect
      .poll(async () => (await client.call('task.refresh', { chatId, taskId })) && (await open(chatId)).tasks[0].output)
      .toBe('serving\n');
    expect(await client.call('task.stop', { chatId, taskId })).toMatchObject({ taskId });
    expect((await client.request('task.stop', { chatId, taskId: 'other' })).code).toBe('NOT_FOUND');
    await expectOpened(chatId).toMatchObject({ tasks: [{ status: 'stopped' }, { status: 'running' }] });
    await expect.poll(() => server.sh('pgrep -fc "^sleep 611" || true')).toBe('0');

    await client.call('run.stop', { chatId, background: true });
    const { chat, tasks, wakeups } = await open(chatId);
    expect([chat.hasBackgroundWork, tasks[1].status, wakeups.length]).toEqual([undefined, 'stopped', 1]);
    expect(client.all('task.updated', { chatId }).at(-1).task).toEqual(tasks[1]);
  });

  test('a suggested rule allows what it matches, in later processes too, until it is taken back', async () => {
    const chatId = await client.create();
    const runs = async (command) => (await client.say(chatId, `mock:bash ${command}`)).text;
    async function asks(command, answer = { allow: false }) {
      const request = await client.prompt(chatId, `mock:bash ${command}`);
      await client.call('permission.respond', { requestId: request.requestId, ...answer });
      await client.finished(chatId);
      return request;
    }
    expect((await asks('git init -q one', { allow: true, acceptRules: true })).suggestedRules).toEqual([
      'Bash(git init *)',
    ]);
    expect((await open(chatId)).chat.allowedTools).toEqual(['Bash(git init *)']);
    expect(await runs('git init two')).toContain('Initialized');
    await asks('git init three && touch other');

    await client.call('run.stop', { chatId, background: true });
    expect(await runs('git init three')).toContain('Initialized');
    await client.say(chatId, tool('EnterPlanMode', {}));
    await asks('git init planned');
    await client.call('chat.configure', { chatId, permissionMode: 'default' });
    expect(await runs('git init four')).toContain('Initialized');
    await client.call('chat.configure', { chatId, allowedTools: [] });
    await asks('git init five');
  });
});

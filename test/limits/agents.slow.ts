// An ACP agent, the real OpenCode, in the page, in `sandterm chat`, and through accidents.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { AgentsServer, openCode, withAgents } from '../support/agents.ts';
import { PHONE, withBrowser } from '../support/browser.ts';
import { CLI } from '../support/server.ts';
import { expectReply, finishing, look, openChat, say, showChat, tool } from '../web/chat-support.ts';
import { button, expectText, SHELL } from '../web/support.ts';

withAgents('an ACP agent', () => {
  const server = new AgentsServer({ profiles: { shell: SHELL } });
  let client;
  beforeAll(async () => {
    client = (await server.start()).chat();
    await client.call('folders.list');
  });
  afterAll(() => server.dispose());
  async function reload(backends: object) {
    server.setBackends({ opencode: openCode(server.mock.url), ...backends });
    expect((await server.cli('reload')).stdout).toContain('Applied: chat.backends');
    return (await client.call('chats.list')).backends.map(({ id }) => id);
  }
  const agents = () => server.sh('grep -lx opencode /proc/[0-9]*/comm 2>/dev/null; true').split('\n').filter(Boolean);

  withBrowser('in the page', () => {
    test('is chosen for a new chat, and the page offers only what it can do', async () => {
      server.sh('seq 20 >a.txt');
      const page = await openChat(server.link);
      page.setDefaultTimeout(170_000);
      const menus = () => page.locator('.chat select').evaluateAll((all) => all.map(({ ariaLabel }) => ariaLabel));
      await expect.poll(menus).toEqual(['Agent', 'Model', 'Mode']);
      await page.getByLabel('Agent').selectOption('opencode');
      await expect.poll(menus).toEqual(['Agent']);
      expect(await button(page, 'Attach images').count()).toBe(0);
      await look(page, 'agent-new');

      await say(page, tool('edit', { filePath: '/workspace/a.txt', oldString: '10', newString: 'ten' }));
      await page.locator('.chat-prompt').waitFor();
      await page.reload();
      await expectText(page.locator('.chat-prompt ins')).toBe('ten');
      expect(await page.getByLabel('Reason for refusing').count()).toBe(0);
      expect(await menus()).toEqual(['Model', 'Mode']);
      expect(await page.getByLabel('Mode', { exact: true }).locator('option').allTextContents()).toEqual([
        'Default mode',
        'Plan',
      ]);
      await look(page, 'agent-edit');
      const phone = await openChat(server.link, PHONE);
      await look(phone, 'agent-new-phone');
      await showChat(phone, 'mock:tool');
      await phone.locator('.chat-prompt').waitFor();
      await look(phone, 'agent-edit-phone');
      await finishing(page, () => button(phone, 'Allow').click());
      await expectReply(page).toContain('Edit applied');

      await finishing(page, () => say(page, 'mock:status 401'));
      await expectText(page.locator('.chat-callout.failure')).toContain('OpenCode could not answer');
      expect(await page.locator('.chat').innerText()).not.toMatch(/Sign in|Claude(?! [A-Z]\w+ \d)/);
      await look(page, 'agent-failed');
    }, 600_000);
  });

  test('a reload adds and removes agents, and a command that is wrong is named', async () => {
    const entry = (...command) => ({ protocol: 'acp', command });
    const ids = await reload({
      missing: entry('no-such-agent'),
      quits: entry('sh', '-c', 'echo bad flag >&2; exit 2'),
    });
    expect(ids).toEqual(['claude', 'opencode', 'missing', 'quits']);
    expect((await client.next('backends.updated')).backends.length).toBeGreaterThan(1);
    const [missing, quits] = [await client.create({ backend: 'missing' }), await client.create({ backend: 'quits' })];
    expect(await client.say(missing, 'hi')).toMatchObject({ errorCode: 'NOT_INSTALLED', isUndelivered: true });
    expect(await client.say(quits, 'hi')).toMatchObject({
      errorCode: 'AGENT_EXITED',
      error: expect.stringContaining('(exit code 2). bad flag'),
      isUndelivered: true,
    });
    await reload({});
    expect((await client.request('message.send', { chatId: quits, text: 'hi' })).code).toBe('UNKNOWN_BACKEND');
    expect((await client.call('chat.open', { chatId: quits })).messages).toHaveLength(2);
  });

  test('behind a launcher: a restart as it starts, its ports, its settings, a move, and a kill in a command', async () => {
    for (const { id } of (await client.call('chats.list')).chats) await client.call('chat.delete', { chatId: id });
    await reload({ launched: openCode(server.mock.url, ['sh', '-c', 'opencode acp; exit']) });
    const chatId = await client.create({ backend: 'launched' });
    await client.call('chat.configure', { chatId, allowedTools: ['Bash'] });
    await client.call('message.send', { chatId, text: 'mock:info' });
    await client.next('run.status', { chatId, message: 'Starting OpenCode…' });
    await server.stop('SIGKILL');
    client = (await server.start()).chat();
    expect((await client.finished(chatId)).text).toContain('sonnet');
    expect(agents()).toHaveLength(1);

    const serve = `node -e "require('net').createServer().listen(3000)"`;
    await client.call('message.send', { chatId, text: `mock:bash ${serve}` });
    const ports = async () => (await server.api('GET /api/ports')).body.ports;
    await expect.poll(ports).toEqual([{ port: 3000, command: 'node' }]);
    // Its own, 4096, is open too.
    expect(server.sh('cat /proc/net/tcp')).toMatch(/:1000 0+:0000 0A/);
    await client.call('chat.configure', { chatId, model: 'anthropic/claude-haiku-4-5' });
    server.sh(`kill -9 ${agents()[0].split('/')[2]}`);
    expect(await client.finished(chatId)).toMatchObject({ status: 'interrupted', errorCode: 'AGENT_EXITED' });
    await expect.poll(ports).toEqual([]);

    // Resumed in another folder, OpenCode would work in the old one, and never hear an answer to its requests.
    expect((await client.request('chat.move', { chatId, cwd: '/tmp' })).code).toBe('UNSUPPORTED');
    expect((await client.say(chatId, 'mock:info')).text).toContain('haiku');
    await client.call('chat.configure', { chatId, model: null, permissionMode: 'plan' });
    expect((await client.say(chatId, 'mock:info')).text).toContain('sonnet');
    expect(JSON.stringify(server.mock.requests.at(-1).body.messages.at(-1))).toMatch(/plan mode/i);
    await client.call('chat.configure', { chatId, model: 'nonesuch' });
    expect(await client.say(chatId, 'hi')).toMatchObject({ errorCode: 'UNSUPPORTED', isUndelivered: true });

    await expect.poll(agents).toEqual([]);
    server.sh('rm -r ~/.local/share/opencode');
    expect(await client.say(chatId, 'hi')).toMatchObject({ errorCode: 'TRANSCRIPT_MISSING', isUndelivered: true });
  }, 900_000);

  test('sandterm chat --backend', async () => {
    expect((await server.cli('chat', '--backend', 'nonesuch')).stderr).toContain('It has: claude, opencode');
    const argv = [CLI, '--data-dir', server.dataDir, 'chat', '--backend', 'opencode'];
    const child = spawn(process.execPath, argv, { cwd: server.root, env: server.env });
    child.stdin.end('mock:bash echo one; sleep 0.2\ny\n');
    const [output] = await Promise.all([child.stdout.toArray(), once(child, 'exit')]);
    expect(output.join('')).toMatch(/OpenCode wants to use Bash:\s+\$ echo one.*tool result: one/s);
  });
});

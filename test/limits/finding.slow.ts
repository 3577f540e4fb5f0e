// Completions, the search and imports at their edges, with the real Claude Code and its own interface.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { PHONE, withBrowserAndDocker } from '../support/browser.ts';
import { V1Client } from '../support/terminal-clients.ts';
import {
  box,
  finishing,
  longHistory,
  look,
  openChat,
  say,
  seedChat,
  sharedClaudeServer,
  showChat,
} from '../web/chat-support.ts';
import { button, expectText, SHELL } from '../web/support.ts';

withBrowserAndDocker('typing less', () => {
  const server = sharedClaudeServer({
    profiles: { shell: SHELL, claude: { command: ['claude', '--permission-mode=default'] } },
  });

  async function enter(terminal, text, answer) {
    terminal.type(text);
    await terminal.sees(text);
    terminal.type('\r');
    await terminal.sees(answer);
  }

  test("a conversation in Claude Code's own interface: refused while open, whole, once, and only for its owner", async () => {
    const client = server.chat();
    const terminal = new V1Client(server, { profile: 'claude', rows: 60 });
    await terminal.sees('for shortcuts');
    await enter(terminal, 'mock:slow 2 0', 'w0 w1');
    await enter(terminal, 'mock:bash echo tool-ran', 'tool result: tool-ran');
    await enter(terminal, '/compact', 'Compacted');
    await enter(terminal, '/rename Named here', 'renamed to');
    await enter(terminal, 'mock:slow 4 0', 'w2 w3');
    await expect.poll(() => server.sh('cat ~/.claude/projects/*/*.jsonl | grep -c "w2 w3" || :')).not.toBe('0');
    const { sessions } = await client.call('sessions.list');
    expect(sessions).toMatchObject([{ cwd: '/workspace', title: 'Named here', isOpen: true }]);
    const fields = { sessionId: sessions[0].id };
    expect((await client.request('chat.import', fields)).code).toBe('CHAT_IN_TERMINAL');
    const stranger = server.chat({ token: await server.addUser('stranger') });
    expect((await stranger.call('sessions.list')).sessions).toEqual([]);
    expect((await stranger.request('chat.import', fields)).code).toBe('NOT_FOUND');

    // Killed, it leaves its note behind.
    server.sh('kill -9 "$(basename ~/.claude/sessions/*.json .json)"');
    await terminal.frame('exit');
    const replies = await Promise.all([client, server.chat(), client].map((each) => each.call('chat.import', fields)));
    const { chat } = await client.call('chat.import', fields);
    expect(replies.map((reply) => reply.chat.id)).toEqual([chat.id, chat.id, chat.id]);
    const { messages } = await client.call('chat.open', { chatId: chat.id });
    expect(messages.map(({ role, text }) => `${role}: ${text.trim().slice(0, 24)}`)).toEqual([
      'user: mock:slow 2 0',
      'assistant: w0 w1',
      'user: mock:bash echo tool-ran',
      'tool_use: echo tool-ran',
      'tool_result: tool-ran',
      'assistant: tool result: tool-ran',
      'system: Claude summarised the co',
      'user: /compact',
      'system: Compacted (ctrl+o to see',
      'user: mock:slow 4 0',
      'assistant: w0 w1 w2 w3',
    ]);
    expect((await client.call('chats.search', { query: 'w3' })).results).toMatchObject([{ chatId: chat.id }]);
    expect((await client.say(chat.id, 'mock:history')).text).toContain('mock:slow 4 0');
    await client.call('chat.delete', { chatId: chat.id });
    expect((await client.call('sessions.list')).sessions).toMatchObject([{ id: fields.sessionId }]);
  });

  /** `script` is JavaScript that calls `line(fields)`, or `say(uuid, parentUuid, text)`. */
  function writeTranscript(script: string) {
    const sessionId = randomUUID();
    const start = `const put = (text) => fs.writeSync(1, text + '\\n'), line = (fields) => put(JSON.stringify(fields));
      const say = (uuid, parentUuid, content, type = 'user') =>
        line({ parentUuid, type, message: { content }, uuid, timestamp: new Date(), cwd: '/gone' });`;
    server.sh('mkdir -p ~/.claude/projects/x; node -e "$1" >~/.claude/projects/x/$2.jsonl', start + script, sessionId);
    return sessionId;
  }

  test('a transcript that was rewound, is damaged, loops or is huge', async () => {
    const client = server.chat();
    const textsOf = async (sessionId) => {
      const { chat } = await client.call('chat.import', { sessionId });
      return (await client.call('chat.open', { chatId: chat.id })).messages.map(({ text }) => text);
    };
    const rewound = writeTranscript(`say('a', null, 'one'); say('b', 'a', 'reply', 'assistant');
      say('c', 'b', 'abandoned'); say('d', 'c', 'its reply', 'assistant');
      put('{"type":"user","mess'); put('null'); line({ type: 'user', uuid: 7, message: { content: 7 } });
      say('e', 'b', 'two')`);
    expect(await textsOf(rewound)).toEqual(['one', 'reply', 'two']);
    expect(await textsOf(writeTranscript(`say('a', 'b', 'one'); say('b', 'a', 'two')`))).toEqual(['one', 'two']);
    for (const sessionId of [writeTranscript(`put('nonsense')`), randomUUID(), '../../x', '']) {
      expect((await client.request('chat.import', { sessionId })).code).toBe('NOT_FOUND');
    }
    const huge = writeTranscript(
      `for (let n = 0; n < 100000; n++) say('u' + n, 'u' + (n - 1), n + ' word'.repeat(200))`,
    );
    expect((await client.call('sessions.list')).sessions[0]).toMatchObject({ id: huge, cwd: '/gone' });
    const texts = await textsOf(huge);
    expect([texts.length, texts[0], texts.at(-1).slice(0, 5)]).toEqual([
      5001,
      expect.stringContaining('too long'),
      '99999',
    ]);
  });

  test('paths in a repository of 50,000 files, with ripgrep, with git alone, and with neither', async () => {
    const client = server.chat();
    server.sh(`cd /workspace; git init -q big; cd big; echo out >.gitignore; mkdir out 'a b'; touch out/needle 'a b/needle.ts'
      for n in $(seq 100); do mkdir d$n; (cd d$n; seq -f file%g.ts 500 | xargs touch); done`);
    const complete = async (query, cwd = 'big') => (await client.call('paths.complete', { cwd, query })).paths;
    expect(await complete('NEEDLE')).toEqual(['a b/needle.ts']);
    expect(await complete('needle', '.')).toEqual(['big/a b/needle.ts']);
    expect((await complete('')).slice(0, 2)).toEqual(['a b/', 'd1/']);
    expect((await complete('d77/'))[0]).toBe('d77/file1.ts');
    expect((await complete('d77f499'))[0]).toBe('d77/file499.ts');
    expect((await client.request('paths.complete', { cwd: 'nowhere', query: '' })).code).toBe('INVALID_CWD');

    const script = readFileSync('server/chat/list-paths.sh', 'utf8');
    const listWith = (tools) =>
      server.sh(
        `bin=$(mktemp -d); for tool in $2; do ln -s "$(command -v $tool)" "$bin"; done
        cd /workspace/big; PATH=$bin /bin/sh -c "$1" sh 9999999 | tr '\\0' '\\n' | grep needle | sort`,
        script,
        tools,
      );
    expect([listWith('head git'), listWith('head find')]).toEqual(['a b/needle.ts', './a b/needle.ts\n./out/needle']);
  });

  test("listing commands starts none of the project's MCP servers, and a flood of requests is refused", async () => {
    const client = server.chat();
    server.sh(`mkdir -p /workspace/mcp/.claude/skills/tidy; cd /workspace/mcp
      printf -- '---\\ndescription: Tidy up\\n---\\nDo it' >.claude/skills/tidy/SKILL.md
      echo '{"enableAllProjectMcpServers":true}' >.claude/settings.json
      echo '{"mcpServers":{"a":{"command":"touch","args":["started"]}}}' >.mcp.json`);
    const { commands } = await client.call('commands.list', { cwd: 'mcp' });
    expect(commands).toContainEqual(expect.objectContaining({ name: 'tidy', description: 'Tidy up (project)' }));
    expect(server.sh('ls /workspace/mcp')).toBe('');
    const flood = Array.from({ length: 12 }, (_, n) => client.request('commands.list', { cwd: './'.repeat(n + 1) }));
    expect(new Set((await Promise.all(flood)).map(({ code }) => code))).toEqual(new Set([undefined, 'LIMIT_REACHED']));
  });
});

withBrowserAndDocker('typing less, in the page', () => {
  const server = sharedClaudeServer();
  // A folder's listing is kept for 5 s, so one test's listing would hide what the next one made.
  beforeAll(() => {
    server.sh("mkdir -p '/workspace/my notes'; touch '/workspace/my notes/to do.md'");
  });
  const expectBox = (page) => expect.poll(() => box(page).inputValue());

  test('Up goes back past what is loaded, spares lines being edited, and yields to an open request', async () => {
    server.sh('touch /workspace/needle');
    const filler = Array(150).fill({ role: 'assistant', text: 'More' });
    await seedChat(server, 'Recall', [
      { role: 'user', text: 'far back' },
      ...filler,
      { role: 'user', text: 'two\nlines' },
    ]);
    const page = await openChat(server.link);
    await showChat(page, 'Recall');
    for (const text of ['two\nlines', 'two\nlines', 'two\nlines', 'far back', 'far back']) {
      await box(page).press('ArrowUp');
      await expectBox(page).toBe(text);
    }
    await say(page, 'mock:bash touch asked');
    await page.locator('.chat-prompt').waitFor();
    await page.keyboard.type('@nee');
    await page.getByRole('listbox').waitFor();
    await page.keyboard.press('Escape');
    await expect.poll(() => page.getByRole('listbox').count()).toBe(0);
    await box(page).fill('');
    await box(page).press('ArrowUp');
    await page.locator('.chat-prompt :focus').waitFor();
    await finishing(page, () => button(page, 'Stop').click());
  });

  test('a search opens a long chat at the message', async () => {
    const messages = longHistory(400);
    messages[40] = { role: 'user', text: 'Where is the crème brûlée recipe?' };
    await seedChat(server, 'Long', messages);
    const page = await openChat(server.link);
    await button(page, 'All chats').click();
    await page.keyboard.type('RECIPE creme');
    await expect.poll(() => page.locator('.chat-snippet mark').allTextContents()).toEqual(['crème', 'recipe']);
    await look(page, 'search');
    await page.getByRole('button', { name: /^Where is/ }).click();
    await expectText(page.locator('.chat-sought')).toContain('brûlée');
    const { y } = await page.locator('.chat-sought').boundingBox();
    expect(y > 40 && y < 500, `at ${y}`).toBe(true);
  });

  test('a search and a completion that were typed while the server was away are answered when it is back', async () => {
    server.sh('touch /workspace/haystack');
    await seedChat(server, 'Kept', [{ role: 'user', text: 'A quokka outlasts it' }]);
    const page = await openChat(server.link);
    await button(page, 'All chats').click();
    await page.getByRole('button', { name: /^Kept/ }).waitFor();
    await server.stop();
    await page.getByLabel('Find a chat').fill('quokka');
    await page.getByText('Messages are searched when the connection is back.').waitFor();
    await server.start();
    await page.getByRole('button', { name: /quokka/ }).dblclick();
    await expectText(page.locator('.chat-sought')).toContain('quokka');
    await server.stop();
    await box(page).fill('@hays');
    await server.start();
    await page.getByRole('option', { name: 'haystack' }).click();
    await expectBox(page).toBe('@haystack ');
  });

  test('on a phone: into a folder by touch, and to a word far down a message 10,000 back', async () => {
    const messages = longHistory(10_000);
    messages[1] = { role: 'assistant', text: `${'A paragraph.\n\n'.repeat(200)}The xylophone is here.` };
    await seedChat(server, 'Long', messages);
    const page = await openChat(server.link, PHONE);
    await box(page).fill('/co');
    await page.getByRole('option', { name: /^\/compact/ }).waitFor();
    await look(page, 'phone-commands');
    await box(page).fill('Read @my');
    await page.getByRole('option', { name: 'my notes/', exact: true }).tap();
    await expectBox(page).toBe('Read @"my notes/"');
    await look(page, 'phone-paths');
    await page.getByRole('option', { name: /^to do/ }).tap();
    await expectBox(page).toBe('Read @"my notes/to do.md" ');
    expect(await box(page).evaluate((element) => element.matches(':focus'))).toBe(true);

    await button(page, 'All chats').tap();
    await page.getByLabel('Find a chat').fill('answer wh');
    await page.locator('.chat-snippet').first().waitFor();
    await look(page, 'phone-search');
    await page.getByLabel('Find a chat').fill('xylo');
    await page.getByRole('button', { name: /xylophone/ }).tap();
    await expectText(page.locator('.chat-sought')).toContain('xylophone');
    await look(page, 'phone-found');
    const { y } = await page.getByText('The xylophone').boundingBox();
    expect(y > 40 && y < 600, `at ${y}`).toBe(true);
  });
});

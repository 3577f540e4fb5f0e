// Typing less in the chat pane: commands, paths, earlier messages, and conversations from a terminal.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { withBrowserAndDocker } from '../support/browser.ts';
import { box, expectReply, finishing, look, openChat, say, sharedClaudeServer } from './chat-support.ts';
import { button, expectText } from './support.ts';

withBrowserAndDocker('typing less', () => {
  const server = sharedClaudeServer();
  const expectBox = (page) => expect.poll(() => box(page).inputValue());
  const option = (page, name) => page.getByRole('option', { name });

  test('/ and @ complete before the first message, and Up recalls it', async () => {
    server.sh(`cd /workspace; mkdir -p .claude/commands 'my docs' build; touch 'my docs/Résumé.md' build/resume.o
      echo build >.gitignore; echo 'mock:say shipped' >.claude/commands/ship.md
      echo '{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}' >.claude/settings.json`);
    const page = await openChat(server.link);
    await box(page).pressSequentially('/');
    await option(page, /^\/compact/).waitFor();
    await look(page, 'commands');
    expect(server.sh('ls /workspace; find ~/.claude -name "*.jsonl"')).toBe('build\nmy docs');
    await page.keyboard.type('shi\n@resu');
    await option(page, /Résumé/).waitFor();
    await expect.poll(() => page.getByRole('listbox').getByRole('option').count()).toBe(1);
    await page.keyboard.press('Tab');
    const message = '/ship @"my docs/Résumé.md" ';
    await expectBox(page).toBe(message);
    await finishing(page, () => page.keyboard.press('Enter'));
    await expectReply(page).toContain('shipped');

    await page.keyboard.press('ArrowUp');
    await expectBox(page).toBe(message);
    await page.keyboard.press('ArrowDown');
    await expectBox(page).toBe('');
    await page.keyboard.type('a draft');
    await page.keyboard.press('ArrowUp');
    await expectBox(page).toBe('a draft');
  });

  test('a conversation of the claude command becomes a chat, and goes on', async () => {
    const env = Object.entries(server.mock.env).flatMap((pair) => ['-e', pair.join('=')]);
    const command = ['claude', '-p', 'mock:bash echo from-the-terminal'];
    await promisify(execFile)('docker', ['exec', ...env, server.containerOf(), ...command]);
    const page = await openChat(server.link);
    await button(page, 'All chats').click();
    await button(page, 'Open a conversation from a terminal').click();
    const sessions = page.getByRole('dialog').getByRole('listitem');
    await expectText(sessions).toContain('mock:bash echo from-the-terminal');
    await look(page, 'sessions');
    await sessions.dblclick();
    await expectReply(page).toContain('tool result: from-the-terminal');
    await finishing(page, () => say(page, 'mock:history'));
    await expectReply(page).toContain('echo from-the-terminal');
    expect((await server.chat().call('sessions.list')).sessions).toEqual([]);
  });
});

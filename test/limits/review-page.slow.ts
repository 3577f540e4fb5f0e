// Reviewing, commenting and undoing in the page, on a laptop and on a phone.
import { expect, test } from 'vitest';
import { GIT, project } from '../review/support.ts';
import { PHONE, withBrowserAndDocker } from '../support/browser.ts';
import { box, finishing, look, openChat, say, sharedClaudeServer, showChat } from '../web/chat-support.ts';
import { button, expectText } from '../web/support.ts';

const dialog = (page, name: string) => page.getByRole('dialog', { name, exact: true });

withBrowserAndDocker('review in the page', () => {
  const server = sharedClaudeServer();

  test('a diff is read, commented on and undone, and a second device follows', async () => {
    const chat = await project(
      server,
      "mkdir src; seq -f 'const value%g = compute();' 40 >src/values.ts; echo gone >old.txt",
    );
    await chat.call('chat.rename', { title: 'Tidy' });
    const long = 'explain("a line that is far too long for the screen of a phone, and so must wrap", <img src=x>);';
    await chat.run(`sed -i -e '3s/compute();/${long}/' -e 30d src/values.ts; rm old.txt; printf '\\0' >logo.png`);
    const [laptop, phone] = [await openChat(server.link), await openChat(server.link, PHONE)];
    for (const page of [laptop, phone]) await showChat(page, 'Tidy');

    for (const [name, page] of Object.entries({ laptop, phone })) {
      await page.getByRole('button', { name: /^3 files changed/ }).click();
      const view = dialog(page, 'Changes of this run');
      await expectText(view).toContain(long);
      await expectText(view).toContain('A binary file.');
      await view.getByRole('button', { name: 'Comment on line 3', exact: true }).click();
      await page.keyboard.insertText('Why this?');
      await look(page, `review-${name}`);
      expect(await view.locator('.dialog-body').evaluate((body) => body.scrollWidth - body.clientWidth)).toBe(0);
    }
    await button(laptop, 'Add to my message').click();
    await button(laptop, 'Go to my message, with 1 comment').click();
    const comment = `In src/values.ts, line 3:\n> const value3 = ${long}\nWhy this?\n`;
    expect(await box(laptop).inputValue()).toBe(comment);
    await phone.reload();
    await expect.poll(() => box(phone).inputValue()).toBe(comment);

    await button(phone, 'Chat actions').click();
    await phone.getByRole('menuitem', { name: 'Review changes' }).click();
    await button(phone, 'Undo old.txt').click();
    await button(phone, 'Undo 1 file').dblclick();
    await expectText(dialog(phone, 'Changes of this chat')).toContain('2 files.');
    expect(chat.sh('cat old.txt')).toBe('gone');

    await button(laptop, 'Undo to before this message').click();
    await button(laptop, 'Undo 2 files').waitFor();
    chat.sh('echo mine >>src/values.ts');
    await button(laptop, 'Undo 2 files').click();
    await expectText(dialog(laptop, 'Undo to before this message')).toMatch(/changed meanwhile.*someone else/s);
    await look(laptop, 'review-conflict');
    await button(laptop, 'Overwrite and undo 2 files').click();
    await expectText(dialog(phone, 'Changes of this chat')).toContain('No changes.');
    await button(phone, 'Close').click();
    await look(phone, 'review-undone');
    await button(phone, 'Undo this undo').last().click();
    await button(phone, 'Undo 2 files').click();
    await expect.poll(() => chat.sh('tail -n 1 src/values.ts')).toBe('mine');

    await finishing(laptop, () => box(laptop).press('Enter'));
    await expect.poll(() => JSON.stringify(server.mock.requests.at(-1))).toMatch(/the user undid.*Why this\?/);
    await look(laptop, 'review-transcript');
  });

  test('a new chat in a repository is offered a worktree', async () => {
    const { folder, sh } = await project(server, `git init -q; ${GIT} commit -q --allow-empty -m 0`);
    const page = await openChat(server.link);
    await page.getByRole('checkbox', { name: 'In a git worktree of its own' }).check();
    await look(page, 'review-worktree');
    await finishing(page, () => say(page, 'mock:say hi'));
    expect(sh('git worktree list')).toMatch(/worktrees\/project\d+-\w+ .*\[sandterm\//);
    await button(page, 'New chat').click();
    await button(page, `Folder: ${folder.split('/').at(-1)}`).waitFor();
    expect(await page.getByRole('checkbox').isChecked()).toBe(false);
  });
});

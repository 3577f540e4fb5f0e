// A long task in the page, with the real Claude Code: its tasks, plan, images, context, wake-ups and allow rules.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LAPTOP, PHONE, withBrowserAndDocker } from '../support/browser.ts';
import {
  box,
  expectIdle,
  expectReply,
  finishing,
  look,
  openChat,
  say,
  sharedClaudeServer,
  showChat,
  tool,
} from '../web/chat-support.ts';
import { button, expectStatus, expectText } from '../web/support.ts';

const progress = (page) => page.getByRole('list', { name: 'Progress' });
const row = (page, text: string) => progress(page).locator('> li', { hasText: text });
const run = (page, text: string) => finishing(page, () => say(page, text));
const inBackground = (description: string, command: string) =>
  tool('Bash', { command, description, run_in_background: true });

withBrowserAndDocker('a long task in the page', () => {
  const server = sharedClaudeServer();
  const expectSleeping = (seconds: number) => expect.poll(() => server.sh(`pgrep -fc "^sleep ${seconds}" || true`));

  async function openAllowed(title: string, device = LAPTOP) {
    const client = server.chat();
    const chatId = await client.create({ title });
    await client.call('chat.configure', { chatId, allowedTools: ['Bash'] });
    const page = await openChat(server.link, device);
    await showChat(page, title);
    return page;
  }

  test('tasks show their state and output, over a reload and on a second device, and end one by one', async () => {
    const page = await openAllowed('Tasks');
    const serve = 'echo "<b>up</b>"; until [ -e go ]; do sleep 0.1; done; echo later; sleep 701';
    await run(page, inBackground('Serve', serve));
    await run(page, inBackground('Build', 'until [ -e fail ]; do sleep 0.1; done; echo broken; exit 3'));
    await run(page, tool('Agent', { description: 'Explore', prompt: 'mock:bash sleep 1; tail -f /dev/null' }));
    await expectStatus(page).toContain('1 chat working');
    await page.reload();
    for (const name of ['Serve', 'Explore']) await row(page, name).locator('summary').click();
    await expectText(row(page, 'Serve').locator('pre')).toBe('<b>up</b>');
    server.sh('touch /workspace/go');
    await expectText(row(page, 'Serve').locator('pre')).toBe('<b>up</b>\nlater');
    await expectText(row(page, 'Explore').locator('pre')).toContain('tail -f /dev/null');
    await look(page, 'tasks');

    const phone = await openChat(server.link, PHONE);
    await button(phone, 'All chats').click();
    await phone.getByRole('button', { name: /^Tasks.*Working in the background/ }).click();
    await row(phone, 'Build').locator('summary').click();
    await finishing(phone, async () => server.sh('touch /workspace/fail'));
    await expectText(row(phone, 'Build')).toMatch(/Failed\s*broken/);
    await look(phone, 'tasks-phone');

    await button(phone, 'End Serve').dblclick();
    await expectText(row(page, 'Serve')).toContain('Stopped');
    await expectSleeping(701).toBe('0');
    await row(page, 'Explore').getByRole('img', { name: 'Running' }).waitFor();
    await button(page, 'End Explore').click();
    await expectText(row(phone, 'Explore')).toContain('Stopped');
    await expect.poll(() => server.sh('pgrep -fc "^tail -f" || true')).toBe('0');
    await expectStatus(page).not.toContain('working');
    await look(page, 'tasks-ended');
  });

  test('Stop offers to end them all, and a stray key declines; "End all" spares the run', async () => {
    const page = await openAllowed('Stopping');
    const startTwo = async () => {
      for (const name of ['One', 'Two']) await run(page, inBackground(name, 'sleep 702'));
      await say(page, 'mock:slow 1000 200');
      await expectText(page.locator('.chat-stream')).toContain('w1');
    };
    const dialog = page.getByRole('dialog', { name: 'End all 2 background tasks?' });
    await startTwo();
    await box(page).press('Escape');
    await dialog.waitFor();
    await look(page, 'stop-offer');
    await page.keyboard.press('Space');
    await expectIdle(page);
    await run(page, 'mock:say Still there');
    await expectSleeping(702).toBe('2');

    await say(page, 'mock:slow 1000 200');
    await button(page, 'Stop').click();
    await button(dialog, 'End them all').click();
    await expectSleeping(702).toBe('0');
    await expectStatus(page).not.toContain('working');
    await expectIdle(page);

    await startTwo();
    await button(page, 'End all').click();
    await button(dialog, 'End them all').click();
    await expectSleeping(702).toBe('0');
    await expectStatus(page).not.toContain('working');
    expect(await button(page, 'Stop').count()).toBe(1);
    await button(page, 'Stop').click();
    await expectIdle(page);
    expect(await page.getByRole('dialog').count()).toBe(0);
  });

  test('a subagent asks after its run has ended, and its report is kept under its call', async () => {
    const page = await openChat(server.link);
    await say(page, tool('Agent', { description: 'Nest', prompt: 'mock:bash touch nest; echo built' }));
    await page.locator('.chat-outcome').waitFor();
    await button(page, 'Allow').click();
    await expectText(row(page, 'Nest')).toContain('Finished');
    await expect.poll(() => page.locator('.chat-outcome').count()).toBe(2);
    await run(page, 'mock:say Thanks');
    expect(await progress(page).count()).toBe(0);
    await page.locator('summary', { hasText: 'Finished' }).click();
    await expectText(page.locator('.chat-task-output')).toContain('built');
  });

  test("a tool's image, the plan, the context and a wake-up fit a phone beside a request", async () => {
    const page = await openChat(server.link, PHONE);
    server.sh('echo "$1" | base64 -d >/workspace/icon.png', readFileSync('web/app/public/icon-192.png', 'base64'));
    for (const text of [
      ...['Build', 'Test', 'Ship'].map((subject) => tool('TaskCreate', { subject, description: '' })),
      tool('TaskUpdate', { taskId: '1', status: 'completed' }),
      tool('TaskUpdate', { taskId: '2', status: 'in_progress' }),
      tool('CronCreate', { cron: `7 9 1 ${((new Date().getMonth() + 2) % 12) + 1} *`, prompt: 'Look at CI' }),
      tool('Read', { file_path: '/workspace/icon.png' }),
    ])
      await run(page, text);
    await page.reload();
    await expect.poll(() => page.locator('.chat-tool-images img').evaluate((image) => image.naturalWidth)).toBe(192);
    await expectText(row(page, 'Plan').locator('summary')).toMatch(/Test\s*1 of 3 done/);
    await row(page, 'Plan').locator('summary').click();
    await expectText(row(page, 'Wake-up').locator('summary')).toMatch(/Look at CI.*repeats/);
    await look(page, 'plan-phone');
    await page.getByRole('button', { name: /^The context is 1% full/ }).click();
    await expectText(page.locator('.notice')).toContain('1,001 of');

    await say(page, 'mock:bash git init -q one');
    const always = page.getByRole('button', { name: /^Always allow/ });
    await expect.poll(() => always.allTextContents()).toEqual(['Always allow Bash(git init *)', 'Always allow Bash']);
    await look(page, 'rules-phone');
    await finishing(page, () => always.first().click());
    await run(page, 'mock:bash git init two');
    await expectReply(page).toContain('Initialized');
    await button(page, 'Chat actions').click();
    await page.getByRole('menuitem', { name: 'Ask again before Bash(git init *)' }).click();
    await say(page, 'mock:bash git init three');
    await finishing(page, () => button(page, 'Deny').click());

    await finishing(page, () => button(page, 'Cancel the wake-up').click());
    await expectText(page.locator('.chat-row.user').last()).toContain('Cancel the scheduled wake-up “Look at CI”');
  });
});

// docs/first-day.md, followed in Chromium. The commands and the names of the controls come from that page.
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { expectScreen, openPage, screenOf, typeLine, withBrowserAndDocker } from '../support/browser.ts';
import { ClaudeServer } from '../support/claude.ts';
import { finishing, say, tool } from '../web/chat-support.ts';
import { button, chooseFromMenu } from '../web/support.ts';
import { startRegistry, startSshHost } from './hosts.ts';

const GUIDE = readFileSync('docs/first-day.md', 'utf8').replaceAll('\r', '');
const blocks = (language: string) =>
  [...GUIDE.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)\n\`\`\``, 'gms'))].map(([, text]) => text.split('\n'));

function named(control: string) {
  expect(GUIDE).toContain(`**${control}**`);
  return control;
}

let commandCount = 0;
async function run(page, commands: string[]) {
  for (const command of commands) {
    const ending = new RegExp(`^step ${++commandCount}: (\\d+)$`, 'm');
    await typeLine(page, `${command}; echo "step ${commandCount}: $?"`);
    await expectScreen(page).toMatch(ending);
    const screen = await screenOf(page);
    expect(ending.exec(screen)[1], screen).toBe('0');
  }
}

withBrowserAndDocker('Your first day', () => {
  test('leads from the link to a pushed commit', async () => {
    const [install, preview, push, ...untried] = blocks('sh');
    expect(untried).toEqual([]);
    const [registry, host] = await Promise.all([startRegistry('marked'), startSshHost('# My app\n')]);
    const server = new ClaudeServer({ sandbox: { env: { npm_config_registry: registry } } });
    onTestFinished(() => server.dispose());
    const page = await openPage((await server.start()).link);
    await expectScreen(page).toMatch(/workspace\$$/m);

    await chooseFromMenu(page, named('Settings'));
    await page.getByLabel(named('Git name')).fill('Ada');
    await page.getByLabel(named('Git email')).fill('ada@example.com');
    await button(page, named('Save')).first().click();
    await page.getByText('Saved.').waitFor();
    await button(page, named('Make a key')).click();
    host.addKey(await page.getByLabel(named('Public key')).inputValue());
    await page.keyboard.press('Escape');

    await chooseFromMenu(page, named('Clone a repository…'));
    await page.getByLabel('Repository', { exact: true }).fill(host.url);
    await button(page, named('Clone')).click();
    await page.getByLabel('Are you sure').fill('yes');
    await page.keyboard.press('Enter');
    await button(page, named('Open a terminal there')).click();
    await expectScreen(page).toMatch(/workspace\/app\$$/m);

    await run(page, install);

    await run(page, preview.slice(0, -1));
    await typeLine(page, preview.at(-1));
    const [site] = await Promise.all([page.context().waitForEvent('page'), button(page, 'Open port 8000').click()]);
    await site.getByRole('heading', { name: 'My app' }).waitFor();
    await site.close();
    await page.locator('.xterm:visible').click();
    await page.keyboard.press('Control+c');
    await expectScreen(page).toMatch(/interrupt received.*\n.*app\$$/m);

    await button(page, named('Chat')).click();
    await page
      .locator('.chat-side')
      .getByRole('button', { name: /workspace/ })
      .click();
    // The listing writes its path into the field.
    await expect.poll(() => page.getByLabel('Path').inputValue()).toMatch(/^\/workspace/);
    await page.getByLabel('Path').fill('app');
    await button(page, 'Use this folder').click();
    await page.getByLabel('Path').waitFor({ state: 'hidden' });
    // The model is scripted, so each message also says what it does.
    const file_path = '/workspace/app/README.md';
    await finishing(page, () => say(page, tool('Read', { file_path })));
    const edit = tool('Edit', { file_path, old_string: 'My app', new_string: 'My app\n\nRun npm test.' });
    await say(page, `${blocks('text')[0]}\n${edit}`);
    await finishing(page, () => button(page, named('Allow')).click());

    await page.locator('.xterm:visible').click();
    await run(page, push);
    expect(host.git('log', '-1', '--format=%an <%ae>: %s')).toBe('Ada <ada@example.com>: Say how to run the tests');
    expect(host.git('show', 'main:README.md')).toBe('# My app\n\nRun npm test.');
  });
});

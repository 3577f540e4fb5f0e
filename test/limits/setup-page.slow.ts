// The page's part in a setup and a clone, with the accidents that happen meanwhile.
import { expect, onTestFinished, test } from 'vitest';
import { LOGIN, sharedGitHost } from '../setup/git-host.ts';
import { finishSetup, GATED_SETUP, jobOf } from '../setup/support.ts';
import {
  accessibilityFaults,
  expectScreen,
  openPage,
  PHONE,
  screenshot,
  typeLine,
  withBrowserAndDocker,
} from '../support/browser.ts';
import { finishing, say } from '../web/chat-support.ts';
import { button, chooseFromMenu, expectStatus, expectText, openShell, PROMPT, sharedServer } from '../web/support.ts';

async function look(page, name: string) {
  await page.evaluate(() =>
    Promise.all(
      document.getAnimations().map((each) => each.effect.getTiming().iterations === 1 && each.finished.catch(() => {})),
    ),
  );
  await screenshot(page, `setup-${name}`);
  expect(await accessibilityFaults(page)).toEqual([]);
}

withBrowserAndDocker('setup and clones in the page', () => {
  const server = sharedServer({ sandbox: { setup: GATED_SETUP } });
  const host = sharedGitHost();
  const expectBanner = (page) => expectText(page.getByRole('region', { name: 'Setup' }));

  test('a setup is shown through a reload, a stop and a restart, and after its failure there is a shell', async () => {
    const page = await openPage(server.link);
    await expectBanner(page).toMatch('installing as 1000');
    await page.reload();
    await expectBanner(page).toMatch('installing as 1000');
    await look(page, 'waiting');

    await server.api('POST /api/sandbox/stop');
    await expectStatus(page).toMatch('Setup interrupted');
    await look(page, 'stopped');
    expect((await server.api('GET /api/sandbox')).body.state).toBe('stopped');
    await button(page, 'New terminal').click();
    await expectBanner(page).toMatch('installing as 1000');

    const { id } = await jobOf(server, 'setup');
    await server.stop();
    await expectBanner(page).toBe('');
    await server.start();
    await expectBanner(page).toMatch('installing as 1000');
    const phone = await openPage(server.link, PHONE);
    await phone.locator('.status-bar').waitFor();
    expect(await jobOf(server, 'setup')).toMatchObject({ id, state: 'running', isAwaited: true });
    await expectBanner(phone).toMatch('installing as 1000');
    await look(phone, 'waiting-phone');

    finishSetup(server, 2);
    await expectBanner(page).toMatch('exited with code 2');
    await look(page, 'failed');
    await expectScreen(page).toMatch(PROMPT);
    await button(phone, 'Show output').click();
    await expectText(phone.locator('dialog pre')).toMatch('last words');
    await look(phone, 'output-phone');
    await phone.keyboard.press('Escape');
    await expectBanner(page).toBe('');
  });

  test('a clone is refused, cancelled, answered on another device, and opened in a chat', async () => {
    const url = host.commit('private', { a: 'a' });
    const page = await openShell(server.link);
    const field = page.getByLabel('Repository', { exact: true });
    await chooseFromMenu(page, 'Clone a repository…');
    await field.fill('<b>app</b>');
    await button(page, 'Clone').click();
    await expectText(page.locator('dialog [role=alert]')).toMatch(/^Write an address/);
    await look(page, 'refused');

    const release = host.hold();
    onTestFinished(release);
    await field.fill(`git clone ${url}`);
    await button(page, 'Clone').dblclick();
    await expectText(page.locator('dialog pre')).toMatch('Cloning into');
    await look(page, 'cloning');
    await button(page, 'Cancel').click();
    await button(page, 'Clone').click();
    release();
    await page.getByLabel('Username').waitFor();
    await page.reload();
    await button(page, 'Clone needs an answer').click();
    await page.getByLabel('Username').waitFor();
    await typeLine(page, LOGIN.name);

    const phone = await openPage(server.link, PHONE);
    await button(phone, 'Clone needs an answer').click();
    await phone.getByLabel('Password').fill(LOGIN.token);
    await look(phone, 'question-phone');
    await button(phone, 'Answer').click();
    await button(page, 'Open a chat there').waitFor();
    await look(page, 'cloned');
    await button(page, 'Open a chat there').click();
    await finishing(page, () => say(page, 'mock:bash pwd'));
    await expectText(page.locator('.chat-side')).toMatch('/workspace/private');
    await look(page, 'chat');
  });
});

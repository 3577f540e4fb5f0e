// What the page says of a sandbox that is old, out of reach or without a supervisor.
import { expect, test } from 'vitest';
import {
  accessibilityFaults,
  expectScreen,
  PHONE,
  screenshot,
  typeLine,
  withBrowserAndDocker,
} from '../support/browser.ts';
import { docker } from '../support/needs.ts';
import { startServer } from '../support/server.ts';
import { button, expectStatus, expectTabs, expectText, openShell, SHELL } from '../web/support.ts';

const configWith = (sandbox = {}) => ({ profiles: { shell: SHELL }, sandbox: { driver: 'docker', ...sandbox } });

withBrowserAndDocker('the sandbox in the status bar', () => {
  test('it is out of reach while paused, and is rebuilt after a reload when its user says so', async () => {
    const server = await startServer(configWith());
    const page = await openShell(server.link);
    await button(page, 'New terminal').click();
    await expectTabs(page).toHaveLength(2);
    await expectScreen(page).toContain('ready$');
    docker('pause', server.containerOf());
    await button(page, 'Sandbox out of reach').click();
    await expectText(page.getByRole('dialog')).toContain('paused from outside');
    expect(await page.locator('.notice').count()).toBe(0);
    await screenshot(page, 'sandbox-out-of-reach');
    docker('unpause', server.containerOf());
    await expectStatus(page).toContain('Sandbox running');

    server.configure(configWith({ memory: '300m' }));
    await server.cli('reload');
    const phone = await openShell(server.link, PHONE);
    for (const each of [phone, page]) await button(each, 'Sandbox can be updated').click();
    await expectText(page.getByRole('dialog')).toMatch(/settings have changed.*ends every terminal.*are lost/);
    expect(await accessibilityFaults(page)).toEqual([]);
    await screenshot(page, 'sandbox-outdated');
    await screenshot(phone, 'sandbox-outdated-phone');
    await button(page, 'Rebuild').click();
    await expectText(page.getByRole('alert')).toContain('You rebuilt the sandbox');
    await expectStatus(phone).toContain('Sandbox running');
    expect(await phone.getByRole('dialog').count()).toBe(0);
    await button(page, 'Start again').click();
    await typeLine(page, 'echo $((6*7))');
    await expectScreen(page).toMatch(/^42$/m);

    await server.api('POST /api/sandbox/stop');
    server.configure(configWith());
    await server.cli('reload');
    await button(phone, 'Sandbox stopped, will be rebuilt').click();
    await expectText(phone.getByRole('dialog')).toMatch(/next start rebuilds it.*are kept.*are lost/);
    await screenshot(phone, 'sandbox-stopped-outdated-phone');
    await button(page, 'Menu').click();
    await page.getByRole('menuitem', { name: 'Rebuild sandbox' }).click();
    await expectText(page.getByRole('dialog')).toMatch(/are kept.*are lost/);
    await screenshot(page, 'sandbox-rebuild');
    await button(page, 'Rebuild sandbox').click();
    await expectStatus(phone).toContain('Sandbox running');
  });

  test('with no supervisor, it says what is missing and why', async () => {
    const page = await openShell((await startServer(configWith({ supervisor: false }))).link, PHONE);
    await button(page, 'Sandbox has no supervisor').click();
    await expectText(page.getByRole('dialog')).toMatch(/turns it off.*end when the server restarts/);
    expect(await button(page, 'Rebuild').count()).toBe(0);
    await screenshot(page, 'sandbox-no-supervisor');
  });
});

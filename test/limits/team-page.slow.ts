import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { beforeAll, expect, test } from 'vitest';
import { filesOf } from '../files/support.ts';
import { API_KEY, message, startUpstream } from '../gateway/support.ts';
import { accessibilityFaults, LAPTOP, PHONE, screenshot, withBrowserAndDocker } from '../support/browser.ts';
import { TestServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';
import { chooseFromMenu, holdRequests, openShell, SHELL } from '../web/support.ts';

const button = (page, name) => page.getByRole('button', { name, exact: true });
const expectText = (locator) => expect.poll(async () => (await locator.allInnerTexts()).join());

/** Checks the open dialog on a dark laptop and on a light phone. */
async function inspect(page, name) {
  for (const [device, { viewport }, colorScheme] of [
    ['phone', PHONE, 'light'],
    ['laptop', LAPTOP, 'dark'],
  ]) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor({ state: 'attached' });
    await screenshot(page, `${name}-${device}`);
    expect(await accessibilityFaults(page)).toEqual([]);
    const overflows = (element) =>
      [element, ...element.querySelectorAll('div')].some(
        (each) => each.matches('.dialog-body, .team-view') && each.scrollWidth > each.clientWidth,
      );
    expect(await page.getByRole('dialog').evaluate(overflows)).toBe(false);
  }
}

withBrowserAndDocker('the team dialogs', () => {
  let server;
  beforeAll(async () => {
    const upstream = await startUpstream();
    const gateway = { apiKey: API_KEY, upstream: upstream.url, port: 0, dailyTokens: 10_000 };
    server = await new TestServer({ gateway, sandbox: { driver: 'docker' }, profiles: { shell: SHELL } }).start();
    return () => server.dispose().finally(upstream.close);
  });
  const statusOf = async (token) => (await server.api('GET /api/me', { token })).status;

  test('a link is view-only for an hour unless changed, shows who watches, and can be revoked', async () => {
    const page = await openShell(server.link);
    await chooseFromMenu(page, 'Share this terminal');
    await page.getByRole('dialog').waitFor();
    await page.keyboard.type('Ada <b>');
    await page.keyboard.press('Enter');
    const shareOf = async () => new URL(await page.getByLabel('New link').inputValue()).hash.replace('#share=', '');
    const key = await shareOf();
    const links = page.getByRole('region', { name: 'Links' });
    await expectText(links).toMatch(/Ada <b>\s+View only · expires in 1 hour/);
    const { share } = (await server.api('GET /api/me', { token: key })).body;
    expect(share.writable).toBe(false);

    const guest = new V1Client({ port: server.port, key }, { terminal: share.terminalId });
    const watching = page.getByRole('region', { name: 'Watching now' });
    await expectText(watching).toMatch(/Ada <b>.*View only · from 127\.0\.0\.1/s);
    await page.getByLabel('Expires after').selectOption('7 days');
    await page.getByLabel('Let them type').check();
    await inspect(page, 'share');
    await button(page, 'Create link').click();
    await expectText(links).toContain('Can type · expires in 7 days');
    expect((await server.api('GET /api/me', { token: await shareOf() })).body.share.writable).toBe(true);

    await button(page, 'Revoke Ada <b>').press('Enter');
    expect((await guest.closed).code).toBe(4001);
    await expectText(watching).toContain('Nobody else is watching.');
    await page.keyboard.press('Escape');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
  });

  test('a user makes and revokes a token, and signs this device out', async () => {
    const page = await openShell(server.link);
    await chooseFromMenu(page, 'Account');
    await page.getByLabel('What a new token is for').fill('deploy script');
    await page.keyboard.press('Enter');
    const token = await page.getByLabel('New token', { exact: true }).inputValue();
    expect(await statusOf(token)).toBe(200);
    await expectText(page.getByRole('region', { name: 'Devices' })).toMatch(/Chrome on \w+\s+Signed in .* this device/);
    await inspect(page, 'account');
    await button(page, 'Revoke deploy script').press('Enter');
    await button(page, 'Revoke').press('Enter');
    await expect.poll(() => statusOf(token)).toBe(401);
    await button(page, 'Sign out this device').click();
    await button(page, 'Sign in').waitFor();
  });

  test('an admin adds a user, sees what they use, and stops, rebuilds, removes, restores and purges', async () => {
    const page = await openShell(server.link);
    await chooseFromMenu(page, 'Admin');
    await page.getByLabel('Name of a new user').fill('owner');
    await page.getByRole('row', { name: 'owner' }).waitFor();
    const release = await holdRequests(page, '**/api/admin/users');
    await page.keyboard.press('Enter');
    await expectText(page.getByRole('alert')).toContain('already a user');
    const name = 'grace.hopper@example.com';
    await page.getByLabel('Name of a new user').fill(name);
    await page.keyboard.press('Enter');
    release();
    const key = await page.getByLabel(`Token for ${name}`).inputValue();
    const files = filesOf(server, 'docker', key);
    await files.put('request.json', message('mock:say hello'));
    const shell = new PlainClient({ port: server.port, key });
    await shell.run('curl -s -H "x-api-key: $ANTHROPIC_AUTH_TOKEN" -d @request.json $ANTHROPIC_BASE_URL/v1/messages');
    const row = page.getByRole('row', { name });
    await expectText(row).toContain('running');
    await button(page, 'Refresh').click();
    await expectText(row).toMatch(/running.*\s1\s+just now/s);
    await expectText(page.getByRole('row', { name: 'owner' })).toMatch(/running\s+\d+%\s+[\d.]+ [KM]iB/);
    await inspect(page, 'admin-users');

    await page.getByRole('tab', { name: 'Users' }).press('ArrowRight');
    await expectText(page.getByRole('row', { name: 'file.upload' })).toContain('/workspace/request.json');
    await inspect(page, 'admin-audit');
    const db = new Sqlite(join(server.dataDir, 'sandterm.db'));
    db.exec('UPDATE gatewayUsage SET inputTokens = inputTokens + 1800').close();
    await page.keyboard.press('ArrowRight');
    await expectText(page.getByRole('table', { name: 'Token usage' })).toMatch(/example\.com\s+1\s.*2,900\s+29% used/);
    await inspect(page, 'admin-usage');
    await page.keyboard.press('Home');

    async function confirmed(verb) {
      await row.locator('[aria-disabled=false]').first().waitFor();
      await button(page, `${verb} ${name}`).press('Enter');
      await button(page, verb).press('Enter');
    }
    await confirmed('Stop');
    await expectText(row).toContain('stopped');
    await confirmed('Rebuild');
    await expectText(row).toContain('running');
    expect((await files.get('request.json', 'HEAD')).status).toBe(200);
    const shownToken = () => page.getByLabel(`Token for ${name}`).inputValue();
    await confirmed('New token');
    await expect.poll(shownToken).not.toBe(key);
    const second = await shownToken();
    expect([await statusOf(key), await statusOf(second)]).toEqual([401, 200]);
    await confirmed('Remove');
    await expectText(row).toContain('removed');
    expect(await statusOf(second)).toBe(401);
    await confirmed('Restore');
    await expect.poll(shownToken).not.toBe(second);
    expect((await filesOf(server, 'docker', await shownToken()).get('request.json', 'HEAD')).status).toBe(200);
    await confirmed('Remove');
    await expectText(row).toContain('removed');
    await row.locator('[aria-disabled=false]').first().waitFor();
    await button(page, `Purge ${name}`).click();
    expect(await button(page, 'Purge').isDisabled()).toBe(true);
    await page.keyboard.type(name);
    await screenshot(page, 'admin-purge');
    await page.keyboard.press('Enter');
    await row.waitFor({ state: 'detached' });
  });

  test('users of one name are told apart, and admins are warned before they remove themselves', async () => {
    const add = async () => (await server.api('POST /api/admin/users', { body: { name: 'sam', admin: true } })).body;
    const former = await add();
    await server.api(`DELETE /api/admin/users/${former.id}`);
    const { id, token } = await add();
    const page = await openShell(`${server.url}/#key=${token}`);
    await chooseFromMenu(page, 'Admin');
    await expectText(page.getByRole('row', { name: former.id })).toMatch(
      /removed\s+\w+\s+Added just now, with a token/,
    );
    await inspect(page, 'admin-namesakes');
    await button(page, `Remove sam (${id})`).click();
    await page.getByRole('dialog', { name: 'Remove yourself?' }).waitFor();
    await button(page, 'Remove').press('Enter');
    await button(page, 'Sign in').waitFor();
  });

  test('the whole audit log is filtered, and reaches back a page at a time', async () => {
    const token = (label) => server.api('POST /api/tokens', { body: { label } });
    await token('needle');
    await Promise.all(Array(100).fill('filler').map(token));
    const page = await openShell(server.link);
    await chooseFromMenu(page, 'Admin');
    await page.getByRole('tab', { name: 'Audit log' }).click();
    const filter = page.getByLabel('Filter the entries');
    await filter.fill('needle');
    await page.getByRole('row', { name: 'needle' }).waitFor();
    expect(await page.getByRole('row', { name: 'token.create' }).count()).toBe(1);
    await filter.fill('no such words');
    await page.getByText('No entry matches.').waitFor();
    await filter.fill('token.create');
    await button(page, 'Load older entries').click();
    await page.getByRole('row', { name: 'needle' }).waitFor();
  });
});

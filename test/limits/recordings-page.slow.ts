// Recording, playing and downloading in a real browser.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, preview } from 'vite';
import { expect, onTestFinished, test } from 'vitest';
import { lastCastOf, openTerminal, PROFILES } from '../recordings/casts.ts';
import {
  accessibilityFaults,
  expectScreen,
  openPage,
  PHONE,
  screenshot,
  typeLine,
  withBrowserAndDocker,
} from '../support/browser.ts';
import { freePort, startServer } from '../support/server.ts';
import { button, chooseFromMenu, expectText, openShell, terminalsOf } from '../web/support.ts';

const expectBar = (page) => expectText(page.locator('.recording-bar'));
const expectPlayed = (page) => expectText(page.locator('.ap-term'));
const named = (page, name: RegExp) => page.getByRole('button', { name });

withBrowserAndDocker('recordings in the page', () => {
  test('a user records, every viewer is told, and the recording plays, seeks, downloads and is deleted', async () => {
    const server = await startServer({ profiles: PROFILES });
    const page = await openShell(server.link);
    await chooseFromMenu(page, 'Record this terminal');
    await expectBar(page).toMatch(/being recorded. Admins cannot watch it/);
    await typeLine(page, 'echo first-$((1+1))');
    await expectScreen(page).toMatch('first-2');
    await page.reload();
    await expectBar(page).toMatch(/being recorded/);
    const [{ id }] = await terminalsOf(server);
    const share = (await server.api(`POST /api/terminals/${id}/shares`, { body: {} })).body;
    const guest = await openPage(`${server.url}/#share=${share.token}`, PHONE);
    await expectBar(guest).toBe('This terminal is being recorded. Admins cannot watch it.');
    await screenshot(guest, 'recording-guest');
    await typeLine(page, 'sleep 12; echo second-$((1+1)); sleep 4; echo third-$((1+1))');
    await expectScreen(page).toMatch('third-2');
    await screenshot(page, 'recording-bar');
    await button(page, 'Stop recording').dblclick();
    for (const each of [page, guest]) await expectBar(each).toBe('');

    const loaded = () =>
      page.evaluate(() =>
        performance
          .getEntriesByType('resource')
          .map(({ name }) => name)
          .join(),
      );
    await chooseFromMenu(page, 'Recordings');
    const downloading = page.waitForEvent('download');
    await named(page, /^Download shell/).click();
    const download = await downloading;
    expect(download.suggestedFilename()).toMatch(/^sandterm-.*\.cast$/);
    expect(readFileSync(await download.path(), 'utf8')).toBe((await lastCastOf(server)).file);
    expect(await accessibilityFaults(page)).toEqual([]);
    await screenshot(page, 'recordings-list');
    expect(await loaded()).not.toMatch(/Player/);

    await named(page, /^Play shell/).click();
    await expectPlayed(page).toMatch('first-2');
    expect(await loaded()).toMatch(/Player/);
    await page.locator('.ap-playback-button').click();
    const bar = page.locator('.ap-bar');
    const seek = async (share: number) =>
      bar.click({ position: { x: (await bar.boundingBox()).width * share, y: 10 } });
    await seek(0.99);
    await expectPlayed(page).toMatch('second-2');
    await screenshot(page, 'recordings-player');
    expect(await accessibilityFaults(page)).toEqual([]);
    await page.getByLabel('Speed').selectOption('8');
    await expectPlayed(page).toMatch('second-2');
    await seek(0.01);
    await expectPlayed(page).not.toMatch('second-2');
    const startedAt = Date.now();
    await page.locator('.ap-playback-button').click();
    await expectPlayed(page).toMatch('third-2');
    expect(Date.now() - startedAt).toBeLessThan(15_000);

    await button(page, 'All recordings').click();
    await named(page, /^Delete shell/).click();
    await button(page, 'Delete recording').click();
    await expectText(page.getByRole('dialog')).toMatch('None yet');
  });

  test("on a phone, a user cannot stop the operator's recording, and an admin plays it, which is audited", async () => {
    const server = await startServer({ sandbox: { driver: 'docker' }, profiles: { audited: PROFILES.audited } });
    const token = await server.addUser('ada');
    const { client } = await openTerminal(server, 'audited', token);
    await client.run('echo for-the-admin');
    const own = await openPage(`${server.url}/#key=${token}`, PHONE);
    await expectBar(own).toBe('This terminal is being recorded. Admins can watch it.');

    const admin = await openShell(server.link, PHONE);
    await chooseFromMenu(admin, 'Recordings');
    await named(admin, /^Play ada/).waitFor();
    await screenshot(admin, 'recordings-list-phone');
    await admin.context().setOffline(true);
    await named(admin, /^Download ada/).click();
    await expectText(admin.getByRole('dialog')).toMatch('cannot be reached');
    await admin.context().setOffline(false);
    await named(admin, /^Play ada/).click();
    await admin.getByLabel('Skip pauses').check();
    await expectPlayed(admin).toMatch('>for-the-admin<');
    await screenshot(admin, 'recordings-player-phone');
    const { entries } = (await server.api('GET /api/admin/audit?search=recording.view')).body;
    expect(entries).toMatchObject([{ detail: { user: 'ada' } }]);
  });

  test('a terminal that is embedded in another page says so by itself', async () => {
    const port = await freePort();
    const server = await startServer({ origin: `http://127.0.0.1:${port}`, profiles: PROFILES });
    const outDir = join(server.root, 'site');
    const config = { root: 'docs/examples/embed', logLevel: 'error', build: { outDir, target: 'es2022' } };
    await build(config);
    const site = await preview({ ...config, preview: { host: '127.0.0.1', port } });
    onTestFinished(() => site.close());
    const page = await openShell(server.link);
    const [{ id }] = await terminalsOf(server);
    const expectBadge = () => expectText(page.locator('.xterm [role=status]'));
    await server.api(`POST /api/terminals/${id}/recording`);
    await expectBadge().toMatch('being recorded');
    await screenshot(page, 'recording-embedded');
    await server.api(`DELETE /api/terminals/${id}/recording`);
    await expectBadge().toBe('');
  });
});

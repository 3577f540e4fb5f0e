// The page's side of Web Push in Chromium. push-firefox.slow.ts has a browser's own subscription and click.
import { expect, test } from 'vitest';
import { sharedPushingServer } from '../push/support.ts';
import { openPage, PHONE, withBrowserAndDocker } from '../support/browser.ts';
import { expectReply } from '../web/chat-support.ts';
import { button, expectText, SHELL } from '../web/support.ts';

withBrowserAndDocker('Web Push in the page', () => {
  const server = sharedPushingServer({ profiles: { shell: SHELL } });

  test("a tap's address leads through sign-in to its chat; the worker shows a push and tells an open page", async () => {
    const client = server.chat();
    const [first, second] = [await client.create(), await client.create({ title: 'Herons' })];
    const device = await server.subscribe();
    await client.say(first, 'mock:say They dive');
    await device.expectMessages().toHaveLength(1);
    const [message] = device.messages();

    const page = await openPage(`${server.url}/#chat=${message.chatId}`, PHONE);
    await page.getByLabel('Key or token').waitFor();
    await page.reload();
    await page.getByLabel('Key or token').fill(server.key);
    await button(page, 'Sign in').click();
    await expectReply(page).toContain('They dive');

    const cdp = await page.context().newCDPSession(page);
    const registered = new Promise((done) =>
      cdp.on('ServiceWorker.workerRegistrationUpdated', ({ registrations: [one] }) => one && done(one.registrationId)),
    );
    await cdp.send('ServiceWorker.enable');
    const started = page.context().waitForEvent('serviceworker');
    await page.evaluate(async () => {
      await navigator.serviceWorker.register('service-worker.js');
      await navigator.serviceWorker.ready;
    });
    const worker = await started;
    // Headless Chromium has nowhere to show a notification, and so none to click.
    await worker.evaluate(() => {
      self.shown = [];
      registration.showNotification = async (title, { data }) => void self.shown.push({ title, ...data });
    });
    const push = { origin: server.url, registrationId: await registered };
    for (const data of [JSON.stringify(message), 'not JSON']) {
      await cdp.send('ServiceWorker.deliverPushMessage', { ...push, data });
    }
    await expect.poll(() => worker.evaluate(() => self.shown)).toEqual([message, { title: 'Sandterm' }]);

    const tap = (chatId) => worker.evaluate((chatId) => openChat(chatId).catch(() => {}), chatId);
    await tap(second);
    await expectText(page.locator('.chat-head')).toContain('Herons');
    await tap('gone');
    await expectText(page.locator('.notice')).toContain('That chat was deleted');
  });

  test('the manifest has what a browser needs to install the page', async () => {
    const page = await openPage(server.url, PHONE);
    const { url, errors, data } = await (await page.context().newCDPSession(page)).send('Page.getAppManifest');
    const { name, display, start_url, icons } = JSON.parse(data);
    expect([errors, name, display, new URL(start_url, url).href]).toEqual([[], 'Sandterm', 'standalone', page.url()]);
    async function sizeOf(src: string) {
      const image = Object.assign(new Image(), { src });
      await image.decode();
      return `${image.width}x${image.height}`;
    }
    for (const { src, sizes } of icons) expect(await page.evaluate(sizeOf, src)).toBe(sizes);
    expect(icons.map(({ sizes }) => sizes)).toEqual(expect.arrayContaining(['192x192', '512x512']));
  });
});

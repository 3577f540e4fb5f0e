// Web Push from end to end in Firefox, under a sub-path: its own subscription, its own notification, and a real click.
import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { windowOf } from '../browsers/window.ts';
import { linkFirefox } from '../push/firefox-link.ts';
import { PushingServer } from '../push/support.ts';
import { startDesktop } from '../support/desktop.ts';
import { missingEngine, needing } from '../support/needs.ts';
import { freePort } from '../support/server.ts';
import { BROWSERS, launch, missingFor } from '../support/webdriver.ts';
import { PROMPT, SHELL } from '../web/support.ts';

const [firefox] = BROWSERS;
const POLLING = { interval: 200, timeout: 60_000 };

needing(missingEngine || missingFor(firefox))('Web Push in Firefox', () => {
  let [server, link, desktop, driver, page, base, client] = [];

  beforeAll(async () => {
    const port = await freePort();
    base = `http://127.0.0.1:${port}/tools/term/`;
    server = new PushingServer({ publicUrl: base, profiles: { shell: SHELL } });
    await server.service.serve(server);
    await server.start(['--port', `${port}`]);
    [client, link, desktop] = [server.chat(), await linkFirefox(server.service), await startDesktop()];
    const prefs = {
      ...firefox.capabilities['moz:firefoxOptions'].prefs,
      ...link.prefs,
      'permissions.default.desktop-notification': 1,
      'alerts.useSystemBackend': false,
    };
    driver = await launch({ ...firefox, capabilities: { 'moz:firefoxOptions': { prefs } } }, desktop);
    page = windowOf(driver);
  });
  afterAll(async () => {
    await Promise.allSettled([driver?.quit(), server?.dispose()]);
    await desktop?.close();
  });

  const readShown = async () => {
    const shown = await (await navigator.serviceWorker.getRegistration()).getNotifications();
    return shown.map(({ title, body }) => `${title}|${body}`);
  };
  const expectShown = () => expect.poll(() => driver.executeScript(readShown), POLLING);
  const tabs = () => driver.getAllWindowHandles();

  async function clickNotification() {
    const args = 'search --onlyvisible --classname Alert mousemove --window %1 150 45 click 1'.split(' ');
    await vi.waitFor(() => promisify(execFile)('xdotool', args, { env: desktop.env }), POLLING);
  }

  async function openSettings() {
    await page.expectScreen().toMatch(PROMPT);
    await page.click('Menu');
    await page.click('Settings');
  }

  async function turnOn() {
    await openSettings();
    await page.click('Turn on');
    await page.expectText('[aria-label=Notifications] button').toContain('Turn off');
  }

  test('a closed page is called, and a click opens the chat in a new window, or in the one that is open', async () => {
    const [first, second] = [await client.create({ title: 'Pelicans' }), await client.create({ title: 'Herons' })];
    await driver.get(server.link);
    await turnOn();
    await (await page.find('[aria-label=Notifications] input')).click();
    await expect
      .poll(() => driver.executeScript(() => JSON.stringify(localStorage)), POLLING)
      .toMatch(/showsText\W+true/);
    await page.click('Send a test');
    await expectShown().toEqual(['Notifications work on this device|']);
    await page.screenshot('push-firefox-settings');
    await clickNotification();
    await expectShown().toEqual([]);

    // The page is on show, so only the run after it has closed calls.
    await client.say(second, 'mock:say Seen');
    // What a closing page says may be lost, so wait for a report that covers the run.
    await driver.executeAsyncScript((done) => {
      const { send } = WebSocket.prototype;
      WebSocket.prototype.send = function (data) {
        send.call(this, data);
        if (`${data}`.includes('"presence"')) done();
      };
    });
    await driver.get(`${base}icon.svg`);
    await client.say(first, 'mock:say They dive');
    await expectShown().toEqual(['Claude has finished|Pelicans\nThey dive']);
    expect(link.pushCount).toBe(2);
    const [other] = await tabs();
    await clickNotification();
    await expect.poll(tabs, POLLING).toHaveLength(2);
    const app = (await tabs()).find((handle) => handle !== other);
    await driver.switchTo().window(app);
    await page.expectText('.chat-row.assistant').toContain('They dive');
    expect(await driver.getCurrentUrl()).toBe(base);

    // Now it is a hidden tab, which adds no notification of its own.
    await driver.executeScript(() => {
      window.made = 0;
      window.Notification = new Proxy(Notification, {
        construct: (...args) => ++window.made && Reflect.construct(...args),
      });
    });
    await driver.switchTo().window(other);
    await client.prompt(second, 'mock:bash touch reed');
    await expectShown().toEqual(['Claude is waiting for you|Herons\nBash: touch reed']);
    await clickNotification();
    await expectShown().toEqual([]);
    await driver.switchTo().window(app);
    await page.expectText('.chat-side').toContain('touch reed');
    expect([await tabs(), await driver.executeScript(() => window.made)]).toEqual([[other, app], 0]);
    expect(await driver.executeScript(() => caches.keys())).toEqual([]);
    await client.call('run.stop', { chatId: second });
  });

  test("a reload keeps the subscription; a new key replaces it; another's sign-in and a sign-out end it", async () => {
    const [endpoint] = link.channels.values();
    const testAt = async (endpoint) => (await server.api('POST /api/push/test', { body: { endpoint } })).status;
    await driver.navigate().refresh();
    await openSettings();
    await page.expectText('[aria-label=Notifications] button').toContain('Turn off');
    expect([...link.channels.values(), await testAt(endpoint)]).toEqual([endpoint, 204]);

    rmSync(join(server.dataDir, 'push-key'));
    expect(await testAt(endpoint)).toBe(424);
    await driver.navigate().refresh();
    await expect.poll(() => testAt([...link.channels.values()][0] ?? ''), { ...POLLING, interval: 1000 }).toBe(204);
    expect([...link.channels.values()]).not.toContain(endpoint);

    await driver.get(`${base}#key=${await server.addUser('ann')}`);
    await expect.poll(() => link.channels.size, POLLING).toBe(0);
    await expectShown().toEqual([]);
    await turnOn();
    expect(link.channels.size).toBe(1);
    await page.click('Close');
    await page.click('Menu');
    await page.click('Sign out');
    await expect.poll(() => link.channels.size, POLLING).toBe(0);
  });
});

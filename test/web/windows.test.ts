// Several windows, devices and users at once: each page follows the server, and acts for one user only.
import { expect, test } from 'vitest';
import {
  accessibilityFaults,
  expectScreen,
  openPage,
  PHONE,
  screenshot,
  typeLine,
  withBrowserAndDocker,
} from '../support/browser.ts';
import { V1Client } from '../support/terminal-clients.ts';
import {
  button,
  chooseFromMenu,
  expectStatus,
  expectTabs,
  expectText,
  holdRequests,
  openShell,
  PROMPT,
  sharedServer,
  terminalsOf,
} from './support.ts';

withBrowserAndDocker('several windows', () => {
  const server = sharedServer();
  const addUser = async (name) => (await server.api('POST /api/admin/users', { body: { name } })).body.token;
  const closeButton = (page, index) => page.getByRole('tab').nth(index).locator('.tab-close');
  async function openNamed(...names) {
    for (const name of names) {
      await server.api(`PATCH /api/terminals/${await new V1Client(server).id()}`, { body: { name } });
    }
    return openShell(server.link);
  }

  test('an idle page makes no request, and still follows what happens elsewhere', async () => {
    const page = await openPage('about:blank');
    let pongs = 0;
    page.on('websocket', (socket) => {
      if (!socket.url().includes('/events?')) return;
      socket.on('framereceived', ({ payload }) => payload.includes('"pong"') && pongs++);
    });
    await page.goto(server.link);
    await expectScreen(page).toMatch(PROMPT);
    const [{ id }] = await terminalsOf(server);
    const requests = [];
    page.on('request', (request) => requests.push(request.url()));
    // The stream's heartbeat is the clock.
    pongs = 0;
    await expect.poll(() => pongs).toBeGreaterThanOrEqual(5);
    await server.api(`PATCH /api/terminals/${id}`, { body: { name: 'elsewhere' } });
    await expectTabs(page).toEqual(['elsewhere']);
    expect(requests).toEqual([]);
  });

  test('what one user began is refused once another is signed in, and every window shows who that is', async () => {
    const [ann, bob] = [await addUser('ann'), await addUser('bob')];
    const first = await openShell(`${server.url}/#key=${ann}`);
    const anns = `:user:${(await server.api('GET /api/me', { token: ann })).body.id}:`;
    const stored = async () =>
      (await first.evaluate(() => Object.keys(sessionStorage))).filter((key) => key.includes(anns));
    await button(first, 'New terminal').click();
    await expectTabs(first).toEqual(['shell', 'shell 2']);
    await expectScreen(first).toMatch(PROMPT);
    await first.keyboard.press('Control+Shift+X');
    await expect.poll(stored).not.toEqual([]);

    const release = await holdRequests(first, '**/api/files/content?*', 'PUT');
    const upload = first.waitForRequest((request) => request.method() === 'PUT');
    await button(first, 'Files').click();
    await first
      .locator('.files-side input[type=file]')
      .setInputFiles(['one', 'two'].map((name) => ({ name, mimeType: 'text/plain', buffer: Buffer.from("Ann's") })));
    const begun = await upload;

    const second = await first.context().newPage();
    await second.goto(`${server.url}/#key=${bob}`);
    await expectScreen(second).toMatch(PROMPT);
    await expectStatus(first).toMatch(/bob$/);
    await expectText(first.locator('.notice')).toContain('This browser is now signed in as bob.');
    await expectTabs(first).toEqual(['shell']);
    expect(await stored()).toEqual([]);
    release();
    // Ann's request, as it is if it leaves before the page has heard of Bob.
    const send = ([url, headers]) => fetch(url, { method: 'PUT', headers, body: 'late' }).then(({ status }) => status);
    expect(await second.evaluate(send, [begun.url(), begun.headers()])).toBe(401);
    expect((await server.api('GET /api/files', { token: bob })).body.entries).toEqual([]);

    await chooseFromMenu(second, 'Sign out');
    await first.getByLabel('Key or token').fill(ann);
    await button(first, 'Sign in').click();
    await expectStatus(second).toMatch(/ann$/);
  });

  test('a double-click closes one tab, and a tab closed offline closes once online', async () => {
    const page = await openNamed('a', 'b', 'c', 'd');
    const names = () => expect.poll(async () => (await terminalsOf(server)).map(({ name }) => name));
    // The second click comes after the neighbour has moved under the pointer.
    await closeButton(page, 0).click();
    await expectTabs(page).toEqual(['b', 'c', 'd']);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });

    await page.getByRole('tab').first().click();
    await typeLine(page, 'echo $((6*7)); cat');
    await expectScreen(page).toMatch(/^42$/m);
    const release = await holdRequests(page, '**/jobs');
    const asked = [];
    page.on('request', (request) => asked.push(request.url()));
    await closeButton(page, 0).dblclick();
    await page.keyboard.press('Control+Shift+X');
    release();
    await button(page, 'Cancel').click();
    expect([asked.length, await page.getByRole('dialog').count()]).toEqual([1, 0]);
    await names().toEqual(['b', 'c', 'd']);
    await page.unrouteAll();

    await page.context().setOffline(true);
    await closeButton(page, 0).click();
    await button(page, 'Close terminal').click();
    await expectTabs(page).toEqual(['c', 'd']);
    await page.context().setOffline(false);
    await names().toEqual(['c', 'd']);

    await page.route('**/api/terminals/*', (route) => route.abort());
    await closeButton(page, 0).click();
    await expectTabs(page).toEqual(['d']);
    await page.reload();
    await expectScreen(page).toMatch(PROMPT);
    await expectTabs(page).toEqual(['d']);
    await page.unrouteAll();
    await names().toEqual(['d']);
  });

  test('tabs are told apart, keep their order on every device, and are all in reach when they do not fit', async () => {
    const laptop = await openNamed(null, null, null, null, null);
    await typeLine(laptop, `cd /usr/share; printf '\\033]0;me@box: /usr/share\\a'; cat /etc/hosts -`);
    await expectTabs(laptop).toEqual(['cat · share', 'shell', 'shell 2', 'shell 3', 'shell 4']);
    await laptop.keyboard.press('Control+C');
    await laptop.getByRole('tab').first().press('Shift+End');
    const moved = ['shell', 'shell 2', 'shell 3', 'shell 4', 'share'];
    await expectTabs(laptop).toEqual(moved);
    expect(await button(laptop, 'All 5 terminals').count()).toBe(0);

    const phone = await openShell(server.link, PHONE);
    await expectTabs(phone).toEqual(moved);
    await phone.locator('.tabs.more-after:not(.more-before)').waitFor();
    await button(phone, 'All 5 terminals').tap();
    expect(await accessibilityFaults(phone)).toEqual([]);
    await screenshot(phone, 'all-tabs');
    await phone.getByRole('menuitem', { name: 'share' }).tap();
    await phone.locator('.tabs.more-before:not(.more-after)').waitFor();
    await laptop.getByRole('tab').last().press('Shift+Home');
    await expectTabs(phone).toEqual(['share', ...moved.slice(0, -1)]);
  });

  test('a chat that waits for approval is marked on a fresh page, until it is answered', async () => {
    const chat = server.chat();
    const { requestId } = await chat.prompt(await chat.create(), 'mock:bash touch x');
    const page = await openShell(server.link, PHONE);
    const mark = () => expect.poll(() => button(page, 'Chat').getAttribute('aria-description'));
    await mark().toBe('A chat is waiting or has finished');
    await expect.poll(() => page.title()).toMatch(/^● /);
    await screenshot(page, 'chat-waits');
    await chat.call('permission.respond', { requestId, allow: false });
    await mark().toBeNull();
  });
});

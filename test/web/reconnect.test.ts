// The page behind a proxy, under a sub-path, when the link or the server goes away.
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { expectScreen, screenOf, typeLine, withBrowserAndDocker } from '../support/browser.ts';
import { docker } from '../support/needs.ts';
import { TestServer } from '../support/server.ts';
import {
  BreakableProxy,
  button,
  CLIPBOARD,
  endTerminals,
  expectClipboard,
  expectInput,
  expectStatus,
  expectTabs,
  expectText,
  openShell,
  PROMPT,
  SHELL,
  showInput,
  terminalsOf,
} from './support.ts';

withBrowserAndDocker('reconnecting', () => {
  const proxy = new BreakableProxy();
  const server = new TestServer();
  let publicUrl: string;
  beforeAll(async () => {
    publicUrl = `http://127.0.0.1:${(await proxy.listen()).port}/tools/term`;
    const profiles = { shell: SHELL, kept: { ...SHELL, persist: true } };
    server.configure({ publicUrl, profiles, sandbox: { driver: 'docker' } });
    proxy.target = (await server.start()).port;
  });
  afterEach(() => endTerminals(server));
  afterAll(async () => {
    proxy.close();
    await server.dispose();
  });

  test('the page notices a silent link, keeps trying, and delivers what was typed exactly once', async () => {
    const page = await openShell(server.link);
    const addresses = [];
    page.on('request', (request) => addresses.push(request.url()));
    page.on('websocket', (socket) => addresses.push(socket.url().replace('ws', 'http')));
    await page.reload();
    await expectStatus(page).toContain('Connected');
    await typeLine(page, 'clear; stty raw -echo; printf raw:; tee /tmp/typed');
    await expectInput(page, '');

    // This arrives, but the page never hears so.
    proxy.drops.down = true;
    await page.keyboard.type('arrived,');
    await expect.poll(() => docker('exec', server.containerOf(), 'cat', '/tmp/typed')).toBe('arrived,');
    proxy.drops.up = true;
    await page.keyboard.type('lost,');
    await expectText(page.getByRole('status')).toContain('Reconnecting…');
    await page.keyboard.type('offline,');
    const warning = page.waitForEvent('dialog');
    await page.evaluate(() => void setTimeout(() => location.reload()));
    expect((await warning).type()).toBe('beforeunload');
    await (await warning).dismiss();
    proxy.mend();
    await expectStatus(page).toContain('Connected');
    await page.keyboard.type('back');
    await expectInput(page, 'arrived,lost,offline,back');

    expect(addresses.filter((url) => !url.startsWith(`${publicUrl}/`))).toEqual([]);
    const tickets = addresses.flatMap((url) => new URL(url).searchParams.get('token') ?? []);
    expect(new Set(tickets).size).toBeGreaterThan(1);
    expect(tickets).not.toContain(server.key);
  });

  test('a reconnect keeps the scroll position and the match, though lines left the scrollback meanwhile', async () => {
    const page = await openShell(server.link);
    await typeLine(page, 'seq 3000; until [ -e /tmp/more ]; do sleep 0.1; done; seq 5001 5100; rm /tmp/more');
    await expectScreen(page).toContain('3000');
    await page.keyboard.press('Control+Shift+F');
    await page.getByLabel('Find in the terminal').fill('500');
    await page.keyboard.press('Enter');
    await expectText(page.locator('search output')).toBe('1 of 2');
    await expectScreen(page).toContain('1499\n1500\n');
    const topLine = async () => (await screenOf(page)).split('\n')[0];
    await expect.poll(async () => (await screenOf(page)).split('\n').length).toBe((await terminalsOf(server))[0].rows);
    const top = await topLine();

    proxy.drops = { up: true, down: true };
    docker('exec', server.containerOf(), 'sh', '-c', 'touch /tmp/more; while [ -e /tmp/more ]; do sleep 0.1; done');
    proxy.mend();
    await expectText(page.locator('search output')).toBe('1 of 11');
    await expect.poll(topLine).toBe(top);
  });

  test('htop that Ctrl-C on the server ended can be selected, and stays above the next shell', async () => {
    const page = await openShell(server.link, CLIPBOARD);
    await typeLine(page, 'htop');
    await expectScreen(page).toContain('F10Quit');
    await server.stop('SIGINT');
    await server.start();
    await expectText(page.getByRole('alert')).toContain('when the server stopped');
    // A row that is being drawn again has no box.
    const { x, y } = await vi.waitUntil(() => page.getByText(/^Quit/).boundingBox(), 30_000);
    await page.mouse.dblclick(x + 10, y + 5);
    await page.keyboard.press('Control+Shift+C');
    await expectClipboard(page).toBe('F10Quit');

    await page.getByRole('button', { name: 'Start again' }).click();
    await expectScreen(page).toMatch(/F10Quit\nready\$$/);
  });

  test('vim is the same after a restart and after a crash, and takes all that was typed through them', async () => {
    const page = await openShell(server.link);
    await typeLine(page, 'echo before the $((1+1))nd start; vim -n -u NONE -N /tmp/note');
    await expectScreen(page).toMatch(/^~$/m);
    await page.keyboard.type('i');
    let typed = '';
    for (const signal of ['SIGTERM', 'SIGKILL']) {
      let isBack = false;
      const typing = (async () => {
        for (let line = 0; !isBack; line++) {
          typed += `${signal}${line}\n`;
          await page.keyboard.type(`${signal}${line}\n`, { delay: 20 });
        }
      })();
      await expectScreen(page).toContain(signal);
      await server.stop(signal);
      await expectStatus(page).toContain('Reconnecting');
      await server.start();
      await expectStatus(page).toContain('Connected');
      isBack = true;
      await typing;
      await expectScreen(page).toContain(typed.split('\n').slice(-3).join('\n'));
      await expectScreen(page).toContain('-- INSERT --');
    }
    await page.keyboard.press('Escape');
    await typeLine(page, ':wq');
    await expectScreen(page).toMatch(/^before the 2nd start\nready\$$/m);
    expect(docker('exec', server.containerOf(), 'cat', '/tmp/note')).toBe(typed.trim());
    expect(await page.locator('.notice').allTextContents()).toEqual([]);
  });

  test('after Ctrl-C on the server, input is handed back, a kept terminal runs on, and another starts on Enter', async () => {
    const page = await openShell(server.link, CLIPBOARD);
    await button(page, 'Profiles').click();
    await page.getByRole('menuitem', { name: 'kept' }).click();
    await expectTabs(page).toEqual(['shell', 'kept']);
    await expectScreen(page).toMatch(PROMPT);
    await showInput(page);
    await page.getByRole('tab').first().click();
    await typeLine(page, 'echo before the $((1+1))nd start');
    await expectScreen(page).toContain('2nd start');

    proxy.drops = { up: true, down: true };
    await page.keyboard.type('in doubt');
    await server.stop('SIGINT');
    proxy.mend();
    await server.start();
    await expectText(page.locator('.notice')).toContain('Some of what you typed was not sent.');
    await expectText(page.getByRole('alert')).toContain('when the server stopped.');
    await page.keyboard.press('Enter');
    await typeLine(page, 'echo $((6*7))');
    await expectScreen(page).toMatch(/before the 2nd start[\s\S]*^42$/m);
    await button(page, 'Copy it').click();
    await expectClipboard(page).toMatch(/in doubt$/);

    await page.getByRole('tab').last().click();
    await page.keyboard.type('sure');
    await expectInput(page, 'sure');
  });
});

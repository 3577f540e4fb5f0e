// Tabs, what the page says of each state, sharing, and appearance.
import { expect, onTestFinished, test } from 'vitest';
import {
  accessibilityFaults,
  expectScreen,
  launchBrowser,
  openPage,
  typeLine,
  withBrowserAndDocker,
} from '../support/browser.ts';
import { startServer } from '../support/server.ts';
import {
  button,
  chooseFromMenu,
  expectStatus,
  expectTabs,
  expectText,
  openShell,
  PROMPT,
  SHELL,
  sharedServer,
  terminalsOf,
} from './support.ts';

withBrowserAndDocker('tabs', () => {
  const server = sharedServer({
    sandbox: { memory: '256m' },
    profiles: { missing: { command: ['no-such-program'] }, hungry: { command: ['tail', '/dev/zero'] } },
  });
  const openProfile = async (page, name) => {
    await button(page, 'Profiles').click();
    await page.getByRole('menuitem', { name }).click();
  };

  test('are opened, named, marked, moved and closed by keyboard, and restored with the focus', async () => {
    const page = await openShell(server.link);
    await typeLine(page, `printf '\\033]2;<b>build</b>\\a'; mkfifo /tmp/feed; cat <>/tmp/feed`);
    await expectTabs(page).toEqual(['<b>build</b>']);
    await page.keyboard.press('Control+Shift+Enter');
    await expectScreen(page).toMatch(/^ready\$\s*$/);

    await page.keyboard.press('Control+Shift+Period');
    for (const key of ['ArrowDown', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
    await page.getByLabel('Name', { exact: true }).fill('notes');
    expect(await accessibilityFaults(page)).toEqual([]);
    await page.keyboard.press('Enter');
    await expectTabs(page).toEqual(['<b>build</b>', 'notes']);
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await page.keyboard.type('sleep 0.5; echo news >/tmp/feed\n');
    await expectText(page.getByRole('tab').first()).toContain('has new output');
    await typeLine(page, `printf '\\a' >/tmp/feed`);
    await expectText(page.getByRole('tab').first()).toContain('rang the bell');
    await expect.poll(() => page.title()).toBe('● notes – Sandterm');

    await page.getByRole('tab').last().press('Shift+ArrowLeft');
    await page.keyboard.press('Control+Shift+BracketRight');
    await expectScreen(page).toContain('news');
    await page.reload();
    await expectTabs(page).toEqual(['notes', '<b>build</b>']);
    await page.locator('.xterm-helper-textarea:focus').waitFor({ state: 'attached' });
    await page.keyboard.type('focused');
    await expectScreen(page).toContain('news\nfocused');
    await expectText(page.getByRole('tab').first()).toBe('notes');

    await page.keyboard.press('Control+Shift+X');
    await expectText(page.getByRole('dialog')).toContain('This ends what is running in it: cat.');
    await page.keyboard.press('Escape');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    expect(await terminalsOf(server)).toHaveLength(2);
    await page.keyboard.press('Control+Shift+X');
    await page.getByRole('dialog').waitFor();
    await page.keyboard.press('Enter');
    await expectTabs(page).toEqual(['notes']);
    await page.keyboard.press('Control+Shift+X');
    await expectText(page.getByRole('main')).toContain('No terminal is open.');
    await expect.poll(() => terminalsOf(server)).toEqual([]);
  });

  test('share the window with the chat, whose width and focus survive a reload', async () => {
    const page = await openShell(server.link);
    const columns = async () => (await terminalsOf(server))[0].cols;
    const isFocused = (locator) => locator.evaluate((element) => element === document.activeElement);
    const box = page.getByRole('textbox', { name: 'Message', exact: true });
    const whole = await columns();
    await page.keyboard.press('Control+Shift+L');
    await expect.poll(() => isFocused(box)).toBe(true);
    await page.getByRole('separator').hover();
    await page.mouse.down();
    await page.mouse.move(480, 400);
    await page.mouse.up();
    await expect.poll(columns).toBeLessThan(whole / 3);
    expect(await accessibilityFaults(page)).toEqual([]);

    await page.reload();
    await expectScreen(page).toMatch(PROMPT);
    await expect.poll(() => isFocused(box)).toBe(true);
    expect(await page.getByRole('separator').getAttribute('aria-valuenow')).toBe('67');
    await page.getByRole('tab').click();
    await page.reload();
    await box.waitFor();
    await expect.poll(() => isFocused(page.locator('.xterm-helper-textarea'))).toBe(true);
    await page.keyboard.type('here');
    await expectScreen(page).toContain('ready$ here');
    await page.keyboard.press('Control+Shift+L');
    await expect.poll(columns).toBe(whole);
  });

  test('take their dialog with them when they are closed from elsewhere', async () => {
    const page = await openShell(server.link);
    const [{ id }] = await terminalsOf(server);
    await button(page, 'New terminal').click();
    await expectTabs(page).toHaveLength(2);
    await expectScreen(page).toMatch(PROMPT);
    await page.getByRole('tab').first().click();
    await chooseFromMenu(page, 'Share this terminal');
    await page.getByRole('dialog').waitFor();
    await server.api(`DELETE /api/terminals/${id}`);
    await expectTabs(page).toHaveLength(1);
    await page.getByRole('dialog').waitFor({ state: 'detached' });
  });

  test('say why a program ended or did not start', async () => {
    const page = await openShell(server.link);
    const alert = page.getByRole('alert');
    await typeLine(page, 'exit 3');
    await expectText(alert).toContain('The program exited with code 3.');
    expect(await accessibilityFaults(page)).toEqual([]);
    await openProfile(page, 'missing');
    await expectText(alert).toContain('no-such-program');
    await button(page, 'Close tab').click();
    await openProfile(page, 'hungry');
    await expectText(alert).toContain('The sandbox ran out of memory');
    await button(page, 'Close tab').click();
    await button(page, 'Start again').click();
    await expectScreen(page).toMatch(/exit 3[\s\S]*^ready\$$/m);
  });

  test('say that the sandbox is starting, about to stop for idleness with a way to stay, and stopped', async () => {
    const idle = await startServer({ sandbox: { driver: 'docker', idleTimeout: '20s' }, profiles: { shell: SHELL } });
    const page = await openPage('about:blank');
    await page.addInitScript(() => {
      const note = () => {
        window.progress ??= document.querySelector('[role=status].starting')?.textContent;
      };
      new MutationObserver(note).observe(document, { childList: true, subtree: true });
    });
    await page.goto(idle.link);
    await expect.poll(() => page.evaluate(() => window.progress)).toMatch(/^Starting/);
    await expectText(page.getByRole('alert')).toContain('Your sandbox is idle, and stops within a minute.');
    await button(page, 'Keep it running').click();
    await expectText(page.getByRole('alert')).toBe('');
    await page.keyboard.press('x');
    await chooseFromMenu(page, 'Stop sandbox');
    await button(page, 'Stop sandbox').click();
    await expectText(page.getByRole('alert')).toContain('You stopped the sandbox. Files are kept.');
    await expectStatus(page).toContain('Sandbox stopped');
  });

  test('a guest watches without typing or resizing, the owner sees who, and revoking ends it', async () => {
    const owner = await openShell(server.link);
    const [{ id, cols }] = await terminalsOf(server);
    const { body: share } = await server.api(`POST /api/terminals/${id}/shares`, { body: { label: 'Pairing' } });
    const guest = await openShell(share.url, { viewport: { width: 800, height: 400 } });
    await guest.reload();
    await expectStatus(guest).toContain('ConnectedShared with you: view only');
    await typeLine(guest, 'echo guest');
    await typeLine(owner, 'seq 100; tput cols');
    await expectScreen(guest).toContain(`100\n${cols}\nready$`);
    await expectScreen(owner).not.toContain('guest');
    const isInView = () =>
      guest.locator('.xterm-cursor').evaluate((cursor) => cursor.getBoundingClientRect().bottom < innerHeight);
    await expect.poll(isInView).toBe(true);
    expect([guest.url(), await guest.context().cookies()]).toEqual([`${server.url}/`, []]);
    expect(await guest.getByRole('button').count()).toBe(1);
    await expectStatus(owner).toMatch(/1 watching: .*Pairing/);

    await server.api(`DELETE /api/credentials/${share.id}`);
    await expectText(guest.getByRole('alert')).toContain('This share link has expired or was revoked.');

    await guest.goto((await server.api(`POST /api/terminals/${id}/shares`, { body: {} })).body.url);
    await expectStatus(guest).toContain('Connected');
    await owner.keyboard.press('Control+Shift+X');
    await expectText(guest.getByRole('alert')).toContain('This terminal was closed by its owner.');
  });

  test('the theme and text size are kept, and programs are told of both', async () => {
    const page = await openShell(server.link);
    const [before] = await terminalsOf(server);
    await chooseFromMenu(page, 'Larger text');
    expect(await accessibilityFaults(page)).toEqual([]);
    await page.getByRole('menuitemradio', { name: 'Light' }).click();
    expect(await accessibilityFaults(page)).toEqual([]);
    await page.reload();
    await expectScreen(page).toMatch(PROMPT);
    await typeLine(page, `printf '\\033]11;?\\a'; cat`);
    await expectScreen(page).toContain('11;rgb:ffff/ffff/ffff');
    expect((await terminalsOf(server))[0].cols).toBeLessThan(before.cols);
  });

  test('WebGL draws where there is any, and the DOM takes over when it is lost', async () => {
    const browser = await launchBrowser('--enable-unsafe-swiftshader');
    onTestFinished(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 800, height: 400 } });
    await page.goto(server.link);
    await expectStatus(page).toContain('Connected');
    await typeLine(page, 'echo $((6*7))');
    expect(await page.locator('.xterm-rows').count()).toBe(0);
    const canvas = page.locator('.xterm-screen canvas:not([class])');
    await canvas.evaluate((element) => element.getContext('webgl2').getExtension('WEBGL_lose_context').loseContext());
    await expectScreen(page).toMatch(/^42$/m);
  });
});

// Real programs in a real browser: they draw, follow the window, and come back after a reload.
import { expect, test } from 'vitest';
import { expectScreen, screenOf, typeLine, withBrowserAndDocker } from '../support/browser.ts';
import {
  CLIPBOARD,
  expectInput,
  expectStatus,
  openShell,
  PROMPT,
  pasteText,
  sharedServer,
  showInput,
  terminalsOf,
} from '../web/support.ts';

/** The rows with their colours and the cursor. */
const drawing = async (page) =>
  (await page.locator('.xterm-rows:visible').innerHTML())
    .replace(/letter-spacing: [^;]*; ?/g, '')
    .replace(/ style=""| (?=">)/g, '');

async function expectSameAfterReload(page) {
  let before = '';
  const hasSettled = async () => {
    const last = before;
    before = await drawing(page);
    return before === last;
  };
  await expect.poll(hasSettled, { interval: 300 }).toBe(true);
  await page.reload();
  await expect.poll(() => drawing(page)).toBe(before);
}

withBrowserAndDocker('programs in the page', () => {
  const server = sharedServer();

  test('vim fills the window, follows its size, and survives a reload', async () => {
    const page = await openShell(server.link);
    await typeLine(page, `vim -N -c 'syntax on' -c 'set number laststatus=2 statusline=%{&lines}x%{&columns}' a.sh`);
    const [large] = await terminalsOf(server);
    const statusRow = ({ rows, cols }) => new RegExp(`^(.*\\n){${rows - 2}}${rows}x${cols}\\n.*$`);
    await expectScreen(page).toMatch(statusRow(large));
    await page.keyboard.type('iecho "unsaved"');
    await page.keyboard.press('Escape');

    await page.setViewportSize({ width: 900, height: 500 });
    await expect.poll(async () => (await terminalsOf(server))[0].rows).toBeLessThan(large.rows);
    const [small] = await terminalsOf(server);
    await expectScreen(page).toMatch(statusRow(small));
    const box = await page.locator('.xterm-screen').boundingBox();
    expect(900 - box.x - box.width).toSatisfy((spare) => spare >= 0 && spare < 30);
    await expectScreen(page).not.toContain('INSERT');

    await expectSameAfterReload(page);
    await page.keyboard.type(':wq\n');
    await expectScreen(page).toMatch(PROMPT);
    expect(server.sh('cat /workspace/a.sh')).toBe('echo "unsaved"');
  });

  test('tmux and htop survive a reload, and take keys and the mouse afterwards', async () => {
    const page = await openShell(server.link);
    await typeLine(
      page,
      `tmux -u new -n test 'seq 20; cat' \\; set status-right '' \\; split-window -h 'echo right; cat'`,
    );
    await expectScreen(page).toMatch(/^1 +│right$/m);
    await expectSameAfterReload(page);
    await page.keyboard.press('Control+b');
    await page.keyboard.type(':kill-server\n');
    await expectScreen(page).toContain('[server exited]');

    await typeLine(page, 'htop --delay 100');
    await expectScreen(page).toContain('F10Quit');
    const labels = async () => (await screenOf(page)).match(/PID USER.*|F1Help.*/g);
    const before = await labels();
    await page.reload();
    await expect.poll(labels).toEqual(before);
    const quit = await page.getByText(/^Quit/).boundingBox();
    await page.mouse.click(quit.x + 10, quit.y + 5);
    await expectScreen(page).toContain('ready$ htop --delay 100\nready$');
  });

  test("Claude Code's own interface takes Shift+Enter as a new line, and survives a reload", async () => {
    await server.seedWizard();
    const page = await openShell(server.link);
    await typeLine(page, 'clear; claude --permission-mode default');
    await expectScreen(page).toContain('for shortcuts');
    await page.keyboard.type('a');
    await expectScreen(page).toMatch(/^❯ a$/m);
    await page.keyboard.press('Shift+Enter');
    await page.keyboard.type('b');
    await expectScreen(page).toMatch(/^❯ a\n {2}b\n─/m);
    expect(server.mock.requests).toEqual([]);

    await page.reload();
    await expectScreen(page).toMatch(/Claude Code[\s\S]*^❯ a\n {2}b\n─/m);
    await page.keyboard.press('Shift+Enter');
    await page.keyboard.type('mock:say still here');
    await expectScreen(page).toContain('  b\n  mock:say still here');
    await page.keyboard.press('Enter');
    await expectScreen(page).toMatch(/^. still here$/m);
  });

  test('a query is answered once, and restoring types nothing', async () => {
    const page = await openShell(server.link);
    await showInput(page, '\\033[c\\033[?1004h');
    await expectInput(page, '^[[?1;2c');
    await page.reload();
    await expectStatus(page).toContain('Connected');
    await page.keyboard.type('.');
    await expectInput(page, '^[[?1;2c.');
  });

  test('the alternate screen and bracketed paste survive much output and a reload', async () => {
    const page = await openShell(server.link, CLIPBOARD);
    await typeLine(page, `printf '\\033[?1049h\\033[?2004h'; seq 300000; stty raw -echo; printf raw:; cat -v`);
    await expectScreen(page).toMatch(/300000\nraw:$/);
    await expectSameAfterReload(page);
    await pasteText(page, 'one\ntwo');
    await expectScreen(page).toMatch(/\nraw:\^\[\[200~one\^Mtwo\^\[\[201~$/);
    await page.keyboard.press('Shift+PageUp');
    await page.keyboard.type('.');
    await expectScreen(page).toMatch(/201~\.$/);
  });

  test('Ctrl-C ends a flood, and a flood of colour changes restyles the page once a frame', async () => {
    const page = await openShell(server.link);
    await typeLine(page, 'yes');
    await expectScreen(page).toContain('y\ny\ny\n');
    await page.keyboard.press('Control+c');
    await expectScreen(page).toMatch(PROMPT);

    await page.evaluate(() => {
      window.mostRestyles = 0;
      const observer = new MutationObserver((records) => {
        const restyles = records.filter(({ target }) => target.nodeName === 'STYLE').length;
        window.mostRestyles = Math.max(window.mostRestyles, restyles);
      });
      observer.observe(document.querySelector('.xterm'), { childList: true, subtree: true });
    });
    const changes = `$(printf ';1;#123456%.0s' {1..800})`;
    await typeLine(page, `s=${changes}; for i in {1..12}; do printf "\\033]4$s\\a"; done; printf '\\033[31mdyed\\n'`);
    const color = () => page.getByText(/^dyed$/).evaluate((text) => getComputedStyle(text).color);
    await expect.poll(color).toBe('rgb(18, 52, 86)');
    expect(await page.evaluate(() => window.mostRestyles)).toBeLessThan(10);
  });
});

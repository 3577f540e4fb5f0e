// Keys, the clipboard, links and search.
import { createHash } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { expectScreen, LAPTOP, openPage, typeLine, withBrowserAndDocker } from '../support/browser.ts';
import {
  button,
  CLIPBOARD,
  expectClipboard,
  expectInput,
  expectText,
  holdRequests,
  openShell,
  PROMPT,
  pasteText,
  sharedServer,
  showInput,
} from './support.ts';

async function pointAt(page, text) {
  // A row that is being drawn again has no box.
  const { x, y } = await vi.waitUntil(() => page.locator('.xterm-rows').getByText(text).last().boundingBox(), 30_000);
  await page.mouse.move(x + 30, y + 40);
  await page.mouse.move(x + 10, y + 6);
  return [x + 10, y + 6];
}

withBrowserAndDocker('the keyboard and the clipboard', () => {
  const server = sharedServer();

  test('the keys that shells and editors need reach them', async () => {
    const page = await openShell(server.link);
    await showInput(page);
    const letters = [...'ABCDEFGHKLMNOPQRSTUVWXYZ'];
    for (const letter of letters) await page.keyboard.press(`Control+${letter.toLowerCase()}`);
    const others = {
      'Shift+Enter': '^[^M',
      'Alt+f': '^[f',
      'Alt+1': '^[1',
      'Control+Shift+_': '^_',
      'Control+[': '^[',
      'Control+]': '^]',
      'Control+Shift+ArrowLeft': '^[[1;6D',
      'Shift+Tab': '^[[Z',
      F2: '^[OQ',
      F5: '^[[15~',
    };
    for (const keys of Object.keys(others)) await page.keyboard.press(keys);
    await expectInput(page, [...letters.map((letter) => `^${letter}`), ...Object.values(others)].join(''));
  });

  test('programs write the clipboard but cannot read it, and a paste cannot end its own brackets', async () => {
    const page = await openShell(server.link, CLIPBOARD);
    await showInput(page, '\\033]52;;aGk=\\a\\033]52;c;?\\a\\033[?2004h');
    await expectClipboard(page).toBe('hi');
    await pasteText(page, 'a\x1b[201~b');
    await expectInput(page, '^[[200~aM-bM-^PM-^[[201~b^[[201~');
  });

  test('a selection is copied, and a paste of 1 MB arrives whole', async () => {
    const page = await openShell(server.link, CLIPBOARD);
    await typeLine(page, 'clear; echo word$((1+1))copy');
    await page.mouse.dblclick(...(await pointAt(page, 'word2copy')));
    await page.keyboard.press('Control+Shift+C');
    await expectClipboard(page).toBe('word2copy');

    const text = Array.from({ length: 100_000 }, (_, i) => `é${String(i).padStart(8)}`).join('');
    await typeLine(page, 'clear; stty raw -echo; printf raw:; head -c 1000000 | sha1sum');
    await expectInput(page, '');
    await pasteText(page, text);
    await expectScreen(page).toContain(createHash('sha1').update(text).digest('hex'));
  });

  test('on Windows, Ctrl+C copies a selection and otherwise interrupts, and Ctrl+V pastes', async () => {
    const page = await openShell(server.link, { ...CLIPBOARD, userAgent: 'Mozilla/5.0 (Windows NT 10.0) Chrome/140' });
    await showInput(page);
    await page.mouse.dblclick(...(await pointAt(page, 'raw:')));
    for (const keys of ['Control+c', 'Control+c', 'Control+v']) await page.keyboard.press(keys);
    await expectInput(page, '^Craw:');
  });

  test('the match of a search stays in sight when the window gets lower, and higher again', async () => {
    const page = await openShell(server.link);
    await typeLine(page, 'clear; seq 100; echo needle$((1+1)); seq 200');
    await expectScreen(page).toContain('200\nready$');
    await page.keyboard.press('Control+Shift+F');
    await page.getByLabel('Find in the terminal').fill('needle2');
    await expectScreen(page).toContain('needle2');
    for (const height of [300, 900]) {
      await page.setViewportSize({ ...LAPTOP.viewport, height });
      const isResized = (screen) => screen.split('\n').length < 25 === height < 900;
      await expectScreen(page).toSatisfy((screen) => isResized(screen) && screen.includes('needle2'));
    }
  });

  test('search reaches the scrollback, wide characters take two cells, and links open', async () => {
    const page = await openShell(server.link);
    await typeLine(page, 'clear; echo needle$((1+1)); seq 200; echo needle$((1+1))');
    await expectScreen(page).toContain('200\nneedle2');
    await page.keyboard.press('Control+Shift+F');
    await page.getByLabel('Find in the terminal').fill('needle2');
    await expectText(page.locator('search output')).toBe('2 of 2');
    // It keeps its place through a change of height, as when a phone's keyboard opens.
    await page.setViewportSize({ ...LAPTOP.viewport, height: 400 });
    await expectScreen(page).toSatisfy((screen) => screen.split('\n').length < 25);
    await page.keyboard.press('Enter');
    await expectScreen(page).toContain('needle2\n1\n2\n');
    await page.keyboard.press('Escape');

    // Column 7 is where the bar is only if each of the three took two cells.
    await typeLine(page, `clear; printf '\\u65e5\\u672c\\U1F642|\\033[7G!\\n'`);
    await expectScreen(page).toContain('日本🙂!\n');

    const url = `${server.url}/healthz`;
    await typeLine(page, `clear; echo ${url}; printf '\\033]8;;${url}?osc\\alabel\\033]8;;\\a\\n'`);
    await expectScreen(page).toContain(`${url}\nlabel\nready$`);
    const open = async (text) => {
      const point = await pointAt(page, text);
      await page.locator('.xterm[title*="click to open"]').waitFor();
      await page.keyboard.down('Control');
      await page.mouse.click(...point);
      await page.keyboard.up('Control');
    };
    const opened = () =>
      page
        .context()
        .pages()
        .slice(1)
        .map((other) => other.url());
    await open(url);
    await expect.poll(opened).toEqual([url]);
    await open('label');
    await expectText(page.getByRole('dialog')).toContain(`${url}?osc`);
    await button(page, 'Open').click();
    await expect.poll(opened).toEqual([url, `${url}?osc`]);
  });

  test('Ctrl+Shift+C copies the match from Find, and then a selection, which output leaves alone', async () => {
    // Before the page loads: a real timer cannot be cleared through the fake clock, and would drop the socket.
    const page = await openPage('about:blank', CLIPBOARD);
    await page.clock.install();
    await page.goto(server.link);
    await expectScreen(page).toMatch(PROMPT);
    await typeLine(
      page,
      'clear; echo needle$((1+1)); echo chosen$((1+1)); until [ -e /tmp/go ]; do sleep 0.1; done; echo more',
    );
    await expectScreen(page).toContain('chosen2');
    await page.keyboard.press('Control+Shift+F');
    await page.keyboard.type('needle');
    await page.keyboard.press('Control+Shift+C');
    await expectClipboard(page).toBe('needle');

    await page.mouse.dblclick(...(await pointAt(page, 'chosen2')));
    server.sh('touch /tmp/go');
    await expectScreen(page).toContain('more');
    // Find searches again a moment after output.
    await page.clock.runFor(500);
    await page.keyboard.press('Control+Shift+C');
    await expectClipboard(page).toBe('chosen2');
  });

  test('a dropped or pasted file is uploaded, and its path is typed as one word', async () => {
    const page = await openShell(server.link, CLIPBOARD);
    await page.keyboard.type('cat ');
    const dataTransfer = await page.evaluateHandle(() => {
      const transfer = new DataTransfer();
      for (const [at, name] of [`-it's "a" $(file) 日本`, "two\nlines\\'"].entries()) {
        transfer.items.add(new File([`content ${at}\n`], name));
      }
      return transfer;
    });
    const release = await holdRequests(page, '**/api/files/content?*', 'PUT');
    await page.getByRole('tabpanel').dispatchEvent('drop', { dataTransfer });
    await button(page, 'Files').focus();
    release();
    await expectScreen(page).toContain('lines');
    expect(await page.locator(':focus').textContent()).toBe('Files');
    await page.locator('.xterm textarea').press('Enter');
    await expectScreen(page).toContain('\ncontent 0\ncontent 1\nready$');

    await page.evaluate(async () => {
      const canvas = new OffscreenCanvas(4, 4);
      canvas.getContext('2d');
      await navigator.clipboard.write([new ClipboardItem({ 'image/png': await canvas.convertToBlob() })]);
    });
    await page.keyboard.type('clear; grep -c PNG ');
    await page.keyboard.press('Control+Shift+V');
    await expectScreen(page).toMatch(/pasted-\d+\.png'/);
    await page.keyboard.press('Enter');
    await expectScreen(page).toMatch(/^1\nready/);

    await page.locator('.xterm textarea').evaluate((box) => {
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File(['a picture of the cells'], 'image.png'));
      for (const type of ['text/plain', 'text/html']) clipboardData.setData(type, 'cells');
      box.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true }));
    });
    await expectScreen(page).toContain('ready$ cells');
  });
});

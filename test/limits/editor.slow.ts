import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import {
  accessibilityFaults,
  expectScreen,
  LAPTOP,
  PHONE,
  screenshot,
  withBrowserAndDocker,
} from '../support/browser.ts';
import { filesPanelOf } from '../web/files-support.ts';
import {
  button,
  CLIPBOARD,
  chooseFromMenu,
  expectText,
  holdRequests,
  PROMPT,
  pasteText,
  sharedServer,
} from '../web/support.ts';

const expectLines = (page) => expectText(page.locator('.cm-line'));
const expectState = (page) => expectText(page.locator('.editor-bar [role=status]'));
const alert = (page, text) => page.getByRole('alert').getByText(text).waitFor();
const choose = (page, name) => page.locator('.files-entry', { hasText: name }).click();

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

withBrowserAndDocker('the editor', () => {
  const server = sharedServer();
  const { sh, openPanel } = filesPanelOf(server);

  test('is loaded on demand, and changes no byte that was not typed, by keyboard alone', async () => {
    const [windows, mixed] = ['\ufeff// é\r\nconst a = "b";', 'a\r\nb\nc\rd\n'];
    const script = 'printf %s "$1" >a.js; printf %s "$2" >mixed; echo x >locked; chmod 444 locked';
    const page = await openPanel({ ...CLIPBOARD, colorScheme: 'dark' }, script, windows, mixed);
    const loaded = () =>
      page.evaluate(() =>
        performance
          .getEntriesByType('resource')
          .map(({ name }) => name)
          .join(),
      );
    expect(await loaded()).not.toContain('/Editor-');
    await press(page, 'Enter');
    await page.locator('.tok-keyword').waitFor();
    expect(await loaded()).toContain('/Editor-');
    await press(page, 'Control+End', 'Enter');
    await pasteText(page, 'one\ntwo\r\nthree', 'Control+V');
    await expectState(page).toBe('Not saved');
    const release = await holdRequests(page, '**/api/files/text', 'PUT');
    await press(page, 'Control+s', 'Control+s', '!');
    release();
    await expect.poll(() => sh('cat a.js')).toBe(`${windows}\r\none\r\ntwo\r\nthree`);
    await expectState(page).toBe('Not saved');
    await press(page, 'Control+f');
    await page.keyboard.type('two');
    await screenshot(page, 'editor-laptop');
    expect(await accessibilityFaults(page)).toEqual([]);
    await press(page, 'Escape', 'Shift+Tab', 'Enter');
    await expectState(page).toBe('Saved');
    expect(sh('tail -c 6 a.js')).toBe('three!');

    await press(page, 'Escape', 'End', 'Enter');
    await expectLines(page).toMatch(/^a/);
    await press(page, 'x', 'Control+s');
    await expect.poll(() => sh('cat mixed')).toBe(`x${mixed}`);
    await press(page, 'Escape', 'ArrowUp', 'Enter');
    await expectLines(page).toMatch(/^x\n$/);
    await press(page, 'y', 'Control+s');
    await alert(page, 'is read-only');
  });

  test('warns of a change, and offers what is not text as a download, on a phone', async () => {
    const page = await openPanel(
      { ...PHONE, colorScheme: 'light' },
      `echo 'x = "first"' >a.py; printf 'caf\\351' >latin`,
    );
    await choose(page, 'a.py');
    await page.getByLabel('Text of the file').fill('mine = 1');
    sh('printf theirs >a.py');
    await button(page, 'Save').tap();
    await alert(page, 'changed or deleted');
    await screenshot(page, 'editor-phone');
    expect(await accessibilityFaults(page)).toEqual([]);
    expect(sh('cat a.py')).toBe('theirs');
    await button(page, 'Overwrite').tap();
    await expectState(page).toBe('Saved');
    expect(sh('cat a.py; printf again >a.py')).toBe('mine = 1');

    await page.getByLabel('Text of the file').fill('regret');
    await button(page, 'Discard').tap();
    await page.getByRole('dialog', { name: 'Discard your changes?' }).getByText('Discard', { exact: true }).tap();
    await expectLines(page).toBe('again');
    await button(page, 'Close').tap();

    await choose(page, 'latin');
    await alert(page, 'not UTF-8 text');
    await screenshot(page, 'editor-binary-phone');
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Download').tap()]);
    expect(readFileSync(await download.path(), 'latin1')).toBe('café');
  });

  test('keeps what was typed through a lost link, a closed panel and a reload, for that user only', async () => {
    const token = await server.addUser('next');
    const page = await openPanel(LAPTOP, 'printf old >a.txt');
    await choose(page, 'a.txt');
    await expectLines(page).toBe('old');
    await page.keyboard.type('secret ');
    await page.context().setOffline(true);
    await press(page, 'Control+s');
    await alert(page, 'Your changes are still here');
    await page.context().setOffline(false);
    await press(page, 'Escape');
    await button(page, 'Close files').click();
    await button(page, 'Files').click();
    await button(page, 'a.txt').waitFor();
    await screenshot(page, 'editor-unsaved');
    await button(page, 'a.txt').click();
    await expectLines(page).toBe('secret old');

    sh('printf newer >a.txt');
    await page.reload();
    await expectLines(page).toBe('secret old');
    await alert(page, 'changed or deleted');
    await press(page, 'Escape');
    await chooseFromMenu(page, 'Sign out');
    await page.getByLabel('Key or token').fill(token);
    await press(page, 'Enter');
    await expectScreen(page).toMatch(PROMPT);
    await page.getByText('This folder is empty').waitFor();
    expect(await page.locator('.files-unsaved, .editor').count()).toBe(0);
    expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toMatch(/secret|a\.txt/);
  });
});

// The page on a touch screen. Phones and their keyboards are emulated, by the events that they send.
import { expect, test } from 'vitest';
import {
  accessibilityFaults,
  expectScreen,
  PHONE,
  screenOf,
  typeLine,
  withBrowserAndDocker,
} from '../support/browser.ts';
import { button, chooseFromMenu, expectInput, openShell, sharedServer, showInput, terminalsOf } from './support.ts';

const ANDROID = { ...PHONE, userAgent: 'Mozilla/5.0 (Linux; Android 14) Chrome/140 Mobile' };

/** A finger moves down the screen, which asks for earlier lines. */
async function dragDown(page) {
  const cdp = await page.context().newCDPSession(page);
  const touch = (type, y?) => cdp.send('Input.dispatchTouchEvent', { type, touchPoints: y ? [{ x: 200, y }] : [] });
  await touch('touchStart', 200);
  for (let y = 220; y <= 400; y += 20) await touch('touchMove', y);
  await touch('touchEnd');
}

withBrowserAndDocker('on a phone', () => {
  const server = sharedServer();

  test('the key bar and the compose box send keys, and Ctrl and Alt hold for one key', async () => {
    const page = await openShell(server.link, PHONE);
    await showInput(page, '\\033[?1h');
    for (const name of ['Esc', 'Shift+Tab', 'Up', 'Ctrl', 'Left', 'Ctrl']) await button(page, name).tap();
    await page.keyboard.type('cc');
    await button(page, 'Alt').tap();
    await page.keyboard.type('b');
    // An iPad's keyboard gives Ctrl-C the key code of Enter.
    await page.locator('.xterm textarea').dispatchEvent('keydown', { key: 'c', ctrlKey: true, keyCode: 13 });
    await button(page, 'Compose').tap();
    await page.keyboard.type('a line');
    await button(page, 'Send').tap();
    await expectInput(page, '^[^[[Z^[OA^[[1;5D^Cc^[b^Ca line^M');
    expect(await accessibilityFaults(page)).toEqual([]);
    expect(await page.evaluate(() => document.querySelector('.keys').scrollWidth)).toBeLessThanOrEqual(390);
  });

  test('the compose box keeps its text while the terminal has ended, and over a reload', async () => {
    const page = await openShell(server.link, PHONE);
    await typeLine(page, 'exit');
    await button(page, 'Compose').tap();
    await page.keyboard.type('echo $((6*7))');
    await expect.poll(() => button(page, 'Send').isDisabled()).toBe(true);
    await page.reload();
    await button(page, 'Start again').tap();
    await button(page, 'Send').tap();
    await expectScreen(page).toMatch(/^42$/m);
  });

  test("an Android keyboard's word, space and two Backspaces are each sent once", async () => {
    const page = await openShell(server.link, ANDROID);
    await showInput(page);
    const cdp = await page.context().newCDPSession(page);
    const press = async (edit) => {
      await cdp.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Unidentified', windowsVirtualKeyCode: 229 });
      await edit();
      await cdp.send('Input.dispatchKeyEvent', { type: 'keyUp', key: 'Unidentified', windowsVirtualKeyCode: 229 });
    };
    const compose = (text, replaced = {}) =>
      cdp.send('Input.imeSetComposition', {
        text,
        selectionStart: text.length,
        selectionEnd: text.length,
        ...replaced,
      });
    const commit = (text) => cdp.send('Input.insertText', { text });

    for (const text of ['w', 'wo', 'wor', 'word']) await press(() => compose(text));
    await press(() => commit('word').then(() => commit(' ')));
    await press(() => page.evaluate(() => document.execCommand('delete')));
    // With the space gone, the keyboard takes up the word again.
    await compose('word', { replacementStart: 0, replacementEnd: 4 });
    await press(() => compose('wor'));
    await press(() => commit('wor'));
    await page.keyboard.press('Enter');
    await button(page, 'Ctrl').tap();
    await press(() => compose('d'));
    await press(() => compose('x'));
    await expectInput(page, 'word ^?^?^M^Dx');
  });

  test('the cursor stays above the soft keyboard, and a finger scrolls', async () => {
    const page = await openShell(server.link, PHONE);
    await typeLine(page, 'seq 500');
    await expectScreen(page).toContain('500\nready$');
    // As on iOS, where the keyboard covers the window and leaves its size alone.
    const setVisibleHeight = (value) =>
      page.evaluate((value) => {
        Object.defineProperty(visualViewport, 'height', { value, configurable: true });
        visualViewport.dispatchEvent(new Event('resize'));
      }, value);
    const bottomOf = (selector) =>
      page.evaluate((s) => document.querySelector(s)?.getBoundingClientRect().bottom, selector);
    await setVisibleHeight(400);
    expect(await bottomOf('.key-bar')).toBeLessThanOrEqual(400);
    await expect.poll(() => bottomOf('.xterm-cursor')).toBeLessThanOrEqual(await bottomOf('.terminal-pane'));
    await expect
      .poll(async () => (await page.locator('.xterm').boundingBox()).y)
      .toBeGreaterThan(await bottomOf('.top-bar'));
    await setVisibleHeight(740);
    await expect.poll(async () => (await screenOf(page)).split('\n').length).toBeGreaterThan(30);

    await dragDown(page);
    await expectScreen(page).toMatch(/^\d+(\n\d+)+$/);
    await chooseFromMenu(page, 'Find');
    await expect
      .poll(() => bottomOf('.xterm-screen'))
      .toBeLessThanOrEqual((await page.locator('search').boundingBox()).y);
    await button(page, 'Close search').tap();
    await chooseFromMenu(page, 'Select text');
    expect(await page.getByLabel("The terminal's text").inputValue()).toContain('seq 500\n1\n2\n');
    await page.context().grantPermissions(['clipboard-read']);
    await page.getByLabel("The terminal's text").evaluate((box) => box.setSelectionRange(7, 14));
    await button(page, 'Copy').tap();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe('seq 500');

    await page.locator('.xterm-helper-textarea').focus();
    await showInput(page, '\\033[?1049h');
    await dragDown(page);
    await expectScreen(page).toContain('raw:^[[A^[[A');
  });

  test('a terminal that is open on a laptop too fits the device that was last turned to', async () => {
    const laptop = await openShell(server.link);
    const columns = async () => (await terminalsOf(server))[0].cols;
    const wide = await columns();
    const phone = await openShell(server.link, PHONE);
    await expect.poll(columns).toBeLessThan(60);
    await showInput(phone, '\\033[?1004h');
    await laptop.getByRole('tab').click();
    await expect.poll(columns).toBe(wide);

    await laptop.keyboard.type('.');
    await expectScreen(laptop).toMatch(/^raw:.*\./);
    await phone.locator('.xterm textarea').blur();
    await expectScreen(laptop).toContain('.^[[O');
    expect(await columns()).toBe(wide);
  });
});

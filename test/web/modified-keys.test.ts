// Keys with Ctrl, Alt and AltGr, as each platform reports them. test/limits/xterm-keys.slow.ts presses real ones.
import { afterEach, test } from 'vitest';
import { LAPTOP, openPage, PHONE, withBrowser } from '../support/browser.ts';
import { sharedServer } from '../support/server.ts';
import { button, endTerminals, expectInput } from './support.ts';

const [ALT, CTRL, SHIFT] = [1, 2, 8];

/** The modifiers, the key, its key code, what `cat -v` shows, and more of the event. */
const PLATFORMS = {
  'X11; Linux x86_64': [
    [CTRL, '/', 191, '^_'],
    [CTRL, '2', 50, '^@'],
    [CTRL | SHIFT, '^', 54, '^^'],
    [CTRL | SHIFT, '?', 191, '^?'],
    [CTRL | ALT, ']', 221, '^[^]'],
    [ALT, 'PageUp', 33, '^[[5;3~'],
    [CTRL, '-', 189, ''],
    // German
    [CTRL | SHIFT, '/', 55, '^_'],
    [ALT, '<', 220, '^[<'],
    [CTRL, '#', 220, ''],
    [0, 'AltGraph', 225, ''],
    [0, 'ArrowUp', 38, '^[[A'],
    [0, 'Dead', 160, ''],
    [0, 'ArrowDown', 40, '^[[B'],
    // Russian and Greek
    [CTRL, 'с', 67, '^C'],
    [ALT, 'и', 66, '^[b'],
    [CTRL, ';', 81, '^Q'],
  ],
  'Windows NT 10.0': [
    [CTRL | ALT, '@', 81, '@', { text: '@' }],
    [CTRL | ALT, '[', 56, '[', { text: '[' }],
    [CTRL | ALT, 'f', 70, '^[^F'],
    [ALT, '1', 97, '', { location: 3, isKeypad: true }],
    [CTRL, '/', 191, '^_'],
  ],
  'Macintosh; Intel Mac OS X 10_15_7': [
    [ALT, '@', 76, '@', { text: '@' }],
    [ALT, '[', 53, '[', { text: '[' }],
    [ALT, 'ArrowLeft', 37, '^[b'],
    [CTRL, '/', 191, '^_'],
  ],
};

withBrowser('keys with Ctrl, Alt and AltGr', () => {
  const command = ['sh', '-c', 'stty raw -echo; printf raw:; exec cat -v'];
  const server = sharedServer({ profiles: { shell: { command } } });
  afterEach(() => endTerminals(server));

  test.for(Object.entries(PLATFORMS))('on %s', async ([system, keys]) => {
    const page = await openPage('about:blank', LAPTOP);
    const devtools = await page.context().newCDPSession(page);
    // xterm.js goes by `navigator.platform`.
    const platform = { X: 'Linux x86_64', W: 'Win32', M: 'MacIntel' }[system[0]];
    await devtools.send('Emulation.setUserAgentOverride', { userAgent: `Mozilla/5.0 (${system})`, platform });
    await page.goto(server.link);
    await expectInput(page, '');
    for (const [modifiers, key, windowsVirtualKeyCode, , more] of keys) {
      for (const type of ['keyDown', 'keyUp']) {
        await devtools.send('Input.dispatchKeyEvent', { type, modifiers, key, windowsVirtualKeyCode, ...more });
      }
    }
    await expectInput(page, keys.map(([, , , shown]) => shown).join(''));
  });

  test("the key bar's Ctrl has the same table", async () => {
    const page = await openPage(server.link, PHONE);
    await expectInput(page, '');
    for (const char of '/6~-1') {
      await button(page, 'Ctrl').tap();
      await page.keyboard.type(char);
    }
    await expectInput(page, '^_^^^^^_1');
  });
});

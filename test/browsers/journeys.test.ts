// The page's core journeys in Firefox and WebKit, with a desktop's own keyboard and clipboard.
import { createHash, randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from 'vitest';
import { ClaudeServer } from '../support/claude.ts';
import { startDesktop } from '../support/desktop.ts';
import { missingEngine, needing } from '../support/needs.ts';
import { BROWSERS, launch, missingFor } from '../support/webdriver.ts';
import { endTerminals, PROMPT, SHELL } from '../web/support.ts';
import { windowOf } from './window.ts';

/** Each key, and how `cat -v` shows it. */
const KEYS = [
  ...[...'ABCDEFGHKLMNOPQRSTUVWXYZ'].map((letter) => [`ctrl+${letter.toLowerCase()}`, `^${letter}`]),
  ['shift+Return', '^[^M'],
  ['shift+Tab', '^[[Z'],
  ['alt+f', '^[f'],
  ['Escape', '^['],
  ['Up', '^[[A'],
  ['F5', '^[[15~'],
  ['slash', '/'],
];

for (const browser of BROWSERS) {
  needing(missingEngine || missingFor(browser))(`in ${browser.name}`, () => {
    const server = new ClaudeServer({ profiles: { shell: SHELL } });
    let [desktop, driver, page] = [];

    async function showInput(before = '') {
      await desktop.type(`clear; stty raw -echo; printf '${before}raw:'; cat -v\n`);
      await page.expectScreen().toBe('raw:');
    }

    beforeAll(async () => {
      desktop = await startDesktop();
      driver = await launch(browser, desktop);
      page = windowOf(driver);
      await (await server.start()).seedWizard();
    });
    afterAll(async () => {
      await Promise.allSettled([driver?.quit(), server.dispose()]);
      await desktop?.close();
    });
    beforeEach(async () => {
      await driver.get(server.link);
      await page.expectScreen().toMatch(PROMPT);
      await desktop.focusWindow('Sandterm');
      await page.expectFocus('.xterm textarea');
    });
    afterEach(async () => {
      await driver.executeScript('localStorage.clear(); sessionStorage.clear()');
      await driver.get('about:blank');
      await endTerminals(server);
    });

    test('keys that the browser has its own uses for reach the program, and a paste arrives once', async () => {
      await showInput('\\033[?2004h');
      const keys = KEYS.filter(([key]) => !browser.reservedKeys.includes(key));
      await desktop.press(...keys.map(([key]) => key));
      const typed = `raw:${keys.map(([, shown]) => shown).join('')}`;
      await page.expectScreen().toBe(typed);

      await desktop.copy('one\né');
      await desktop.press('ctrl+shift+v');
      await page.expectScreen().toContain('201~');
      await desktop.type('.');
      await page.expectScreen().toBe(`${typed}^[[200~one^MM-CM-)^[[201~.`);
    });

    test('a selection is copied, and so is what a program sends', async () => {
      await desktop.type('clear; echo word$((1+1))copy\n');
      await page.expectScreen().toBe('word2copy\nready$');
      const { x, y } = await (await page.find('.xterm-screen')).getRect();
      await driver
        .actions()
        .move({ x: Math.round(x) + 20, y: Math.round(y) + 8, duration: 0 })
        .doubleClick()
        .perform();
      await page.find('.xterm-selection div');
      await desktop.press('ctrl+shift+c');
      await expect.poll(desktop.readClipboard).toBe('word2copy');

      // Whether a browser asks first depends on the time since the last key.
      await desktop.type("printf '\\033]52;;aGk=\\a'\n");
      const offer = () => driver.findElements({ css: '.notice' });
      await expect.poll(async () => (await offer()).length > 0 || (await desktop.readClipboard()) === 'hi').toBe(true);
      for (const notice of await offer()) {
        expect((await notice.getRect()).height).toBeLessThan(100);
        await page.click('Copy');
      }
      await expect.poll(desktop.readClipboard).toBe('hi');
    });

    test('a reload restores the screen, the shell and a half-typed line', async () => {
      await desktop.type("kept=yes; clear; printf '\\u65e5\\u672c\\n'; seq 3\n");
      await page.expectScreen().toBe('日本\n1\n2\n3\nready$');
      await desktop.type('echo $ke');
      await page.expectScreen().toContain('echo $ke');
      await driver.navigate().refresh();
      await page.expectScreen().toBe('日本\n1\n2\n3\nready$ echo $ke');
      await page.expectFocus('.xterm textarea');
      await desktop.type('pt\n');
      await page.expectScreen().toContain('echo $kept\nyes\nready$');
    });

    test('a pasted picture and a chosen file are uploaded', async () => {
      await desktop.type('clear; head -c 4 ');
      await desktop.copy(readFileSync('web/app/public/icon-192.png'), 'image/png');
      await desktop.press('ctrl+shift+v');
      await page.expectScreen().toMatch(/pasted-\d+\.png'/);
      await desktop.type('| cat -v\n');
      await page.expectScreen().toBe('M-^IPNGready$');

      const [file, content] = [join(desktop.home, '報告 1.bin'), randomBytes(3_000_000)];
      writeFileSync(file, content);
      await page.click('Files');
      await page.expectText('.files-entry').toContain('pasted-');
      await (await page.find('input[type=file]')).sendKeys(file);
      await page.expectText('.files-entry').toContain('報告 1.bin');
      expect(server.sh('sha1sum "/workspace/報告 1.bin"')).toContain(createHash('sha1').update(content).digest('hex'));
    });

    test('a chat runs a command once it is approved', async () => {
      await page.click('Chat');
      await page.expectFocus('[aria-label=Message]');
      await desktop.type('mock:bash touch approved && echo ran$((1+1))\n');
      await page.expectText('.chat-prompt').toContain('touch approved');
      expect(server.sh('ls /workspace')).not.toContain('approved');
      await page.screenshot(`${browser.name}-approval`);
      await page.click('Allow');
      await page.expectText('.chat-row.assistant .chat-markdown').toContain('tool result: ran2');
      expect(server.sh('ls /workspace')).toContain('approved');
    });
  });
}

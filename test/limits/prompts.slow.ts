// Notices of long commands, two terminals among accidents, the image's marks in odd shells, and the symbols as drawn.
import { expect, onTestFinished, test } from 'vitest';
import { expectScreen, launchBrowser, PHONE, screenshot, typeLine, withBrowserAndDocker } from '../support/browser.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { copyOutput, expectSide, openBash, run, serverWithBash } from '../web/prompt-support.ts';
import { button, chooseFromMenu, expectText, holdRequests } from '../web/support.ts';

withBrowserAndDocker('prompts', () => {
  const server = serverWithBash();
  const notices = (page) => expectText(page.locator('.notice'));

  test('a long command that ends in a hidden tab is announced, also over a restart of the server', async () => {
    const page = await openBash(server);
    await typeLine(page, 'mkfifo /tmp/go; echo wait$((1))ing; read </tmp/go; (exit 3)');
    await expectScreen(page).toContain('wait1ing');
    await page.keyboard.press('Control+Shift+Enter');
    await expectScreen(page).toMatch(/^[^\n]*\$\s*$/);
    await run(page, 'sleep 10');
    await notices(page).toBe('');
    await server.stop();
    await server.start();
    await typeLine(page, 'echo >/tmp/go');
    await notices(page).toContain('A command failed with code 3');
    await expectText(page.getByRole('tab').first()).toContain('has finished a command');
    await expect.poll(() => page.title()).toMatch(/^● /);
    await screenshot(page, 'command-notice');
    await button(page, 'Show').click();
    await expectScreen(page).toContain('wait1ing');
    await expect.poll(() => page.title()).not.toMatch(/^● /);
    await notices(page).toBe('');
  });

  test("a hidden page makes it the system's notification, which goes once the page is seen", async () => {
    const page = await openBash(server, { permissions: ['notifications'] });
    // A headless browser neither hides a page nor shows notifications.
    const setHidden = (value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange', { bubbles: true }));
    };
    await page.evaluate(() => {
      window.shown = [];
      window.Notification = class extends Notification {
        static permission = 'granted';
        constructor(title, options) {
          super(title, options);
          shown.push(title);
        }
        close() {
          shown.pop();
        }
      };
    });
    await typeLine(page, 'sleep 11');
    await page.evaluate(setHidden, true);
    await expect.poll(() => page.evaluate('shown')).toEqual([expect.stringContaining('A command finished')]);
    await page.evaluate(setHidden, false);
    await expect.poll(() => page.evaluate('shown')).toEqual([]);
  });

  test('two terminals follow a third tab, a narrow window, the divider and a closed side', async () => {
    const page = await openBash(server);
    const panes = () => expect.poll(() => page.locator('.terminal-pane:visible').count());
    await run(page, 'echo one');
    await chooseFromMenu(page, 'Side by side');
    await expectSide(page, 'right').toContain('$');
    await typeLine(page, 'echo two');
    await page.keyboard.press('Control+Shift+Enter');
    await expectSide(page, 'right').toMatch(/^[^$]*\$\s*$/);
    await expectSide(page, 'left').toContain('one');
    await page.getByRole('tab').nth(1).click();
    await expectSide(page, 'right').toContain('two');
    await screenshot(page, 'side-by-side');

    await page.setViewportSize(PHONE.viewport);
    await panes().toBe(1);
    await page.setViewportSize({ width: 1000, height: 700 });
    await panes().toBe(2);
    await page.getByRole('separator', { name: 'Width of the right terminal' }).hover();
    await page.mouse.down();
    await page.mouse.move(700, 300);
    await page.mouse.up();
    await expect
      .poll(async () => (await page.locator('.terminal-pane.right').boundingBox()).width)
      .toBeCloseTo(300, -1);

    await page.locator('.left .xterm-screen').click();
    await page.keyboard.press('Control+Shift+X');
    await panes().toBe(1);
    await expectScreen(page).toContain('two');
  });

  test('a phone copies output from the menu', async () => {
    const page = await openBash(server, PHONE);
    await page.locator('.xterm-screen').tap();
    await run(page, 'echo small');
    await button(page, 'Menu').click();
    await screenshot(page, 'prompts-phone');
    await page.getByRole('menuitem', { name: 'Copy output' }).click();
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe('small');
  });

  test("the marks outlast the user's own prompt and Ctrl+L, and change neither $? nor a trace", async () => {
    const page = await openBash(server);
    await run(page, `PROMPT_COMMAND='last=$?'; PS1='[$?] $ '; set -u`);
    await run(page, 'echo mine; (exit 7)');
    await expectScreen(page).toMatch(/\[7\] \$\s*$/);
    expect(await copyOutput(page)).toBe('mine');
    await page.keyboard.press('Control+L');
    await run(page, 'set -x; echo $last');
    expect(await copyOutput(page)).toBe('+ echo 7\n7\n++ last=0');
  });

  test('a shell on a dumb terminal sends no marks', async () => {
    const client = new V1Client(server);
    let output = '';
    client.socket.on('message', (data) => (output += data));
    client.type(`TERM=dumb PS1= bash -i <<<'echo in$((1))'; echo out$((1))\r`);
    await expect.poll(() => output).toMatch(/out1.*133;D;0/s);
    expect(/in1.*out1/s.exec(output)[0]).not.toContain('133;');
  });

  test.each(['DOM', 'WebGL'])('symbols of each font are drawn with %s once it arrives', async (renderer) => {
    const browser = await launchBrowser(renderer === 'DOM' ? '--disable-3d-apis' : '--enable-unsafe-swiftshader');
    onTestFinished(() => browser.close());
    const viewport = { width: 700, height: 200 };
    const page = await browser.newPage({ viewport, colorScheme: 'dark' });
    const client = new V1Client(server);
    const icons = '\\uF306 \\uF31B \\uE718 \\uF07B \\uF418 \\U000F0868';
    const prompt = `\\e[30;44m ${icons}  \\e[34;42m\\uE0B0\\e[30m \\uE0A0 main \\e[0;32m\\uE0C0\\e[m`;
    client.type(`clear; printf '\\e[?25l${prompt}'; read\r`);
    await client.sees('\uE0C0');
    const release = await holdRequests(page, '**/*.woff2');
    await page.goto(server.link, { waitUntil: 'commit' });
    const statuses = () => expect.poll(() => page.evaluate(() => [...document.fonts].map(({ status }) => status)));
    await statuses().toEqual(['loading', 'loading', 'loading']);
    expect((await page.locator('.xterm canvas').count()) > 0).toBe(renderer === 'WebGL');

    // Playwright's own screenshots wait for fonts.
    const devtools = await page.context().newCDPSession(page);
    const clip = { ...(await page.locator('.xterm-screen').boundingBox()), width: 300, height: 20, scale: 1 };
    const drawn = async (y = clip.y) => (await devtools.send('Page.captureScreenshot', { clip: { ...clip, y } })).data;
    const blank = await drawn(clip.y + 40);
    await expect.poll(drawn).not.toBe(blank);
    const boxes = await drawn();
    release();
    await statuses().toEqual(['loaded', 'loaded', 'loaded']);
    await expect.poll(drawn).toSatisfy((picture) => picture !== boxes && picture !== blank);
    await screenshot(page, `symbols-${renderer}`);
  });

  test("the fonts' licences are served", async () => {
    const response = await fetch(new URL('/font-licenses.txt', server.link));
    expect(await response.text()).toContain('SIL OPEN FONT LICENSE');
  });
});

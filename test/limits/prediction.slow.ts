// Predictive echo with real programs, through a link with a round trip of 300 ms.
import { expect, test } from 'vitest';
import {
  expectScreen,
  LAPTOP,
  PHONE,
  screenOf,
  screenshot,
  typeLine,
  withBrowserAndDocker,
} from '../support/browser.ts';
import { docker } from '../support/needs.ts';
import {
  chooseEcho,
  distantServer,
  openWatchedShell,
  overlayOf,
  takeGuesses,
  typeUntilPredicted,
} from '../web/prediction-support.ts';
import { expectStatus } from '../web/support.ts';

const TYPIST = { delay: 60 };
const PASSWORD = 'hunter2';
const expectNoOverlay = (page) => expect.poll(() => overlayOf(page).count()).toBe(0);
const guessesIn = (page) => page.locator('.sandterm-prediction u').allTextContents();

withBrowserAndDocker('predictive echo', () => {
  const { relay, server } = distantServer(300, { sudo: true });
  const asRoot = (command: string) => docker('exec', '-u0', server.containerOf(), 'sh', '-c', command);

  /** Leaves `command` one Enter away, on a line where keys are being predicted. */
  async function aboutToRun(command: string) {
    const page = await openWatchedShell(server.link);
    await page.keyboard.insertText(`clear; ${command} #`);
    await expectScreen(page).toMatch(/#$/m);
    await typeUntilPredicted(page);
    return page;
  }

  const sshd = '/usr/sbin/sshd -i -f /dev/null -h /tmp/key -o UsePAM=no';
  const PROMPTS = {
    'read -s': 'read -sp password: x',
    sudo: 'sudo -k true',
    ssh: `ssh-keygen -qN "" -f /tmp/key <<<y; ssh -o StrictHostKeyChecking=no -o ProxyCommand="${sshd}" self`,
    'a prompt that prints stars': 'printf password:; while read -sn1 x; do printf "*"; done',
  };
  test.each(Object.entries(PROMPTS))('%s shows no character of a password', async (_, command) => {
    const page = await aboutToRun(command);
    asRoot('echo "ALL ALL=(ALL) PASSWD: ALL" >/etc/sudoers.d/zz-ask');
    await page.keyboard.press('Enter');
    await expectScreen(page).toMatch(/password( for \w+)?:$/m);
    await page.keyboard.type(PASSWORD.repeat(2), TYPIST);
    await page.keyboard.press('Control+C');
    await expectScreen(page).toMatch(/ready\$$/m);
    expect(await takeGuesses(page)).toBe('');
  });

  test('a password that is typed before its prompt arrives is not predicted', async () => {
    const page = await aboutToRun('read -sp password: x; echo " got $x"');
    await page.keyboard.type(`\n${PASSWORD}\n`, TYPIST);
    await expectScreen(page).toContain('got hunter2');
    expect(await takeGuesses(page)).toBe('');
  });

  test("vim's insert mode is predicted, and its normal mode is not", async () => {
    const page = await aboutToRun('yes "hello llama well jk" | head -20 >/tmp/text; vim -n /tmp/text');
    await page.keyboard.press('Enter');
    await expectScreen(page).toContain('20L');
    await page.keyboard.type('llllllwwjjkhhbe3jxddu0yyp', TYPIST);
    await page.keyboard.press('o');
    await expectScreen(page).toContain('-- INSERT --');
    expect(await takeGuesses(page)).toBe('');
    await typeUntilPredicted(page);
    await page.keyboard.press('Escape');
    await page.keyboard.type('kkllwdwjjggdG', TYPIST);
    await expectScreen(page).toContain('No lines in buffer');
    expect(await takeGuesses(page)).toBe('');
  });

  test('less shows no stray letters, after a count or a search either', async () => {
    const page = await aboutToRun('seq 500 | less');
    await page.keyboard.press('Enter');
    await expectScreen(page).toMatch(/^:$/m);
    await page.keyboard.type('jjkfb10', TYPIST);
    await expectScreen(page).toMatch(/^:10$/m);
    await page.keyboard.type('jjdu/44\nnnG', TYPIST);
    await expectScreen(page).toContain('(END)');
    expect(await takeGuesses(page)).toBe('');
  });

  test('a wrong prediction is gone in a round trip, though the program prints nothing', async () => {
    const page = await aboutToRun('read -p "name: "');
    await page.keyboard.press('Enter');
    await expectScreen(page).toMatch(/^name:$/m);
    await typeUntilPredicted(page);
    await typeUntilPredicted(page);
    asRoot('for tty in /dev/pts/[0-9]*; do stty -echo -F $tty; done');
    const lifetime = page.evaluate(
      () =>
        new Promise((resolve) => {
          const overlay = document.querySelector('.sandterm-prediction');
          let shownAt: number;
          new MutationObserver(() => {
            if (overlay.textContent.includes('q')) shownAt ??= performance.now();
            else if (shownAt) resolve(performance.now() - shownAt);
          }).observe(overlay, { childList: true });
        }),
    );
    await page.evaluate(() => {});
    await page.keyboard.press('q');
    // The round trip, the 50 ms that a program gets, and room for a busy machine.
    expect(await lifetime).toBeLessThan(300 + 50 + 200);
    await takeGuesses(page);
    await page.keyboard.type('rest', TYPIST);
    expect(await takeGuesses(page)).toBe('');
  });

  test.each([
    ['laptop', LAPTOP],
    ['phone', PHONE],
  ])('on a %s, keys stay out of the emulator, and a lost link takes them away', async (name, device) => {
    const page = await openWatchedShell(server.link, device);
    await page.locator('.xterm-helper-textarea').focus();
    await typeUntilPredicted(page);
    const before = await screenOf(page);
    const release = relay.hold();
    await page.keyboard.type(' git stt');
    for (const key of ['ArrowLeft', 'a', 'ArrowRight', 'x', 'Backspace']) await page.keyboard.press(key);
    expect((await guessesIn(page)).join('')).toBe(' git stat');
    await screenshot(page, `prediction-${name}`);
    expect(await screenOf(page)).toBe(before);

    relay.cut();
    await expectNoOverlay(page);
    await takeGuesses(page);
    await page.keyboard.type('us ');
    expect(await takeGuesses(page)).toBe('');
    release();
    await expectScreen(page).toBe(before.replace(/\w$/m, '$& git status'));
    await typeUntilPredicted(page);
    await expectNoOverlay(page);
  });

  test('prediction goes on after a restart of the server', async () => {
    const page = await aboutToRun('true');
    await server.stop();
    await expectStatus(page).toContain('Reconnecting');
    await server.start();
    await expectStatus(page).toContain('Connected');
    await typeUntilPredicted(page);
    await expectNoOverlay(page);
  });
});

withBrowserAndDocker('predictive echo on a fast link', () => {
  const { server } = distantServer(0);

  test('is off until it is chosen, and the choice outlasts a reload', async () => {
    const page = await openWatchedShell(server.link);
    await typeLine(page, 'echo $((6*7))');
    await expectScreen(page).toMatch(/^42$/m);
    expect(await page.locator('.sandterm-prediction').count()).toBe(0);
    await chooseEcho(page, 'On');
    await typeUntilPredicted(page);
    await page.reload();
    await page.locator('.sandterm-prediction').waitFor({ state: 'attached' });
    await page.getByRole('button', { name: 'Menu', exact: true }).click();
    await screenshot(page, 'prediction-menu');
  });
});

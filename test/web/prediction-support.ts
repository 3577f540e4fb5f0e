// The page behind a slow link, with a record of all that predictive echo draws.
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { expectScreen, LAPTOP, screenOf } from '../support/browser.ts';
import { DelayingRelay } from '../support/delaying-relay.ts';
import { TestServer } from '../support/server.ts';
import { endTerminals, openShell, SHELL } from './support.ts';

export function distantServer(roundTripMs: number, sandbox = {}) {
  const [relay, server] = [new DelayingRelay(roundTripMs), new TestServer()];
  beforeAll(async () => {
    const publicUrl = (await relay.listen()).url;
    server.configure({ publicUrl, profiles: { shell: SHELL }, sandbox: { driver: 'docker', ...sandbox } });
    relay.target = (await server.start()).port;
  });
  afterEach(() => endTerminals(server));
  afterAll(async () => {
    relay.close();
    await server.dispose();
  });
  return { relay, server };
}

export async function openWatchedShell(link: string, device = LAPTOP) {
  const page = await openShell(link, device);
  await page.evaluate(() => {
    window.guesses = [];
    new MutationObserver((changes) => {
      const added = changes.flatMap(({ addedNodes }) => [...addedNodes]);
      window.guesses.push(...added.filter(({ nodeName }) => nodeName === 'U').map(({ textContent }) => textContent));
    }).observe(document.querySelector('.xterm-screen'), { childList: true, subtree: true });
  });
  return page;
}

/** Each character that was drawn as a guess since the last call, however briefly. */
export const takeGuesses = (page): Promise<string> =>
  page.evaluate(() => [...new Set(window.guesses.splice(0))].join(''));

export const overlayOf = (page) => page.locator('.sandterm-prediction > *');

/** Types letters, each after the echo of the last, until one is predicted. They differ, so that each echo has one cause. */
export async function typeUntilPredicted(page) {
  let typed = 0;
  await takeGuesses(page);
  const typeOne = async () => {
    const letter = 'abcdefgijk'[typed++ % 10];
    const count = (screen: string) => screen.split(letter).length;
    const before = count(await screenOf(page));
    await page.keyboard.press(letter);
    await expectScreen(page).toSatisfy((screen) => count(screen) > before);
    return (await takeGuesses(page)) === letter;
  };
  await expect.poll(typeOne).toBe(true);
}

export async function chooseEcho(page, name: 'Auto' | 'On' | 'Off') {
  await page.getByRole('button', { name: 'Menu', exact: true }).click();
  await page.getByRole('group', { name: 'Predictive echo' }).getByRole('menuitemradio', { name }).click();
  await page.keyboard.press('Escape');
  await page.locator('.xterm-helper-textarea').focus();
}

// The default image's own bash, with its start-up files, in the page.
import { expectScreen, openPage } from '../support/browser.ts';
import { CLIPBOARD, expectText, sharedServer } from './support.ts';

export const serverWithBash = () => sharedServer({ profiles: { shell: { command: ['bash', '-l'] } } });

export async function openBash(server, device = {}) {
  const page = await openPage(server.link, { ...CLIPBOARD, ...device });
  await expectScreen(page).toMatch(/\$\s*$/);
  return page;
}

/** Types a line, and waits for the prompt after it. */
export async function run(page, line: string) {
  await page.keyboard.insertText(line);
  await expectScreen(page).not.toMatch(/\$\s*$/);
  await page.keyboard.press('Enter');
  await expectScreen(page).toMatch(/\$\s*$/);
}

export async function copyOutput(page): Promise<string> {
  await page.evaluate(() => navigator.clipboard.writeText(''));
  await page.keyboard.press('Control+Shift+G');
  return page.evaluate(() => navigator.clipboard.readText());
}

export const expectSide = (page, side: 'left' | 'right') => expectText(page.locator(`.${side} .xterm-rows`));

// The system's Chromium, driving the built page.
import { mkdirSync } from 'node:fs';
import axe from 'axe-core';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { executablePath } from './chromium.ts';
import { missingEngine, needing } from './needs.ts';

const missingBrowser = !executablePath && 'Chromium is not on the PATH.';

export const LAPTOP = { viewport: { width: 1440, height: 900 } };
export const PHONE = { viewport: { width: 390, height: 740 }, isMobile: true, hasTouch: true };

export const launchBrowser = (...args: string[]) => chromium.launch({ executablePath, args });

let launching: Promise<Browser> | undefined;

/** Use in place of `describe`. The suite's tests share one browser. */
const suiteNeeding = (missing: string | false) => (name: string, body: () => void) =>
  needing(missing)(name, () => {
    afterAll(async () => {
      await (await launching)?.close();
      launching = undefined;
    });
    body();
  });
export const withBrowser = suiteNeeding(missingBrowser);
export const withBrowserAndDocker = suiteNeeding(missingBrowser || missingEngine);

/** A page with cookies of its own, closed when the test ends. An uncaught error or a CSP violation fails the test. */
export async function openPage(url: string, options: BrowserContextOptions = LAPTOP): Promise<Page> {
  // WebGL without a GPU is slow, and xterm.js's other renderer puts the text where a test can read it.
  launching ??= launchBrowser('--disable-3d-apis');
  const context = await (await launching).newContext({ colorScheme: 'dark', ...options });
  context.setDefaultTimeout(45_000);
  const faults: string[] = [];
  context.on('weberror', (error) => faults.push(String(error.error().stack)));
  context.on('console', (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

/** The visible terminal's rows, as drawn. */
export const screenOf = (page: Page): Promise<string> =>
  page
    .locator('.xterm-rows:visible > div')
    .allTextContents()
    .then((rows) => rows.map((row) => row.replaceAll('\u00a0', ' ').trimEnd()).join('\n'));

export const expectScreen = (page: Page) => expect.poll(() => screenOf(page));

/** Types a line into whatever has the focus. */
export async function typeLine(page: Page, line: string) {
  await page.keyboard.insertText(line);
  await page.keyboard.press('Enter');
}

/** axe's serious and critical findings; a good page gives []. */
export async function accessibilityFaults(page: Page) {
  await page.evaluate(axe.source);
  // A program picks the colours of its own output.
  const { violations } = await page.evaluate(() => window.axe.run({ exclude: ['.xterm-rows'] }));
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}

/** Saves test-results/NAME.png, to look at. */
export async function screenshot(page: Page, name: string) {
  mkdirSync('test-results', { recursive: true });
  await page.screenshot({ path: `test-results/${name}.png` });
}

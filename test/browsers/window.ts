// What a person sees and does in a browser's window, over WebDriver.
import { mkdirSync, writeFileSync } from 'node:fs';
import { By, type WebDriver } from 'selenium-webdriver';
import { expect, vi } from 'vitest';

/** Each look is a round trip through the driver, which takes the cores that the browser needs. */
const POLLING = { interval: 100, timeout: 60_000 };

export function windowOf(driver: WebDriver) {
  const expectInPage = (read, selector: string) => expect.poll(() => driver.executeScript(read, selector), POLLING);
  const expectText = (selector: string) =>
    expectInPage((selector) => {
      const lines = [...document.querySelectorAll(selector)].map(({ textContent }) => textContent.trimEnd());
      return lines.join('\n').replaceAll('\u00a0', ' ').trim();
    }, selector);
  const find = (locator) => vi.waitFor(() => driver.findElement(locator), POLLING);

  return {
    expectText,
    expectScreen: () => expectText('.xterm-rows > div'),
    expectFocus: (selector: string) =>
      expectInPage((selector) => document.hasFocus() && document.activeElement.matches(selector), selector).toBe(true),
    find: (selector: string) => find(By.css(selector)),
    async click(name: string) {
      await (await find(By.xpath(`//button[@aria-label="${name}" or normalize-space()="${name}"]`))).click();
    },
    /** Saves test-results/NAME.png, to look at. */
    async screenshot(name: string) {
      mkdirSync('test-results', { recursive: true });
      writeFileSync(`test-results/${name}.png`, await driver.takeScreenshot(), 'base64');
    },
  };
}

// The default image's shell in the page: its prompts and output, two of it side by side, and the text that it draws.
import { expect, test } from 'vitest';
import { accessibilityFaults, expectScreen, typeLine, withBrowserAndDocker } from '../support/browser.ts';
import { copyOutput, expectSide, openBash, run, serverWithBash } from './prompt-support.ts';

withBrowserAndDocker("the default image's shell", () => {
  const server = serverWithBash();

  test('marks its prompts, to jump to and to copy output from, also after a reload', async () => {
    const page = await openBash(server);
    await run(page, `echo first; printf '%0400d' 7`);
    await run(page, 'seq 100');
    expect(await copyOutput(page)).toBe(Array.from({ length: 100 }, (_, at) => at + 1).join('\n'));

    await page.reload();
    await expectScreen(page).toMatch(/^100$/m);
    await expect.poll(() => copyOutput(page)).toMatch(/^1\n/);
    await page.keyboard.press('Control+Shift+ArrowUp');
    await expectScreen(page).toMatch(/^.*\$ seq 100\n1\n/);
    await page.keyboard.press('Control+Shift+ArrowUp');
    await expectScreen(page).toMatch(/^.*\$ echo first/);
    expect(await copyOutput(page)).toBe(`first\n${'7'.padStart(400, '0')}`);
    for (const _ of [1, 2]) await page.keyboard.press('Control+Shift+ArrowDown');
    await expectScreen(page).toMatch(/^100$/m);
  });

  test('is shown twice side by side, each with its own size and keys, also after a reload', async () => {
    const page = await openBash(server);
    await page.keyboard.press('Control+Shift+Backslash');
    await expectSide(page, 'right').toContain('$');
    await typeLine(page, 'echo right $(($(tput cols) < 90))');
    await expectSide(page, 'right').toContain('right 1');
    expect(await accessibilityFaults(page)).toEqual([]);

    await page.reload();
    await expectSide(page, 'right').toContain('right 1');
    await page.keyboard.press('Control+Shift+Comma');
    await page.locator('.left .xterm-helper-textarea:focus').waitFor({ state: 'attached' });
    await typeLine(page, 'echo left $(($(tput cols) < 90))');
    await expectSide(page, 'left').toContain('left 1');
    await page.keyboard.press('Control+Shift+Backslash');
    await expectScreen(page).toSatisfy((screen) => screen.includes('left 1') && !screen.includes('right'));
  });

  test('agrees with the page on new characters, and its symbols fetch only the font that has them', async () => {
    const page = await openBash(server);
    const fonts = () =>
      page.evaluate(() =>
        performance.getEntriesByType('resource').flatMap(({ name }) => /(\w+)-[\w-]{8}\.woff2/.exec(name)?.[1] ?? []),
      );
    await run(page, `printf '\\U0001F972ab\\e[4G!\\n'`);
    await expectScreen(page).toContain('🥲a!');
    expect(await fonts()).toEqual([]);
    await run(page, `printf '\\uE0A0 main\\uE0B0\\n'`);
    await expect.poll(fonts).toEqual(['powerline']);
    await page.waitForFunction(() => [...document.fonts].some(({ status }) => status === 'loaded'));
  });
});

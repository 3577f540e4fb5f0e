// The limits of the page, in Chromium; and its patience with a silent link, on a fake clock.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocketServer } from 'ws';
import { InputLog } from '../../web/client/input-log.ts';
import { Link } from '../../web/client/link.ts';
import { expectScreen, launchBrowser, typeLine, withBrowserAndDocker } from '../support/browser.ts';
import { ClaudeServer } from '../support/claude.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { box, finishing, openChat, say, seedChat, showChat, tool } from '../web/chat-support.ts';
import { button, endTerminals, expectText, openShell, SHELL } from '../web/support.ts';
import { fakeTimers, MIB, shared, times } from './support.ts';

test('unconfirmed input: 16 MiB', () => {
  const log = new InputLog();
  expect([16 * MIB, 1].map((bytes) => log.add(new Uint8Array(bytes)))).toEqual([true, false]);
});

test('silence after a ping: 4.5 s, doubling up to 36 s', async () => {
  const silent = new WebSocketServer({ port: 0, host: '127.0.0.1' });
  await once(silent, 'listening');
  fakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'] });
  const [events, onLost] = [new EventTarget(), vi.fn()];
  const address = async () => `ws://127.0.0.1:${silent.address().port}`;
  const link = new Link({ address, onOpen: () => events.dispatchEvent(new Event('open')), onLost });
  onTestFinished(() => void [link.close(), silent.close()]);
  link.open();
  for (const [losses, seconds] of [4.5, 9, 18, 36, 36].entries()) {
    await once(events, 'open');
    vi.advanceTimersByTime(seconds * 1000 - 1);
    expect(onLost).toHaveBeenCalledTimes(losses);
    vi.advanceTimersByTime(1);
    expect(onLost).toHaveBeenCalledTimes(losses + 1);
    vi.advanceTimersByTime(5000);
  }
});

withBrowserAndDocker('the page', () => {
  const server = shared(new ClaudeServer({ profiles: { shell: SHELL }, sandbox: { driver: 'local' } }));

  test('search matches: 1,000', async () => {
    const page = await openShell(server.link);
    await typeLine(page, 'clear; yes ab | head -999; echo a; echo a; echo $((6*7))');
    await expectScreen(page).toMatch(/^42$/m);
    await page.keyboard.press('Control+Shift+F');
    await page.getByLabel('Find in the terminal').fill('ab');
    await expectText(page.locator('search output')).toMatch(/ of 999$/);
    await page.getByLabel('Find in the terminal').fill('a');
    await expectText(page.locator('search output')).toBe('1000+');
  });

  test('Markdown: 50,000 characters; highlighted code: 20,000; a draft: 100,000', async () => {
    const code = (chars) => `\`\`\`js\n${'const a = 1; //'.padEnd(chars - 1, ' x')}\n\`\`\``;
    const cases = [
      ['Marked', '**bold**'.padEnd(50_000, ' x'), 'strong', 1],
      ['Unmarked', '**bold**'.padEnd(50_001, ' x'), 'strong', 0],
      ['Coloured', code(20_000), '.hljs-keyword', 1],
      ['Uncoloured', code(20_001), '.hljs-keyword', 0],
    ];
    for (const [title, text] of cases) await seedChat(server, title, [{ role: 'assistant', text: `${text}` }]);
    const page = await openChat(server.link);
    for (const [title, text, selector, count] of cases) {
      await showChat(page, title);
      const row = page.locator('.chat-row.assistant');
      await expectText(row).toContain(text.includes('bold') ? 'bold' : 'const a');
      await expect.poll(() => row.locator(selector).count()).toBe(count);
    }
    for (const [typed, kept] of [
      [100_000, 100_000],
      [100_001, 0],
    ]) {
      await box(page).fill(''.padEnd(typed, 'word '));
      await page.reload();
      await expectText(page.locator('.chat-row.assistant')).toContain('const a');
      expect((await box(page).inputValue()).length).toBe(kept);
    }
  });

  test('an attached image: 5 MiB', async () => {
    const page = await openChat(server.link);
    const url = await page.evaluate(() => Object.assign(document.createElement('canvas'), { width: 3000 }).toDataURL());
    const png = Buffer.from(url.split(',')[1], 'base64');
    const attached = page.locator('img[src^="data:image"]');
    for (const [index, bytes] of [5 * MIB, 5 * MIB + 1].entries()) {
      const file = { name: 'wide.png', mimeType: 'image/png', buffer: Buffer.concat([png], bytes) };
      await page.locator('input[type=file][accept*=image]').setInputFiles(file);
      await attached.nth(index).waitFor();
    }
    const shapes = () =>
      attached.evaluateAll((all) => all.map(({ src, naturalWidth }) => `${src.split(';')[0]} ${naturalWidth}`));
    await expect.poll(shapes).toEqual(['data:image/png 3000', 'data:image/jpeg 2576']);
  });

  test('a file compared before a Write: 1 MiB', async () => {
    await seedChat(server, 'Writing', []);
    const page = await openChat(server.link);
    await showChat(page, 'Writing');
    for (const [bytes, shown] of [
      [MIB, 'old'],
      [MIB + 1, 'The whole file, in place of any'],
    ]) {
      const file_path = join(server.home, `${bytes}.txt`);
      writeFileSync(file_path, 'old'.padEnd(bytes, `\n${'-'.repeat(999)}`));
      await finishing(page, () => say(page, tool('Read', { file_path, limit: 1 })));
      const fetched = page.waitForResponse('**/api/files/content?*');
      await say(page, tool('Write', { file_path, content: 'new' }));
      await fetched;
      await expectText(page.locator('.chat-prompt')).toContain(shown);
      expect((await page.locator('.chat-prompt del').count()) > 0).toBe(bytes === MIB);
      await finishing(page, () => button(page, 'Stop').click());
    }
  });

  test('a diff that is quick, and one that takes far over 200 ms', async () => {
    const edit = (lines) => {
      const numbers = times(lines, String);
      const [old_string, new_string] = [numbers, numbers.toReversed()].map((side) => `same\n${side.join('\n')}`);
      return {
        role: 'tool_use',
        text: 'f',
        toolName: 'Edit',
        toolUseId: `${lines}`,
        input: { file_path: 'f', old_string, new_string },
      };
    };
    await seedChat(server, 'Edits', [edit(5), edit(20_000)]);
    const page = await openChat(server.link);
    await showChat(page, 'Edits');
    for (const index of [1, 0]) await page.locator('summary').nth(index).click();
    const firstLines = () =>
      page.locator('.chat-diff > :first-child').evaluateAll((all) => all.map(({ tagName }) => tagName));
    await expect.poll(firstLines).toEqual(['SPAN', 'DEL']);
  });

  test('time to work out a diff: 200 ms, on a moved clock', async () => {
    const input = { file_path: 'f', old_string: 'same\na\nb\nc', new_string: 'same\nc\nb\na' };
    const edits = times(2, (id) => ({ role: 'tool_use', text: 'f', toolName: 'Edit', toolUseId: `${id}`, input }));
    await seedChat(server, 'Timed', edits);
    const page = await openChat(server.link);
    await showChat(page, 'Timed');
    for (const [index, ms] of [200, 201].entries()) {
      // Each run of code finds that this long has passed since it first looked.
      await page.evaluate((ms) => {
        const began = Date.now();
        let hasLooked = false;
        Date.now = () => {
          if (hasLooked) return began + ms;
          hasLooked = true;
          queueMicrotask(() => {
            hasLooked = false;
          });
          return began;
        };
      }, ms);
      await page.locator('summary').nth(index).click();
      const first = page.locator('.chat-diff > :first-child').nth(index);
      expect(await first.evaluate(({ tagName }) => tagName)).toBe(ms === 200 ? 'SPAN' : 'DEL');
    }
  });

  test('terminals drawn with WebGL: 6', async () => {
    await endTerminals(server);
    await Promise.all(times(7, () => new V1Client(server).id()));
    const browser = await launchBrowser('--enable-unsafe-swiftshader');
    onTestFinished(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 1400, height: 300 } });
    await page.goto(server.link);
    const canvases = page.locator('.xterm-screen canvas:not([class])');
    for (const [shown, index] of [0, 1, 2, 3, 4, 5, 6, 0].entries()) {
      await page.getByRole('tab').nth(index).click();
      await canvases.filter({ visible: true }).waitFor();
      if (shown >= 5) await expect.poll(() => canvases.count()).toBe(6);
    }
  });
});

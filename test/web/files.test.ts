import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesOf } from '../files/support.ts';
import {
  accessibilityFaults,
  expectScreen,
  LAPTOP,
  openPage,
  PHONE,
  screenshot,
  withBrowserAndDocker,
} from '../support/browser.ts';
import { openShell, PROMPT, sharedServer } from './support.ts';

const MARKUP = '<img src=x onerror=alert(1)> 報告.txt';
const textFile = (name, text) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(text) });
const button = (page, name) => page.getByRole('button', { name, exact: true });
const expectFocus = (page) => expect.poll(() => page.evaluate(() => document.activeElement.title));

async function downloadBy(page, act) {
  const [download] = await Promise.all([page.waitForEvent('download'), act()]);
  return { name: download.suggestedFilename(), file: await download.path() };
}

withBrowserAndDocker('the files panel', () => {
  const server = sharedServer({ files: { maxUpload: '30m' } });
  const sh = (...args) => filesOf(server, 'docker').sh(...args);

  async function openPanel(device, script, ...args) {
    const page = await openShell(server.link, device);
    sh(`rm -rf ./*; ${script}`, ...args);
    await button(page, 'Files').click();
    await page.locator('.files-entry').first().waitFor();
    return page;
  }

  test('browses, copies a path and downloads by keyboard alone', async () => {
    const device = { ...LAPTOP, permissions: ['clipboard-read'] };
    const page = await openPanel(device, 'mkdir docs src; printf hello >"src/$1"; seq 9999 >README.md', MARKUP);
    await expectFocus(page).toContain('docs');
    await page.keyboard.press('ArrowDown');
    await screenshot(page, 'files-laptop');
    await page.keyboard.press('Enter');
    await expectFocus(page).toContain(MARKUP);
    const saved = await downloadBy(page, () => page.keyboard.press('Enter'));
    expect([saved.name.slice(-6), readFileSync(saved.file, 'utf8')]).toEqual(['報告.txt', 'hello']);
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(`/workspace/src/${MARKUP}`);

    await page.keyboard.press('Backspace');
    await expectFocus(page).toContain('src');
    for (const key of ['Tab', 'Tab']) await page.keyboard.press(key);
    const archive = await downloadBy(page, () => page.keyboard.press('Enter'));
    expect(archive.name).toBe('src.tar.gz');
    expect(execFileSync('tar', ['-xzOf', archive.file], { encoding: 'utf8' })).toBe('hello');
    expect(await accessibilityFaults(page)).toEqual([]);

    sh('rm README.md');
    await page.keyboard.press('End');
    await page.keyboard.press('Enter');
    await page.getByRole('alert').getByText('/workspace/README.md does not exist').waitFor();
    await page.keyboard.press('Escape');
    await page.locator('.files').waitFor({ state: 'detached' });
    await page.keyboard.type('back');
    await expectScreen(page).toContain('ready$ back');
  });

  test('asks before it overwrites, shows progress, and cancels, on a phone', async () => {
    const page = await openPanel({ ...PHONE, colorScheme: 'light' }, 'mkdir src; printf old >a.txt');
    const pick = (...files) => page.locator('.files input[type=file]').setInputFiles(files);
    await pick(textFile('a.txt', 'skipped'), textFile('b.txt', 'b'));
    await button(page, 'Skip').click();
    await button(page, 'Download b.txt').waitFor();
    await pick(textFile('a.txt', 'both'));
    await button(page, 'Keep both').waitFor();
    await screenshot(page, 'files-conflict-phone');
    await page.keyboard.press('Enter');
    await button(page, 'Download a-2.txt').waitFor();
    expect(sh('cat a.txt a-2.txt')).toBe('oldboth');
    await pick(textFile('a.txt', 'new'));
    await button(page, 'Replace').click();
    await expect.poll(() => sh('cat a.txt')).toBe('new');

    const devtools = await page.context().newCDPSession(page);
    const slow = { offline: false, latency: 0, downloadThroughput: -1, uploadThroughput: 300_000 };
    await devtools.send('Network.emulateNetworkConditions', slow);
    const [huge, big] = [join(server.root, 'huge.iso'), join(server.root, 'big.bin')];
    execFileSync('truncate', ['-s', '31M', huge]);
    execFileSync('truncate', ['-s', '30M', big]);
    await pick(huge, big);
    await page.getByRole('alert').getByText('at most 30 MiB').waitFor();
    await expect.poll(() => page.getByRole('progressbar').evaluate(({ value }) => value)).toBeGreaterThan(0);
    await expect.poll(() => sh('ls -A')).toContain('.sandterm-upload-');
    await screenshot(page, 'files-phone');
    expect(await accessibilityFaults(page)).toEqual([]);
    await button(page, 'Cancel big.bin').click();
    await expect.poll(() => sh('ls -A')).toBe('a-2.txt\na.txt\nb.txt\nsrc\n');
  });

  test('the client library moves a file with a token and no cookie', async () => {
    const page = await openPage(`${server.url}/healthz`);
    await page.route('**/dist/**', (route) => route.fulfill({ path: `.${new URL(route.request().url()).pathname}` }));
    const script = `(async () => {
      const { Api } = await import('/dist/web/client/api.js');
      const { Files } = await import('/dist/web/client/files.js');
      const files = new Files(new Api({ url: location.origin, token: '${server.key}' }));
      await files.download(await files.upload('embedded.txt', new Blob(['by token'])));
    })()`;
    const { name, file } = await downloadBy(page, () => page.evaluate(script));
    expect([name, readFileSync(file, 'utf8')]).toEqual(['embedded.txt', 'by token']);
  });

  test('takes a drop into the folder on show, filters a long list, and leaves the focus alone on reload', async () => {
    const page = await openPanel(LAPTOP, 'mkdir many; cd many; seq 1000 | xargs touch');
    await page.locator('.files-entry').click();
    await button(page, 'Show more of 1,000').waitFor();
    const dataTransfer = await page.evaluateHandle(() => {
      const transfer = new DataTransfer();
      transfer.items.add(new File(['dropped'], 'note.txt'));
      return transfer;
    });
    await page.locator('.files').dispatchEvent('drop', { dataTransfer });
    await page.getByLabel('Filter by name').fill('NOTE');
    await expect.poll(() => page.locator('.files-entry').allTextContents()).toEqual(['note.txt7 B']);
    expect(sh('cat many/note.txt')).toBe('dropped');

    // Playwright's own scripts count as gestures, so none may run until the panel is back.
    await Promise.all([page.waitForResponse(/api\/files\?/), page.reload()]);
    await expectScreen(page).toMatch(PROMPT);
    await page.locator('.files-entry').waitFor();
    await page.keyboard.type('here');
    await expectScreen(page).toContain('ready$ here');
  });
});

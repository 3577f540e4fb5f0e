import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  accessibilityFaults,
  expectScreen,
  LAPTOP,
  openPage,
  PHONE,
  screenshot,
  typeLine,
  withBrowserAndDocker,
} from '../support/browser.ts';
import { filesPanelOf } from './files-support.ts';
import { button, chooseFromMenu, expectClipboard, holdRequests, PROMPT, sharedServer } from './support.ts';

const MARKUP = '<img src=x onerror=alert(1)> 報告.txt';
const textFile = (name, text) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(text) });
const expectFocus = (page) => expect.poll(() => page.evaluate(() => document.activeElement.title));

async function downloadBy(page, act) {
  const [download] = await Promise.all([page.waitForEvent('download'), act()]);
  return { name: download.suggestedFilename(), file: await download.path() };
}

withBrowserAndDocker('the files panel', () => {
  const server = sharedServer({ files: { maxUpload: '30m' } });
  const { sh, openPanel } = filesPanelOf(server);

  test('browses, copies a path and downloads by keyboard alone', async () => {
    const device = { ...LAPTOP, permissions: ['clipboard-read'] };
    const page = await openPanel(device, 'mkdir docs src; printf hello >"src/$1"; seq 9999 >README.md', MARKUP);
    await expectFocus(page).toContain('docs');
    await page.keyboard.press('ArrowDown');
    await screenshot(page, 'files-laptop');
    await page.keyboard.press('Enter');
    await expectFocus(page).toContain(MARKUP);
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await expectClipboard(page).toBe(`/workspace/src/${MARKUP}`);
    await page.keyboard.press('Tab');
    const saved = await downloadBy(page, () => page.keyboard.press('Enter'));
    expect([saved.name.slice(-6), readFileSync(saved.file, 'utf8')]).toEqual(['報告.txt', 'hello']);

    await page.keyboard.press('Backspace');
    await expectFocus(page).toContain('src');
    for (const key of ['Tab', 'Tab']) await page.keyboard.press(key);
    const archive = await downloadBy(page, () => page.keyboard.press('Enter'));
    expect(archive.name).toBe('src.tar.gz');
    expect(execFileSync('tar', ['-xzOf', archive.file], { encoding: 'utf8' })).toBe('hello');
    expect(await accessibilityFaults(page)).toEqual([]);

    sh('chmod 0 README.md');
    await page.keyboard.press('End');
    await page.keyboard.press('Enter');
    await page.getByRole('alert').getByText('/workspace/README.md cannot be read').waitFor();
    await page.keyboard.press('Escape');
    await expectFocus(page).toContain('README.md');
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

  test('a Cancel that comes after the last byte says that it was too late', async () => {
    const page = await openPanel(LAPTOP, 'printf old >a.txt');
    const devtools = await page.context().newCDPSession(page);
    // The answer is held, as on a slow link.
    await devtools.send('Fetch.enable', { patterns: [{ urlPattern: '*/files/content*', requestStage: 'Response' }] });
    const answered = once(devtools, 'Fetch.requestPaused');
    await page.locator('.files input[type=file]').setInputFiles(textFile('a.txt', 'new'));
    await button(page, 'Replace').click();
    const [{ requestId }] = await answered;
    await page.getByText('3 B of 3 B').waitFor();
    await button(page, 'Cancel a.txt').dblclick();
    await page.getByText('Too late to cancel: all of it was sent.').waitFor();
    await devtools.send('Fetch.continueRequest', { requestId });
    await page.getByRole('alert').getByText('Too late to cancel: /workspace/a.txt was replaced.').waitFor();
    await screenshot(page, 'files-too-late');
    expect(sh('cat a.txt')).toBe('new');
  });

  test("queued uploads end at sign-out, and never reach the next user's sandbox", async () => {
    const token = await server.addUser('next');
    const page = await openPanel(LAPTOP, ': >seed');
    const release = await holdRequests(page, '**/api/files/content?*', 'PUT');
    const begun = [];
    page.on('request', (request) => request.method() === 'PUT' && begun.push(request.url()));
    const pick = (...names) =>
      page.locator('.files input[type=file]').setInputFiles(names.map((name) => textFile(name, name)));
    await pick('one', 'two', 'three');
    await expect.poll(() => begun).toHaveLength(1);
    await chooseFromMenu(page, 'Sign out');
    await page.getByLabel('Key or token').fill(token);
    expect(await page.getByRole('region', { name: 'Uploads' }).count()).toBe(0);
    await page.keyboard.press('Enter');
    await expectScreen(page).toMatch(PROMPT);
    release();
    if (!(await page.locator('.files').count())) await button(page, 'Files').click();
    await pick('theirs');
    await button(page, 'theirs 6 B').waitFor();
    expect(await page.locator('.files .files-name').allTextContents()).toEqual(['theirs']);
    expect(begun).toHaveLength(2);
  });

  test('a file that a program makes appears by itself, and the keyboard keeps its place', async () => {
    const page = await openPanel(LAPTOP, 'touch m n o');
    await page.locator('.xterm').click();
    await typeLine(page, 'until [ -e /tmp/go ]; do sleep 0.1; done; touch a b');
    await button(page, 'n 0 B').focus();
    sh(': >/tmp/go');
    await button(page, 'b 0 B').waitFor();
    await page.keyboard.press('ArrowDown');
    await expectFocus(page).toMatch(/^o\n/);
  });

  test('a dropped folder keeps its structure, asks once, has a limit, and can be cancelled', async () => {
    const page = await openPanel(LAPTOP, 'mkdir app; printf old | tee app/a >app/own');
    const devtools = await page.context().newCDPSession(page);
    async function drop(selector, folder) {
      const { x, y, width, height } = await page.locator(selector).boundingBox();
      const data = { items: [], files: [join(server.root, folder)], dragOperationsMask: 1 };
      for (const type of ['dragEnter', 'dragOver', 'drop'])
        await devtools.send('Input.dispatchDragEvent', { type, x: x + width / 2, y: y + height / 2, data });
    }
    for (const path of ['app/src/deep', 'app/void/inner', 'crowd'])
      mkdirSync(join(server.root, path), { recursive: true });
    for (const path of ['a', '.env', 'src/deep/報 告']) writeFileSync(join(server.root, 'app', path), 'new');
    const tree = (folder) => sh('cd "$1"; find . -type f -o -empty | LC_ALL=C sort | tr "\\n" ,', folder);

    await drop('.files', 'app');
    await page.getByText('Replace merges folders').waitFor();
    await button(page, 'Replace').click();
    await expect.poll(() => tree('app')).toBe('./.env,./a,./own,./src/deep/報 告,./void/inner,');
    // `a` was there before, so the tree does not show that it has been replaced.
    await expect.poll(() => sh('cat app/a app/own')).toBe('newold');
    await drop('.xterm', 'app');
    await expectScreen(page).toContain("ready$ '/workspace/app-2'");
    expect(tree('app-2')).toBe('./.env,./a,./src/deep/報 告,./void/inner,');

    execFileSync('sh', ['-c', 'seq 5001 | xargs touch'], { cwd: join(server.root, 'crowd') });
    await drop('.files', 'crowd');
    await page.getByRole('alert').getByText('at most 5,000 files and folders').waitFor();
    await button(page, 'Dismiss crowd').click();

    await holdRequests(page, '**/api/files/content?*env*', 'PUT');
    const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Upload a folder').click()]);
    await chooser.setFiles(join(server.root, 'app'));
    await button(page, 'Keep both').click();
    await page.getByText('2 of 3 files').waitFor();
    await screenshot(page, 'files-folder');
    await button(page, 'Cancel app').click();
    await page.getByRole('alert').getByText('Cancelled. What had arrived stays in /workspace/app-3.').waitFor();
    expect([tree('app-3'), sh('ls')]).toEqual(['./a,./src/deep/報 告,', 'app\napp-2\napp-3\n']);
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

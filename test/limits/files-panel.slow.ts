// The editor and a dropped folder at their limits, in Chromium.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesOf } from '../files/support.ts';
import { screenshot, withBrowser } from '../support/browser.ts';
import { startServer } from '../support/server.ts';
import { button, expectText, openShell, SHELL } from '../web/support.ts';

withBrowser('the files panel', () => {
  async function openPanel(files, script) {
    const server = await startServer({ files, profiles: { shell: SHELL } });
    const { sh } = filesOf(server);
    sh(script);
    const page = await openShell(`${server.url}/#key=${server.key}`);
    await button(page, 'Files').click();
    return { server, sh, page, choose: (name) => page.locator('.files-entry', { hasText: name }).click() };
  }

  test('a file in the editor: 1 MiB, with a warning once the browser has no room for the draft', async () => {
    const { page, sh, choose } = await openPanel(
      {},
      'seq 999999 | head -c 1048576 >full.js; { cat full.js; echo; } >over',
    );
    await choose('over');
    await page.getByRole('alert').getByText('limit of 1 MiB').waitFor();
    await page.keyboard.press('Escape');
    await choose('full.js');
    await expectText(page.locator('.cm-line')).toMatch(/^1\n/);
    await page.evaluate(() => sessionStorage.setItem('filler', 'x'.repeat(4_500_000)));
    for (const key of ['x', 'Control+s']) await page.keyboard.press(key);
    await page.getByRole('alert').getByText('limit of 1 MiB').waitFor();
    await page.getByRole('alert').getByText('no room').waitFor();
    await screenshot(page, 'editor-limits');
    for (const key of ['Delete', 'Control+s']) await page.keyboard.press(key);
    await expect.poll(() => sh('head -n 2 full.js; wc -c <full.js')).toBe('x\n2\n1048576\n');
  });

  test('without uploads, the editor is read-only', async () => {
    const { page, choose } = await openPanel({ upload: false }, 'printf old >a.txt');
    await choose('a.txt');
    await page.getByText('Read-only').waitFor();
    await page.keyboard.type('x');
    expect([await page.locator('.cm-line').textContent(), await button(page, 'Save').count()]).toEqual(['old', 0]);
  });

  test('a folder of more entries than a browser lists at once arrives whole', async () => {
    const { server, page, sh } = await openPanel({}, ':');
    execFileSync('sh', ['-c', 'mkdir many; for n in $(seq 250); do echo $n >many/$n; done'], { cwd: server.root });
    await page.getByLabel('Filter by name').waitFor();
    const devtools = await page.context().newCDPSession(page);
    const data = { items: [], files: [join(server.root, 'many')], dragOperationsMask: 1 };
    for (const type of ['dragEnter', 'dragOver', 'drop'])
      await devtools.send('Input.dispatchDragEvent', { type, x: 100, y: 400, data });
    await page.locator('.files-entry', { hasText: 'many' }).waitFor({ timeout: 110_000 });
    expect(sh('diff -r many "$1/many"; ls many | wc -l', server.root)).toBe('250\n');
  });
});

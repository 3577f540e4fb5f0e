// The example in docs/examples/embed, bundled against the built library and served from another origin.
import { join } from 'node:path';
import { build, preview } from 'vite';
import { expect, onTestFinished, test } from 'vitest';
import { expectScreen, typeLine, withBrowserAndDocker } from '../support/browser.ts';
import { ClaudeServer } from '../support/claude.ts';
import { freePort } from '../support/server.ts';
import { expectText, openShell, SHELL } from './support.ts';

withBrowserAndDocker('embedding', () => {
  test('the example runs a terminal and a chat from another origin', async () => {
    const port = await freePort();
    const server = new ClaudeServer({ origin: `http://127.0.0.1:${port}`, profiles: { shell: SHELL } });
    onTestFinished(() => server.dispose());
    await server.start();
    const outDir = join(server.root, 'site');
    const config = { root: 'docs/examples/embed', logLevel: 'error', build: { outDir, target: 'es2022' } };
    await build(config);
    const site = await preview({ ...config, preview: { host: '127.0.0.1', port } });
    onTestFinished(() => site.close());

    const page = await openShell(server.link);
    expect(new URL(page.url()).port).toBe(String(port));
    await typeLine(page, 'echo $((6*7))');
    await expectScreen(page).toMatch(/^42$/m);
    await page.reload();
    await expectScreen(page).toMatch(/^42$/m);
    await typeLine(page, 'exit');
    await expectText(page.getByRole('status')).toBe('exited');

    page.once('dialog', (dialog) => dialog.accept());
    await page.getByLabel('Message to Claude').fill('mock:bash touch made && ls');
    await page.keyboard.press('Enter');
    await expectText(page.locator('#chat')).toContain('assistant: tool result: made');
  });

  test('the library can be imported where there is no browser', async () => {
    expect(await import('sandterm/client')).toMatchObject({ Api: expect.any(Function) });
  });
});

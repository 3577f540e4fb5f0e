// The example in docs/examples/embed, bundled against the built library and served from another origin.
import { join } from 'node:path';
import { build, preview } from 'vite';
import { expect, onTestFinished, test } from 'vitest';
import { expectScreen, typeLine, withBrowser } from '../support/browser.ts';
import { freePort, newServer } from '../support/server.ts';
import { expectText, openShell, SHELL } from './support.ts';

withBrowser('embedding', () => {
  test('the example runs a terminal from another origin, and returns to it after a reload', async () => {
    const port = await freePort();
    const server = await newServer({ origin: `http://127.0.0.1:${port}`, profiles: { shell: SHELL } }).start();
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
  });

  test('the library can be imported where there is no browser', async () => {
    expect(await import('sandterm/client')).toMatchObject({ Api: expect.any(Function) });
  });
});

// The chat client over a link that breaks: in the pane, and in a page of another origin.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build, preview } from 'vite';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openPage, withBrowserAndDocker } from '../support/browser.ts';
import { ClaudeServer } from '../support/claude.ts';
import { freePort } from '../support/server.ts';
import { box, expectIdle, expectReply, finishing, look, openChat, say } from '../web/chat-support.ts';
import { BreakableProxy, button, expectText, SHELL } from '../web/support.ts';

/** The example in the manual, bundled against the built library, with its objects in reach of the tests. */
async function serveExample(root: string, port: number) {
  const [, example] = /```js\n(.*?)```/s.exec(readFileSync('docs/chat-app.md', 'utf8'));
  mkdirSync(root);
  writeFileSync(join(root, 'index.html'), '<script type="module" src="./main.js"></script>');
  writeFileSync(join(root, 'main.js'), `${example}Object.assign(window, { client, chat });`);
  const alias = { 'sandterm/client': resolve('dist/web/client/index.js') };
  const config = { root, logLevel: 'error', resolve: { alias }, build: { target: 'es2022', minify: false } };
  await build(config);
  return preview({ ...config, preview: { host: '127.0.0.1', port } });
}

withBrowserAndDocker('the chat client', () => {
  const proxy = new BreakableProxy();
  const server = new ClaudeServer();
  let site;
  let origin: string;
  let publicUrl: string;
  beforeAll(async () => {
    const port = await freePort();
    origin = `http://127.0.0.1:${port}`;
    publicUrl = `http://127.0.0.1:${(await proxy.listen()).port}`;
    Object.assign(server.config, { origin, publicUrl, profiles: { shell: SHELL } });
    site = await serveExample(join(server.root, 'site'), port);
    proxy.target = (await server.start()).port;
  });
  afterAll(async () => {
    proxy.close();
    await site?.close();
    await server.dispose();
  });

  async function openExample(question: string, key = server.key) {
    const page = await openPage('about:blank');
    page.on('dialog', (dialog) => dialog.accept(question));
    await page.goto(`${origin}/#key=${key}&port=${proxy.port}`);
    await page.waitForFunction(() => window.chat);
    return page;
  }

  test('a prompt stays until its answer is acknowledged, and answers and messages are applied once', async () => {
    const page = await openChat(`${publicUrl}/#key=${server.key}`);
    const prompt = page.locator('.chat-prompt');
    const counted = () => server.sh('cat /workspace/count 2>/dev/null || true');
    await say(page, 'mock:bash echo once >>count');
    await prompt.waitFor();

    // Nothing gets through, and nothing closes.
    proxy.drops = { up: true, down: true };
    await button(page, 'Allow').click();
    await say(page, 'mock:say held');
    await page.evaluate(() => dispatchEvent(new Event('online')));
    await page.getByText('Will be sent when the connection is back').waitFor();
    await expectText(prompt).toContain('Sending your answer');
    await look(page, 'offline');
    expect(counted()).toBe('');
    proxy.mend();
    await expectReply(page).toContain('held');
    await expectIdle(page);
    expect([counted(), await prompt.count()]).toEqual(['once', 0]);

    // These arrive, but the page never hears so.
    await say(page, 'mock:bash echo twice >>count');
    await prompt.waitFor();
    proxy.drops.down = true;
    await button(page, 'Allow').click();
    await say(page, 'mock:bash ls /workspace/count');
    const lastRan = () =>
      server.mock.requests.some(({ body }) => JSON.stringify(body ?? '').includes('ls /workspace/count'));
    await expect.poll(lastRan).toBe(true);
    expect(await prompt.count()).toBe(1);
    proxy.mend();
    await expectReply(page).toContain('tool result: /workspace/count');
    await expectIdle(page);
    expect(counted()).toBe('once\ntwice');
    expect(await page.locator('.chat-user').count()).toBe(4);
    expect(await page.locator('.notice').count()).toBe(0);

    // A stop that was lost is asked for again.
    await say(page, 'mock:slow 5000 10');
    await expectText(page.locator('.chat-stream')).toContain('w3');
    proxy.drops = { up: true, down: true };
    await box(page).press('Escape');
    await finishing(page, async () => proxy.mend());
    await expectText(page.locator('.chat-outcome').last()).toMatch(/^Stopped/);
  });

  test("the manual's example works from another origin; a stream has no gap after a loss; a revoked token is final", async () => {
    const page = await openExample('mock:bash echo $((6*7)) | tee answer', await server.addUser('ada'));
    await expectText(page.locator('body')).toContain('tool result: 42');
    const state = (name: string) => expect.poll(() => page.evaluate(name));

    await page.evaluate(() => window.chat.send('mock:slow 5000 10'));
    await state('chat.state.partialText').toContain('w3');
    proxy.mend();
    await state('chat.state.partialText').toContain('w90 ');
    const words = (await page.evaluate('chat.state.partialText')).trim().split(' ');
    expect(words).toEqual(words.map((_, index) => `w${index}`));

    const refusal = (call: string) => page.evaluate(`${call}.catch(({ code }) => code)`);
    expect(await refusal("chat.send('x'.repeat(1e6 + 1))")).toBe('TOO_LARGE');
    expect(await refusal("chat.send('x', [{ mediaType: 'image/png', data: 'A'.repeat(2 ** 25) }])")).toBe('TOO_LARGE');
    expect(await refusal("client.create({ cwd: '/nowhere' })")).toBe('INVALID_CWD');
    await state('chat.state.unsent').toEqual([]);

    expect((await server.cli('user', 'remove', 'ada')).stderr).not.toMatch(/error/i);
    await state('client.state.connection').toBe('failed');
    expect(await refusal("chat.send('hello')")).toBe('UNAUTHORIZED');
  });

  test('the page goes on through a restart, in an approval and in a reply, and shows each word once', async () => {
    const page = await openChat(`${publicUrl}/#key=${server.key}`);
    await say(page, 'mock:bash echo once >>restarted');
    await page.locator('.chat-prompt').waitFor();
    await server.stop('SIGKILL');
    await say(page, 'mock:slow 100 40');
    await look(page, 'server-away');
    await server.start();
    await button(page, 'Take out of the queue').waitFor();
    await look(page, 'server-back');
    await button(page, 'Allow').click();
    await expectText(page.locator('.chat')).toContain('w10 ');
    await server.stop();
    await server.start();
    await expectText(page.locator('.chat')).toContain('w99');
    await expectIdle(page);
    const shown = (await page.locator('.chat-row.assistant').allInnerTexts()).join(' ').match(/w\d+/g);
    expect(shown).toEqual(Array.from({ length: 100 }, (_, n) => `w${n}`));
    expect(server.sh('cat restarted')).toBe('once');
  });
});

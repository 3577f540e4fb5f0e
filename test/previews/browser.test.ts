// Previews in Chromium, from sandboxes with no network: Vite, the page's offers and links, and a hostile app.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import {
  accessibilityFaults,
  expectScreen,
  LAPTOP,
  launchBrowser,
  openPage,
  PHONE,
  screenshot,
  typeLine,
  withBrowserAndDocker,
} from '../support/browser.ts';
import { makeCertificate } from '../support/certificate.ts';
import { ClaudeServer } from '../support/claude.ts';
import { docker } from '../support/needs.ts';
import { freePort, newServer, TestServer } from '../support/server.ts';
import { expectIdle, expectReply, openChat, say } from '../web/chat-support.ts';
import { button, chooseFromMenu, endTerminals, expectText, openShell, PROMPT, SHELL } from '../web/support.ts';
import { APP } from './support.ts';

const profiles = { shell: SHELL };
const heading = (page) => expect.poll(() => page.locator('h1').textContent());
const popupOf = async (page, act) => (await Promise.all([page.context().waitForEvent('page'), act()]))[0];

withBrowserAndDocker('previews', () => {
  const server = new TestServer({ profiles, sandbox: { driver: 'docker', network: 'none', workspace: resolve('.') } });
  beforeAll(async () => void (await server.start()));
  afterAll(() => server.dispose());

  test('a preview starts no sandbox; Vite is offered, opens with one click, and reloads hot', async () => {
    onTestFinished(() => endTerminals(server));
    const { url } = (await server.api('POST /api/previews', { body: { port: 5173 } })).body;
    expect((await server.api('GET /api/ports')).body.ports).toEqual([]);
    await heading(await openPage(url)).toBe('Nothing is listening on port 5173.');
    expect((await server.api('GET /api/sandbox')).body.state).toBe('stopped');

    const page = await openShell(server.link);
    const write = (word) => `echo 'document.querySelector("h1").innerText="${word}";import.meta.hot.accept()' >main.js`;
    await typeLine(
      page,
      `cd $(mktemp -d); echo '<h1></h1><script type=module src=/main.js></script>' >index.html; ${write('one')}`,
    );
    await typeLine(page, '/workspace/node_modules/.bin/vite </dev/null &');
    const app = await popupOf(page, () => button(page, 'Open port 5173').click());
    await heading(app).toBe('one');
    await app.evaluate('window.isSamePage = true');
    await page.locator('.xterm').click();
    await typeLine(page, write('two'));
    await heading(app).toBe('two');
    expect(await app.evaluate('[window.isSamePage, window.opener]')).toEqual([true, null]);
  });

  test('an app with cookies works beside the terminal, by a link, and for a guest; its page waits for it', async () => {
    onTestFinished(() => endTerminals(server));
    const page = await openShell(server.link);
    const start = 'clear; node /workspace/test/previews/app.mjs 3000';
    await typeLine(page, start);
    await button(page, 'Open port 3000 beside the terminal').click();
    const frame = page.frameLocator('.preview-side iframe');
    await frame.getByText('Log in').click();
    await heading(frame).toBe('Hello, ada');
    await frame.getByLabel('Note').click();
    await page.keyboard.type('mine');
    expect(await frame.getByLabel('Note').inputValue()).toBe('mine');
    await screenshot(page, 'preview-beside');
    await page.reload();
    await heading(frame).toBe('Hello, ada');

    await page.locator('.xterm').click();
    const note = await frame.getByLabel('Note').elementHandle();
    await page.keyboard.press('Shift');
    await note.evaluate((input) => new Promise((onblur) => Object.assign(input, { onblur }).focus()).then(() => {}));
    await expect.poll(() => page.evaluate('document.activeElement.tagName')).toBe('TEXTAREA');

    const { x, y } = await page.locator('.xterm-rows > div').first().boundingBox();
    await page.mouse.move(x + 150, y + 8, { steps: 3 });
    await page.locator('.xterm[title]').waitFor();
    await page.keyboard.down('Control');
    const app = await popupOf(page, () => page.mouse.click(x + 150, y + 8));
    await page.keyboard.up('Control');
    await app.waitForURL(/^http:\/\/3000-\w+\.localhost:\d+\/deep\?a=1$/);

    await chooseFromMenu(page, 'Previews');
    await button(page, 'Create link').click();
    const guest = await openPage(await page.getByLabel('New link').inputValue(), PHONE);
    await heading(guest).toBe('Hello, nobody');
    await screenshot(page, 'preview-dialog');
    await button(page, 'Revoke Link').click();
    await expectText(page.getByRole('dialog')).toContain('Only you');
    await guest.reload();
    await heading(guest).toContain('private');
    await page.keyboard.press('Escape');
    await button(page, 'Close the preview').click();
    expect(await accessibilityFaults(page)).toEqual([]);

    await page.keyboard.press('Control+C');
    await button(page, 'Open port 3000').waitFor({ state: 'hidden' });
    await app.reload();
    await heading(app).toBe('Nothing is listening on port 3000.');
    await screenshot(app, 'preview-waiting');
    await typeLine(page, start);
    await heading(app).toContain('Hello');

    const phone = await openPage(server.link, PHONE);
    await button(phone, 'All ports, and sharing').waitFor();
    await screenshot(phone, 'preview-phone');
    await button(phone, 'All ports, and sharing').click();
    await button(phone, 'Create link').waitFor();
    await screenshot(phone, 'preview-phone-dialog');
    expect(await accessibilityFaults(phone)).toEqual([]);
  });

  test('a link to localhost in a chat opens the preview', async () => {
    const talking = new ClaudeServer({ profiles });
    onTestFinished(() => talking.dispose());
    await (await talking.start()).seedWizard();
    const page = await openChat(talking.link);
    await say(page, 'mock:say See [the app](http://localhost:8080/a#b)');
    await expectReply(page).toContain('See the app');
    await expectIdle(page);
    const app = await popupOf(page, () => page.getByRole('link', { name: 'the app' }).last().click());
    await app.waitForURL(/^http:\/\/8080-\w+\.localhost:\d+\/a#b$/);
  });

  test("under the page's own domain, a hostile app gets nothing of Sandterm or of another user's preview", async () => {
    const port = await freePort();
    const publicUrl = `https://term.example.test:${port}`;
    const team = newServer({
      profiles,
      publicUrl,
      previews: { url: `https://*.example.test:${port}` },
      tls: { cert: 'cert.pem', key: 'key.pem' },
      sandbox: { driver: 'docker', network: 'none', env: { APP: readFileSync(APP, 'utf8') } },
    });
    makeCertificate(team.root);
    await team.start(['--port', `${port}`]);
    const browser = await launchBrowser(
      '--disable-3d-apis',
      '--ignore-certificate-errors',
      '--host-resolver-rules=MAP *.example.test 127.0.0.1',
    );
    onTestFinished(() => browser.close());
    async function signInAndServe(key) {
      const page = await (await browser.newContext(LAPTOP)).newPage();
      await page.goto(`${publicUrl}/#key=${key}`);
      await expectScreen(page).toMatch(PROMPT);
      await typeLine(page, 'printenv APP >/tmp/app.mjs; node /tmp/app.mjs 3000');
      const app = await popupOf(page, () => button(page, 'Open port 3000').click());
      await heading(app).toContain('Hello');
      return { page, app, origin: new URL(app.url()).origin };
    }
    const malloryKey = await team.addUser('mallory');
    const [owner, mallory] = await Promise.all([team.key, malloryKey].map(signInAndServe));
    expect(mallory.origin).not.toBe(owner.origin);
    await mallory.app.goto(owner.origin);
    await heading(mallory.app).toContain('private');

    await chooseFromMenu(mallory.page, 'Previews');
    await button(mallory.page, 'Create link').click();
    const hostile = await owner.page.context().newPage();
    await hostile.goto(await mallory.page.getByLabel('New link').inputValue());
    const name = `sandterm-${team.instanceId}`;
    const got = await hostile.evaluate(
      async ({ publicUrl, victim, name, malloryKey }) => {
        const outcome = (attempt) =>
          attempt.then(
            () => 'allowed',
            () => 'refused',
          );
        const load = (tag, src) =>
          new Promise((onload, onerror) =>
            document.body.append(Object.assign(document.createElement(tag), { src, onload, onerror })),
          );
        const open = (url) =>
          new Promise((onopen, onerror) =>
            Object.assign(new WebSocket(url.replace('http', 'ws')), { onopen, onerror }),
          );
        for (const each of [name, `__Host-${name}`, `=__Host-${name}`, '__Host-sandterm-preview']) {
          const cookie = `${each}=${malloryKey}; Domain=example.test; Path=/; Secure`;
          await fetch(`/headers?${new URLSearchParams({ 'set-cookie': cookie, 'clear-site-data': '"cookies"' })}`);
          Reflect.set(document, 'cookie', cookie);
        }
        const credentials = 'include';
        await outcome(fetch(`${publicUrl}/api/sandbox/stop`, { method: 'POST', mode: 'no-cors', credentials }));
        await outcome(fetch(`${victim}/attack`, { method: 'POST', mode: 'no-cors', credentials }));
        await load('iframe', victim);
        return {
          api: await outcome(fetch(`${publicUrl}/api/me`, { credentials })),
          events: await outcome(open(`${publicUrl}/events`)),
          read: await outcome(fetch(`${victim}/attack`, { credentials })),
          script: await outcome(load('script', `${victim}/worker.js?attack`)),
          socket: await outcome(open(`${victim}/attack`)),
          worker: await outcome(navigator.serviceWorker.register('/worker.js')),
        };
      },
      { publicUrl, victim: owner.origin, name, malloryKey },
    );
    expect(Object.entries(got).filter(([, outcome]) => outcome !== 'refused')).toEqual([]);
    expect(hostile.frames()[1].url()).not.toContain(owner.origin);
    const seenBy = (app) => app.evaluate(() => fetch('/seen').then((answer) => answer.text()));
    expect(await seenBy(owner.app)).not.toMatch(/attack|websocket/);
    expect((await seenBy(hostile)).replaceAll(malloryKey, '')).not.toMatch(/[\da-f]{64}/);
    const cookies = await owner.page.context().cookies(publicUrl);
    expect(cookies.map((cookie) => cookie.name).sort()).toEqual([`__Host-${name}`, name]);
    expect(await owner.page.evaluate(async () => (await (await fetch('api/me')).json()).id)).toBe('owner');
    expect(docker('inspect', '-f', '{{.State.Running}}', team.containerOf())).toBe('true');

    await owner.page.evaluate(() => fetch('api/session', { method: 'DELETE' }));
    await owner.app.reload();
    await heading(owner.app).toContain('private');
  });
});

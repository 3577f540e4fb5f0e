// Getting in and out, and what the page loads on the way.
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { accessibilityFaults, expectScreen, openPage, withBrowser } from '../support/browser.ts';
import { TestServer } from '../support/server.ts';
import {
  button,
  chooseFromMenu,
  endTerminals,
  expectInput,
  expectStatus,
  expectText,
  holdRequests,
  openShell,
  PROMPT,
  SHELL,
  showInput,
} from './support.ts';

const MAX_BYTES_TO_PROMPT = 200_000;

withBrowser('signing in', () => {
  const server = new TestServer({ profiles: { shell: SHELL } });
  beforeAll(() => server.start());
  afterEach(() => endTerminals(server));
  afterAll(() => server.dispose());

  test('the link leads to a prompt within 200 kB, asks no other host, and leaves the key nowhere', async () => {
    const page = await openPage('about:blank');
    const requests = [];
    page.on('request', (request) => requests.push(request));
    // The larger of the two encodings, which is all that a browser takes over plain HTTP.
    await page.setExtraHTTPHeaders({ 'accept-encoding': 'gzip' });
    await page.goto(server.link);
    await expectScreen(page).toMatch(PROMPT);

    const sizes = await Promise.all(requests.map((request) => request.sizes()));
    const bytes = sizes.reduce((sum, size) => sum + size.responseBodySize + size.responseHeadersSize, 0);
    expect(bytes).toSatisfy((total) => total > 50_000 && total <= MAX_BYTES_TO_PROMPT);
    expect(new Set(requests.map((request) => new URL(request.url()).origin))).toEqual(new Set([server.url]));

    const readable = () => [location.href, document.cookie, history.state, { ...localStorage }, { ...sessionStorage }];
    expect(JSON.stringify(await page.evaluate(readable))).not.toContain(server.key);
    expect(await page.context().cookies()).toMatchObject([{ httpOnly: true, sameSite: 'Strict' }]);
    await expectStatus(page).toContain('Not isolated');

    const cdp = await page.context().newCDPSession(page);
    const { installabilityErrors } = await cdp.send('Page.getInstallabilityErrors');
    expect(installabilityErrors.filter(({ errorId }) => errorId !== 'in-incognito')).toEqual([]);
    expect(JSON.parse((await cdp.send('Page.getAppManifest')).data)).toMatchObject({ display: 'standalone' });
  });

  test('the form refuses a wrong token, takes a pasted link, and comes back after signing out', async () => {
    const page = await openPage(`${server.url}/#error=NOT_ALLOWED`);
    await expectText(page.getByRole('alert')).toContain('Your account is not allowed');
    const submit = async (token) => {
      await page.getByLabel('Key or token').fill(token);
      await button(page, 'Sign in').click();
    };
    await submit('wröng 🔑');
    await expectText(page.getByRole('alert')).toContain('is wrong');
    expect(await accessibilityFaults(page)).toEqual([]);
    await submit(server.link);
    await expectScreen(page).toMatch(PROMPT);

    await chooseFromMenu(page, 'Sign out');
    await page.getByLabel('Key or token').waitFor();
    await page.reload();
    await page.getByLabel('Key or token').waitFor();
    await page.goto(server.link);
    await expectScreen(page).toMatch(PROMPT);
  });

  test('a request that the network drops is made again, and a part that does not load says so', async () => {
    const page = await openPage('about:blank');
    await page.route('**/api/tickets', (route) => route.abort(), { times: 1 });
    await page.route('**/FilesPanel-*.js', (route) => route.abort());
    await page.goto(server.link);
    await expectScreen(page).toMatch(PROMPT);
    await button(page, 'Files').click();
    await expectText(page.locator('.notice')).toContain('This part of the page could not be loaded.');
    await page.unrouteAll();
    await Promise.all([page.waitForEvent('load'), button(page, 'Reload').click()]);
    await button(page, 'Files').click();
    await page.getByRole('complementary', { name: 'Files' }).getByRole('heading').waitFor();
  });

  test('what is typed for the chat or for a search never reaches the shell, however slowly the page loads', async () => {
    const page = await openShell(server.link);
    await showInput(page);
    await holdRequests(page, '**/*.js');
    await page.keyboard.press('Control+Shift+F');
    await page.keyboard.type('a search\n');
    await page.keyboard.press('Escape');
    await page.keyboard.press('Control+Shift+L');
    await page.getByRole('img', { name: 'Loading' }).waitFor();
    await page.keyboard.type('a message\n');
    await page.locator('.xterm textarea').press('x');
    await expectInput(page, 'x');
  });

  test('a revoked sign-in ends at the form, which says so', async () => {
    const page = await openShell(server.link);
    await server.cli('reset-key');
    await expectText(page.getByRole('alert')).toContain('You were signed out');
    server.key = /key=([^&]+)/.exec((await server.cli('pair')).stdout)[1];
  });
});

// What the tests of the page share: one server for a file, a shell at its prompt, and a link that can be broken.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { expectScreen, LAPTOP, openPage, typeLine } from '../support/browser.ts';
import { ClaudeServer } from '../support/claude.ts';

export const PROMPT = /^ready\$$/m;
export const SHELL = { command: ['bash', '--norc'], env: { PS1: 'ready$ ' } };

/** A server on real containers. Its terminals are ended after each test. */
export function sharedServer({ profiles = {}, ...config } = {}) {
  const server = new ClaudeServer({ ...config, profiles: { shell: SHELL, ...profiles } });
  beforeAll(() => server.start());
  afterEach(() => endTerminals(server));
  afterAll(() => server.dispose());
  return server;
}

export const terminalsOf = async (server) => (await server.api('GET /api/terminals')).body.terminals;

export async function endTerminals(server) {
  await Promise.all((await terminalsOf(server)).map(({ id }) => server.api(`DELETE /api/terminals/${id}`)));
}

export async function openShell(link: string, device = LAPTOP) {
  const page = await openPage(link, device);
  await expectScreen(page).toMatch(PROMPT);
  return page;
}

/** Shows each byte that arrives, as `cat -v` does, between `raw:` and the cursor. */
export async function showInput(page, before = '') {
  await typeLine(page, `clear; stty raw -echo; printf '${before}raw:'; cat -v`);
  await expectScreen(page).toMatch(/^raw:/);
}

export const expectInput = (page, text: string) =>
  expectScreen(page).toSatisfy((screen) => screen.trim() === `raw:${text}`);

export async function chooseFromMenu(page, name: string) {
  await page.getByRole('button', { name: 'Menu', exact: true }).click();
  await page.getByRole('menuitem', { name }).click();
}

/** Keeps matching requests waiting, until the function that it returns is called. */
export async function holdRequests(page, pattern: string, method = 'GET') {
  const gate = new EventTarget();
  const opened = once(gate, 'open');
  await page.route(pattern, async (route) => {
    if (route.request().method() === method) await opened;
    await route.continue();
  });
  return () => gate.dispatchEvent(new Event('open'));
}

/** A TCP proxy that can drop bytes in either direction without closing anything. */
export class BreakableProxy {
  drops = { up: false, down: false };
  port = 0;
  target = 0;
  private sockets = new Set();
  private listener = createServer((client) => {
    const upstream = connect(this.target, '127.0.0.1');
    for (const [from, to, direction] of [
      [client, upstream, 'up'],
      [upstream, client, 'down'],
    ]) {
      this.sockets.add(from);
      from.on('data', (bytes) => this.drops[direction] || to.write(bytes));
      from.on('error', () => {}).on('close', () => this.drops[direction] || to.end());
    }
  });

  async listen() {
    await once(this.listener.listen(0, '127.0.0.1'), 'listening');
    this.port = this.listener.address().port;
    return this;
  }

  /** Resets every connection, and forwards new ones. */
  mend() {
    for (const socket of this.sockets) socket.destroy();
    this.sockets.clear();
    this.drops = { up: false, down: false };
  }

  close() {
    this.mend();
    this.listener.close();
  }
}

export const button = (page, name: string) => page.getByRole('button', { name, exact: true });
export const expectText = (locator) => expect.poll(async () => (await locator.allTextContents()).join('\n'));
export const expectStatus = (page) => expectText(page.locator('.status-bar'));
export const expectTabs = (page) => expect.poll(() => page.locator('[role=tab] bdi').allTextContents());
/** The page writes the clipboard some time after the key or the click. */
export const expectClipboard = (page) => expect.poll(() => page.evaluate(() => navigator.clipboard.readText()));
export const CLIPBOARD = { ...LAPTOP, permissions: ['clipboard-read', 'clipboard-write'] };

export async function pasteText(page, text: string, keys = 'Control+Shift+V') {
  await page.evaluate((text) => navigator.clipboard.writeText(text), text);
  await page.keyboard.press(keys);
}

// What the tests of the page share: one server for a file, a shell at its prompt, and a link that can be broken.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { afterAll, afterEach, beforeAll } from 'vitest';
import { expectScreen, LAPTOP, openPage, typeLine } from '../support/browser.ts';
import { TestServer } from '../support/server.ts';

export const PROMPT = /^ready\$$/m;
export const SHELL = { command: ['bash', '--norc'], env: { PS1: 'ready$ ' } };

/** A server on real containers. Its terminals are ended after each test. */
export function sharedServer({ sandbox = {}, profiles = {}, ...config } = {}) {
  const server = new TestServer({
    ...config,
    sandbox: { driver: 'docker', ...sandbox },
    profiles: { shell: SHELL, ...profiles },
  });
  beforeAll(() => server.start());
  afterEach(async () => {
    await Promise.all((await terminalsOf(server)).map(({ id }) => server.api(`DELETE /api/terminals/${id}`)));
  });
  afterAll(() => server.dispose());
  return server;
}

export const terminalsOf = async (server) => (await server.api('GET /api/terminals')).body.terminals;

export async function openShell(link: string, device = LAPTOP) {
  const page = await openPage(link, device);
  await expectScreen(page).toMatch(PROMPT);
  return page;
}

/** Shows each byte that arrives, as `cat -v` does, between `raw:` and the cursor. */
export async function showInput(page, before = '') {
  await typeLine(page, `clear; stty raw -echo; printf '${before}raw:'; cat -v`);
  await expectScreen(page).toMatch(/^raw:$/m);
}

export const expectInput = (page, text: string) =>
  expectScreen(page).toSatisfy((screen) => screen.trim() === `raw:${text}`);

export async function chooseFromMenu(page, name: string) {
  await page.getByRole('button', { name: 'Menu', exact: true }).click();
  await page.getByRole('menuitem', { name }).click();
}

/** A TCP proxy that can drop bytes in either direction without closing anything. */
export class BreakableProxy {
  drops = { up: false, down: false };
  port = 0;
  target = 0;
  connections = 0;
  private sockets = new Set();
  private listener = createServer((client) => {
    const upstream = connect(this.target, '127.0.0.1');
    this.connections++;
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

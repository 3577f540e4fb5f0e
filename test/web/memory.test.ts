// What the page shows and keeps while the server's memory budget refuses its user.
import { once } from 'node:events';
import { afterEach, expect, onTestFinished, test } from 'vitest';
import WebSocket from 'ws';
import { metric } from '../remote/support.ts';
import { expectScreen, LAPTOP, PHONE, screenshot, typeLine, withBrowserAndDocker } from '../support/browser.ts';
import { V1Client } from '../support/terminal-clients.ts';
import {
  box,
  expectReply,
  longHistory,
  look,
  openChat,
  say,
  seedChat,
  sharedClaudeServer,
  showChat,
} from './chat-support.ts';
import { filesPanelOf } from './files-support.ts';
import { button, endTerminals, expectText, openShell, terminalsOf } from './support.ts';

const SHORT = 'The server is short of memory';
const DEVICES = [
  ['laptop', LAPTOP],
  ['phone', PHONE],
] as const;

withBrowserAndDocker('a server that is short of memory', () => {
  const server = sharedClaudeServer({ limits: { memory: '16m' } });
  afterEach(() => endTerminals(server));

  /** Takes the user's 12 MiB with unfinished frames, each too small to be refused. Returns the way to give them back. */
  async function fillBudget() {
    const sockets: WebSocket[] = [];
    const free = async () => {
      for (const socket of sockets) socket.terminate();
      await expect.poll(() => metric(server, 'memory_budget_used_bytes')).toBeLessThan(6 * 2 ** 20);
    };
    onTestFinished(free);
    while (sockets.length < 72) {
      const socket = new WebSocket(`ws://127.0.0.1:${server.port}/chat?token=${server.key}`);
      sockets.push(socket);
      await once(socket, 'open');
      socket.send(Buffer.alloc(180 * 1024), { fin: false });
      socket.ping();
      await once(socket, 'pong');
    }
    return free;
  }

  test.for(DEVICES)('on a %s, a chat says why it waits, and a large message goes back', async ([name, device]) => {
    await seedChat(server, `Long ${name}`, longHistory(200));
    const page = await openChat(server.link, device);
    const expectAlert = () => expectText(page.locator('.chat').getByRole('alert'));
    let free = await fillBudget();
    await showChat(page, `Long ${name}`);
    await expectAlert().toContain(`This chat was not loaded. ${SHORT}`);
    await look(page, `refused-${name}`);
    await free();
    await expectReply(page).toContain('Answer #199');
    await expectAlert().toBe('');

    free = await fillBudget();
    await page.getByRole('region', { name: 'Messages' }).evaluate((element) => element.scrollTo(0, 0));
    await expectText(page.locator('.notice')).toContain(SHORT);
    await button(page, 'Dismiss').click();
    await look(page, `older-refused-${name}`);
    await free();
    await button(page, 'Load earlier messages').click();
    await expectText(page.locator('.chat-row')).toContain('Answer #99 ');

    free = await fillBudget();
    const text = 'word '.repeat(60_000);
    await say(page, text);
    await expectText(page.locator('.notice')).toContain(SHORT);
    expect((await box(page).inputValue()) === text).toBe(true);
    // Only a link that the message does not close gets this far.
    await expectAlert().toContain(`This chat is not up to date. ${SHORT}`);
    await screenshot(page, `chat-message-refused-${name}`);
    await free();
    await expectAlert().toBe('');
  });

  test('a refused save keeps its changes, and works once there is room', async () => {
    const { openPanel, sh } = filesPanelOf(server);
    const page = await openPanel(PHONE, 'seq 100000 >big.txt');
    await page.locator('.files-entry').click();
    await page.getByLabel('Text of the file').press('x');
    const free = await fillBudget();
    await button(page, 'Save').click();
    await expectText(page.getByRole('alert')).toMatch(new RegExp(`^${SHORT}.*Your changes are still here`));
    await screenshot(page, 'editor-refused');
    await free();
    await button(page, 'Save').click();
    await expect.poll(() => sh('head -n 1 big.txt')).toBe('x1\n');
  });

  test('a paste that has to wait says why, keeps its socket, and arrives', async () => {
    const page = await openShell(server.link);
    const wait = 'echo deaf$((1+1)); until [ -e /tmp/read ]; do sleep 0.1; done';
    await typeLine(page, `stty -echo -icanon; ${wait}; head -c 3000000 | wc -c`);
    let [sockets, warnings] = [0, 0];
    page.on('websocket', (socket) => {
      sockets += Number(socket.url().includes('/ws?'));
      socket.on('framereceived', ({ payload }) => {
        warnings += Number(`${payload}`.includes('LIMIT_REACHED'));
      });
    });
    await page.reload();
    await expectScreen(page).toContain('deaf2');
    await fillBudget();
    await page.keyboard.insertText('a'.repeat(3_000_000));
    await expect.poll(() => warnings).toBeGreaterThan(3);
    await expectText(page.locator('.notice')).toContain('is not reading its input');
    await screenshot(page, 'paste-waits');
    server.sh('touch /tmp/read');
    await expectScreen(page).toContain('\n3000000');
    expect(sockets).toBe(1);
  });

  test("a key that is refused behind another window's paste is tried ever more slowly, and arrives", async () => {
    const page = await openShell(server.link);
    const wait = 'echo deaf$((1+1)); until [ -e /tmp/go ]; do sleep 0.1; done';
    await typeLine(page, `stty -echo -icanon; ${wait}; stdbuf -o0 tr -d a`);
    await expectScreen(page).toContain('deaf2');
    const other = new V1Client(server, { terminal: (await terminalsOf(server))[0].id });
    await other.id();
    await fillBudget();
    for (let frames = 0; frames < 48; frames++) other.socket.send(Buffer.alloc(64 * 1024, 'a'));
    const times: number[] = [];
    page.on('websocket', () => times.push(Date.now()));
    let keys = '';
    const press = async () => {
      await page.keyboard.press('k');
      keys += 'k';
      return page.getByText('is not reading its input').count();
    };
    await expect.poll(press, { interval: 100 }).toBe(1);
    await expect.poll(() => times.length).toBeGreaterThan(4);
    // The fifth wait is at least 2 s, and the first at most 250 ms.
    expect(times[4] - times[3]).toBeGreaterThan(1500);
    const opacity = () => page.locator('.terminal-waiting').evaluate((banner) => getComputedStyle(banner).opacity);
    await expect.poll(opacity).toBe('1');
    await screenshot(page, 'terminal-refused');
    server.sh('touch /tmp/go');
    await expectScreen(page).toSatisfy((screen) => screen.replaceAll('\n', '').endsWith(`deaf2${keys}`));
  });
});

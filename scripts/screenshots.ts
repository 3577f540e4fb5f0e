// Makes the pictures in docs/images: the built page, a real container and the real Claude Code. Only the model is scripted.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { BrowserContextOptions, Page } from 'playwright-core';
import { LAPTOP, launchBrowser, PHONE } from '../test/support/browser.ts';
import { ClaudeServer, hostAddress } from '../test/support/claude.ts';

const SETTLE_MS = 3000;
const SOURCE = `import { setTimeout as sleep } from 'node:timers/promises';

const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 5000;

/** Twice as long each time, up to a limit. */
export function delayFor(attempt) {
  return Math.min(FIRST_DELAY_MS * 2 ** attempt, LONGEST_DELAY_MS);
}

/** Runs \`work\` until it succeeds, or the attempts run out. */
export async function retry(work, { attempts = 5, signal } = {}) {
  for (let attempt = 0; ; attempt++) {
    try {
      return await work(attempt);
    } catch (error) {
      if (attempt + 1 >= attempts) throw error;
      await sleep(delayFor(attempt), undefined, { signal });
    }
  }
}
`;
const TEST = `import assert from 'node:assert';
import test from 'node:test';
import { delayFor } from './retry.js';

test('the delay stops at five seconds', () => {
  assert.equal(delayFor(1), 200);
  assert.equal(delayFor(20), 5000);
});
`;
const QUESTION = 'How long does retry wait between attempts?';
const REQUEST = 'Add a test for that limit.';
const REPLIES = {
  [QUESTION]:
    'mock:say It starts at **100 ms** and doubles after each failure. `delayFor` caps it at 5 seconds, and an aborted `signal` ends the wait early.',
  [REQUEST]: `mock:tool Write ${JSON.stringify({ file_path: '/workspace/retry.test.js', content: TEST })}`,
};

// The scripted API takes its cues from the prompt. They are added on the way, to keep them out of the pictures.
const prompter = createServer(async (incoming, outgoing) => {
  let body = await text(incoming);
  for (const [prompt, cue] of Object.entries(REPLIES)) {
    body = body.replaceAll(prompt, () => JSON.stringify(`${prompt}\n${cue}`).slice(1, -1));
  }
  const options = { method: incoming.method, headers: { authorization: incoming.headers.authorization } };
  request(server.mock.url + incoming.url, options, (reply) => {
    reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers));
  }).end(body);
}).listen(0, hostAddress());
await once(prompter, 'listening');
const { address, port } = prompter.address() as AddressInfo;

const server = new ClaudeServer({
  sandbox: { env: { ANTHROPIC_BASE_URL: `http://${address}:${port}`, CLAUDE_CODE_DISABLE_TERMINAL_TITLE: '1' } },
  profiles: {
    'retry.js': {
      command: ['vim', '-N', '-c', 'syntax on | set number background=dark laststatus=2 ruler', 'retry.js'],
    },
    claude: { command: ['claude', '--permission-mode', 'default'] },
    htop: { command: ['htop'] },
  },
});
const browser = await launchBrowser('--enable-unsafe-swiftshader', '--force-device-scale-factor=2');

/** WebGL leaves no text in the page, so output is read from the sockets. */
let output = '';
async function printed(word: string): Promise<void> {
  const deadline = AbortSignal.timeout(60_000);
  while (!output.includes(word)) await sleep(100, undefined, { signal: deadline });
  output = '';
}

async function save(page: Page, name: string): Promise<void> {
  await sleep(SETTLE_MS);
  await page.screenshot({ path: `docs/images/${name}.png` });
  await page.close();
}

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });

async function open(device: BrowserContextOptions): Promise<Page> {
  const page = await browser.newPage({ ...device, colorScheme: 'dark', deviceScaleFactor: 2 });
  page.on('websocket', (socket) =>
    socket.on('framereceived', ({ payload }) => {
      output += payload;
    }),
  );
  await page.goto(server.link);
  await printed('FIRST_DELAY_MS');
  return page;
}

async function laptop(): Promise<void> {
  const page = await open(LAPTOP);
  for (const name of ['claude', 'htop']) {
    await button(page, 'Profiles').click();
    await page.getByRole('menuitem', { name }).click();
    await printed(name === 'htop' ? 'F10' : 'shortcuts');
  }
  await page.getByRole('tab').first().click();
  await button(page, 'Chat').click();
  const box = page.getByRole('textbox', { name: 'Message', exact: true });
  await box.fill(QUESTION);
  await box.press('Enter');
  await page.getByText('ends the wait early').first().waitFor();
  await button(page, 'Stop').waitFor({ state: 'detached' });
  await box.fill(REQUEST);
  await box.press('Enter');
  await button(page, 'Allow').waitFor();
  await save(page, 'laptop');
}

async function phone(): Promise<void> {
  const page = await open(PHONE);
  await page
    .getByRole('tab')
    .nth(1)
    .tap({ position: { x: 20, y: 20 } });
  await button(page, 'Compose').tap();
  await page.keyboard.insertText(QUESTION);
  await button(page, 'Send').tap();
  await button(page, 'Compose').tap();
  await printed('early.');
  await save(page, 'phone');
}

try {
  await server.start();
  await server.seedWizard();
  server.sh('printf %s "$1" >/workspace/retry.js', SOURCE);
  await laptop();
  await phone();
} finally {
  await browser.close();
  await server.dispose();
  prompter.close().closeAllConnections();
}

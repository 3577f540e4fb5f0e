// What the tests of the chat pane share.
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { afterAll, beforeAll, expect } from 'vitest';
import { accessibilityFaults, LAPTOP, screenshot } from '../support/browser.ts';
import { ClaudeServer } from '../support/claude.ts';
import { button, expectText, openShell, SHELL } from './support.ts';

export function sharedClaudeServer(config = {}) {
  const server = new ClaudeServer({ profiles: { shell: SHELL }, ...config });
  beforeAll(async () => void (await (await server.start()).seedWizard()));
  afterAll(() => server.dispose());
  return server;
}

export const box = (page) => page.getByRole('textbox', { name: 'Message', exact: true });
export const replies = (page) => page.locator('.chat-row.assistant .chat-markdown');
export const expectReply = (page) => expectText(replies(page).last());
export const expectIdle = (page) => expect.poll(() => button(page, 'Stop').count()).toBe(0);
export const tool = (name: string, input: object) => `mock:tool ${name} ${JSON.stringify(input)}`;

export async function openChat(link: string, device = LAPTOP) {
  const page = await openShell(link, device);
  await button(page, 'Chat').click();
  await box(page).waitFor();
  return page;
}

export async function look(page, name: string) {
  await screenshot(page, `chat-${name}`);
  expect(await accessibilityFaults(page)).toEqual([]);
}

export async function say(page, text: string) {
  await box(page).fill(text);
  await box(page).press('Control+Enter');
}

/** Waits for the run that `act` ends. */
export async function finishing(page, act: () => Promise<unknown>) {
  const outcomes = page.locator('.chat-outcome');
  await outcomes.evaluateAll((all) => all.map((outcome) => outcome.classList.add('seen')));
  await act();
  await page.locator('.chat-row:last-child .chat-outcome:not(.seen)').last().waitFor();
  await expectIdle(page);
}

/** Writes a history into the server's database: thousands of runs would take hours, and the script says one line. */
export async function seedChat(server, title: string, messages: object[]) {
  const client = server.chat();
  const chatId = await client.create({ title });
  const db = new Sqlite(join(server.dataDir, 'sandterm.db'));
  const insert = db.prepare('INSERT INTO messages (id, chatId, isQueued, body) VALUES (?, ?, 0, ?)');
  db.transaction(() => {
    for (const [index, message] of messages.entries()) {
      const id = `${chatId}-${index}`;
      insert.run(id, chatId, JSON.stringify({ id, createdAt: Date.now(), ...message }));
    }
  }).immediate();
  db.close();
  return chatId;
}

export async function showChat(page, title: string) {
  await button(page, 'All chats').click();
  await page.getByRole('textbox', { name: 'Find a chat' }).fill(title);
  // A message with the same words is listed below it.
  const matches = page.getByRole('button', { name: new RegExp(`^${title}`) });
  await matches.first().click();
}

/** A long chat in which message N has the word `#N`. */
export const longHistory = (count: number) =>
  Array.from({ length: count }, (_, n) => {
    const code = '```ts\nexport function add(a: number, b: number) {\n  return a + b; // sum\n}\n```';
    const call = { toolName: 'Bash', toolUseId: `call-${Math.floor(n / 5)}` };
    return [
      { role: 'user', text: `Question #${n} about the code` },
      { role: 'assistant', text: `Answer #${n} with **bold** and \`code\`.\n\n- one\n- two\n\n${code}` },
      { role: 'tool_use', text: `echo #${n}`, input: { command: `echo #${n}` }, ...call },
      { role: 'tool_result', text: `#${n}`, ...call },
      { role: 'assistant', text: `Answer #${n} ${'goes on for a while. '.repeat(n % 23)}` },
    ][n % 5];
  });

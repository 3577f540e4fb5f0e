// What released versions stored must open whole. The keys and tokens in the fixtures open nothing else.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ChatClient } from '../support/chat-client.ts';
import { newServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

const FIXTURES = 'test/fixtures/data-folders';

test.each(readdirSync(FIXTURES))('a data folder of format %s opens with all that it held', async (format) => {
  const read = (name) => readFileSync(`${FIXTURES}/${format}/${name}`, 'utf8');
  const { token, chatId, messages, runs, images } = JSON.parse(read('expected.json'));
  const forEver = '36500d';
  const server = newServer({ terminals: { keepExited: forEver }, audit: { retention: forEver } });
  cpSync(`${FIXTURES}/${format}`, server.dataDir, { recursive: true });
  await server.start();

  expect(server.key).toBe(read('pairing-key').trim());
  expect((await server.api('GET /api/me', { token })).body.name).toBe('ada@example.com');
  expect((await server.api('GET /api/admin/audit')).body.entries.at(-1).action).toBe('user.add');

  const { terminals } = (await server.api('GET /api/terminals', { token })).body;
  expect(terminals).toMatchObject([{ name: 'Büild', exit: { code: 3 } }]);
  await new V1Client({ port: server.port, key: token }, { terminal: terminals[0].id }).sees(/^(\$ )?last screen$/m);

  const chat = new ChatClient(server, { token });
  expect(await chat.call('chat.open', { chatId })).toMatchObject({ chat: { title: 'Kept' }, messages, runs });
  expect((await chat.call('image.get', { chatId, messageId: messages[0].id, index: 0 })).image).toEqual(images[0]);
  const { results } = await chat.call('chats.search', { query: 'HÉRE still' });
  expect(results).toEqual(messages.map(({ id, text }) => ({ chatId, messageId: id, snippet: text })).reverse());
});

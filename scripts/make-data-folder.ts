// Saves a data folder that this version wrote, for later versions to open. Run it once for each released format.
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import WebSocket from 'ws';
import { ClaudeServer } from '../test/support/claude.ts';

const folder = `test/fixtures/data-folders/${readdirSync('server/store/migrations').length}`;
if (existsSync(folder)) throw new Error(`${folder} exists, and a released one never changes.`);

const server = await new ClaudeServer({ profiles: { shell: { command: ['sh'] } } }).start();
try {
  const token = await server.addUser('ada@example.com');
  const socket = new WebSocket(`${server.url}/ws?token=${token}&cols=80&rows=24`, 'sandterm.v1');
  await once(socket, 'open');
  socket.send(Buffer.from('echo last screen; exit 3\r'));
  await once(socket, 'close');
  const [{ id }] = (await server.api('GET /api/terminals', { token })).body.terminals;
  await server.api(`PATCH /api/terminals/${id}`, { token, body: { name: 'Büild' } });

  const chat = server.chat({ token });
  const images = [{ mediaType: 'image/gif', data: 'R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==' }];
  const chatId = await chat.create({ title: 'Kept' });
  await chat.say(chatId, 'mock:say Still here', { images });
  const { messages, runs } = await chat.call('chat.open', { chatId });
  await server.stop();

  cpSync(server.dataDir, folder, { recursive: true });
  for (const lock of ['server.lock', 'pairing-key.lock']) rmSync(`${folder}/${lock}`);
  writeFileSync(`${folder}/expected.json`, `${JSON.stringify({ token, chatId, messages, runs, images }, null, 2)}\n`);
} finally {
  await server.dispose();
}

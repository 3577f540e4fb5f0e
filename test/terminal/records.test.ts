// What the server keeps about terminals: their order, and what the audit log says of each start.
import { expect, test } from 'vitest';
import { startServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

const profiles = { shell: { command: ['sh'] }, missing: { command: ['no-such-program'] } };

test('the order outlives a restart, passes over unknown ids, and puts new terminals last', async () => {
  const server = await startServer({ profiles });
  const order = async () => (await server.api('GET /api/terminals')).body.terminals.map(({ id }) => id);
  const open = () => new V1Client(server).id();
  const [a, b, c] = [await open(), await open(), await open()];
  await server.api('PUT /api/terminals/order', { body: { ids: [c, 'gone', a] } });
  const d = await open();
  expect(await order()).toEqual([c, a, b, d]);
  await server.stop();
  await server.start();
  expect(await order()).toEqual([c, a, b, d]);
});

test('the audit log says that a terminal started only if it did, and otherwise why not', async () => {
  const server = await startServer({ profiles, limits: { terminalsPerUser: 2 } });
  const starts = async () =>
    (await server.api('GET /api/admin/audit')).body.entries
      .filter(({ action }) => action.startsWith('terminal.start'))
      .map(({ action, detail }) => `${action} ${detail.protocol ?? 'v1'} ${detail.error ?? ''}`.trim())
      .reverse();
  for (const Client of [PlainClient, V1Client]) {
    for (const profile of ['unknown', 'missing']) await new Client(server, { profile }).closed;
  }
  const ended = new V1Client(server);
  ended.type('exit\r');
  await ended.closed;
  await new PlainClient(server).run('true');
  const running = await new V1Client(server).id();
  for (const Client of [PlainClient, V1Client]) await new Client(server).closed;
  for (const id of [running, await ended.id()]) await server.api(`POST /api/terminals/${id}/restart`);

  await expect
    .poll(starts)
    .toEqual([
      'terminal.start-failed plain PROFILE_NOT_FOUND',
      'terminal.start-failed plain COMMAND_NOT_FOUND',
      'terminal.start-failed v1 PROFILE_NOT_FOUND',
      'terminal.start-failed v1 COMMAND_NOT_FOUND',
      'terminal.start v1',
      'terminal.start plain',
      'terminal.start v1',
      'terminal.start-failed plain LIMIT_REACHED',
      'terminal.start-failed v1 LIMIT_REACHED',
      'terminal.start-failed v1 LIMIT_REACHED',
    ]);
});

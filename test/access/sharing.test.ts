// A link to one terminal, and all that it does not allow.
import { expect, test } from 'vitest';
import { sharedServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

const server = sharedServer({ profiles: { shell: { command: ['sh'] } } });

async function share(body = {}) {
  const owner = new V1Client(server);
  const terminal = await owner.id();
  const link = (await server.api(`POST /api/terminals/${terminal}/shares`, { body })).body;
  const asGuest = { port: server.port, key: link.token };
  return { owner, terminal, link, asGuest, guest: new V1Client(asGuest, { terminal, cols: 40, rows: 10 }) };
}
const errorsOf = ({ frames }: V1Client) => frames.filter(({ type }) => type === 'error').map(({ code }) => code);

test('a guest sees the screen, is seen by the owner, and cannot type, resize or end it', async () => {
  const { owner, guest, terminal, link } = await share({ label: 'Review' });
  expect(link.url).toBe(`${server.url}/#share=${link.token}`);
  expect(await guest.frame('attached')).toMatchObject({ readOnly: true, cols: 80 });
  guest.type('echo intruder\r');
  guest.socket.send(Buffer.from('echo intruder\r'));
  guest.resize(20, 5);
  guest.send({ type: 'colors', foreground: '#000000', background: '#000000' });
  guest.send({ type: 'kill' });
  await expect.poll(() => errorsOf(guest)).toEqual(Array(5).fill('READ_ONLY'));
  expect(await owner.run('stty size')).toBe('24 80');
  await guest.sees('24 80');
  expect(owner.text).not.toContain('intruder');
  const { viewers } = (await server.api(`GET /api/terminals/${terminal}`)).body;
  expect(viewers).toContainEqual({ name: 'guest (Review)', guest: true, readOnly: true, address: '127.0.0.1' });
});

test('a writable link types, but ends nothing and opens nothing else', async () => {
  const { guest, asGuest, terminal } = await share({ writable: true });
  expect(await guest.run('echo typed')).toBe('typed');
  guest.send({ type: 'kill' });
  await expect.poll(() => errorsOf(guest)).toEqual(['FORBIDDEN']);
  const other = await new V1Client(server).id();
  for (const query of [{}, { terminal: other }])
    expect((await new V1Client(asGuest, query).frame('error')).code).toBe('FORBIDDEN');
  expect((await new PlainClient(asGuest, { terminal }).closed).code).toBe(1008);
});

test('a link ends when it is revoked, when it expires, and with its terminal', async () => {
  const [revoked, brief, orphaned] = await Promise.all([share(), share({ expiresInSeconds: 6 }), share()]);
  await Promise.all([revoked.guest.id(), orphaned.guest.id()]);
  await server.api(`DELETE /api/credentials/${revoked.link.id}`);
  await server.api(`DELETE /api/terminals/${orphaned.terminal}`);
  expect([(await revoked.guest.closed).code, (await brief.guest.closed).code]).toEqual([4001, 4001]);
  expect(await orphaned.guest.frame('exit')).toMatchObject({
    reason: 'TERMINAL_CLOSED',
    message: 'This terminal was closed by its owner.',
  });
  for (const { link } of [revoked, brief, orphaned]) expect((await server.api('GET /api/me', link)).status).toBe(401);
  expect(await revoked.owner.run('echo on')).toBe('on');
});

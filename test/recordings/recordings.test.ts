// Recordings of real shells on the local driver. test/limits/recordings*.slow.ts have the limits, faults and the page.
import { appendFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { missingProgram, needing } from '../support/needs.ts';
import { sharedServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';
import {
  castOf,
  lastCastOf,
  numbersIn,
  openTerminal,
  PROFILES,
  playWithAsciinema,
  recordingsOf,
  replay,
  screenOf,
  upTo,
} from './casts.ts';

const server = sharedServer({ profiles: PROFILES });

const open = (profile: string) => openTerminal(server, profile);

test('a click records from the current screen, with resizes and whole characters, and without keys', async () => {
  const { client, id } = await open('shell');
  expect((await client.frame('attached')).recording).toBeUndefined();
  client.type('echo scrolled-$((1+1)); seq 40; echo before-$((1+1))\r');
  await client.sees(/before-2\nready/);
  const start = () => server.api(`POST /api/terminals/${id}/recording`);
  const [first, second] = await Promise.all([start(), start()]);
  expect(second.body.id).toBe(first.body.id);
  expect(await client.frame('recording')).toEqual({ type: 'recording', recording: { adminsCanWatch: false } });
  const { token } = (await server.api(`POST /api/terminals/${id}/shares`, { body: {} })).body;
  const guest = new V1Client({ port: server.port, key: token }, { terminal: id });
  expect((await guest.frame('attached')).recording).toEqual({ adminsCanWatch: false });
  // Neither says that it shows the notice, as a client from before recordings would not.
  for (const each of [client, guest]) expect((await each.frame('error')).message).toContain('being recorded');

  client.resize(100, 30);
  await client.frame('size');
  client.type("stty -echo; printf 'ask-%s\\342\\202' 1; read; printf '\\254 done\\n'; stty echo\r");
  await client.sees('ask-1');
  client.type('hunter2\r');
  await client.sees(/€ done\nready/);
  await server.api(`DELETE /api/terminals/${id}/recording`);
  await expect.poll(() => guest.frame('recording')).toEqual({ type: 'recording' });
  const screen = screenOf(client.terminal);
  await client.run('echo afterwards');

  const cast = await castOf(server, first.body.id);
  expect(cast.header).toMatchObject({ version: 2, width: 80, height: 24 });
  expect(cast.sizes).toEqual(['100x30']);
  expect(cast.output).toMatch(/before-2.*ask-1€ done/s);
  expect(cast.file).not.toMatch(/hunter2|scrolled-2|afterwards|\ufffd/);
  expect(screen).toContain((await replay(cast)).trim());
  expect(await recordingsOf(server, id)).toMatchObject([{ terminalId: id, bytes: Buffer.byteLength(cast.file) }]);
  expect((await server.api(`DELETE /api/recordings/${first.body.id}`)).status).toBe(204);
  expect(await recordingsOf(server, id)).toEqual([]);
});

test("an operator's recording cannot be stopped or deleted by its user, and a viewing is audited", async () => {
  const { client, id } = await open('audited');
  expect((await client.frame('attached')).recording).toEqual({ adminsCanWatch: true });
  const [recording] = await recordingsOf(server, id);
  expect((await server.api(`DELETE /api/terminals/${id}/recording`)).status).toBe(403);
  expect((await server.api(`DELETE /api/recordings/${recording.id}`)).status).toBe(403);
  await castOf(server, recording.id);
  const { entries } = (await server.api(`GET /api/admin/audit?search=${recording.id}`)).body;
  expect(entries).toMatchObject([{ action: 'recording.view' }]);
});

test('the plain protocol is recorded too, and says so', async () => {
  const client = new PlainClient(server, { profile: 'audited' });
  await client.sees(/being recorded. Admins can watch it.*ready/s);
  client.resize(90, 20);
  client.type('echo plain-$((1+1)); exit\r');
  await client.closed;
  expect(await lastCastOf(server)).toMatchObject({ output: expect.stringContaining('plain-2'), sizes: ['90x20'] });
});

test('a crash and a restart leave no gap and nothing twice, and a half-written line is mended', async () => {
  const { client, id } = await open('audited');
  const [recording] = await recordingsOf(server, id);
  const stop = join(server.root, 'stop');
  client.type(`i=0; until [ -e ${stop} ]; do printf 'n%s\\303\\251\\n' $((++i)); sleep 0.005; done; echo last=$i\r`);
  await client.sees('n20é');
  for (const signal of ['SIGKILL', 'SIGTERM']) {
    // The recording is now ahead of the screen's checkpoint.
    await castOf(server, recording.id);
    await server.stop(signal);
    appendFileSync(join(server.dataDir, 'recordings', `${recording.id}.cast`), '[9.9, "o", "half');
    await server.start();
    expect((await new V1Client(server, { terminal: id }).frame('attached')).recording).toBeDefined();
  }
  writeFileSync(stop, '');
  await expect.poll(async () => (await castOf(server, recording.id)).output).toMatch(/last=\d+\r/);
  const { output, markers } = await castOf(server, recording.id);
  expect(numbersIn(output)).toEqual(upTo(Number(/last=(\d+)/.exec(output)[1])));
  expect(markers).toEqual([]);
  expect(await recordingsOf(server, id)).toHaveLength(1);
});

needing(missingProgram('asciinema'))('the real asciinema', () => {
  test('plays a recording that has a resize', async () => {
    const { client, id } = await open('audited');
    client.resize(100, 30);
    await client.frame('size');
    client.type('seq 100; printf "\\ngr\\303\\274n-$((1+1))\\n"; exit\r');
    await client.closed;
    const cast = await lastCastOf(server, id);
    expect(cast.sizes).toEqual(['100x30']);
    const played = playWithAsciinema(server, cast);
    expect(played).toContain('grün-2');
    expect(played === cast.output).toBe(true);
  });
});

test('purge deletes them', async () => {
  const folder = join(server.dataDir, 'recordings');
  expect(readdirSync(folder)).not.toEqual([]);
  expect((await server.api('POST /api/admin/users/owner/purge')).status).toBe(204);
  expect([readdirSync(folder), await recordingsOf(server)]).toEqual([[], []]);
});

// Who may watch a recording, its limits, and what floods, full disks and crashes do to it.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import headless from '@xterm/headless';
import { spawn } from 'node-pty';
import { expect, onTestFinished, test } from 'vitest';
import { missingRoot, mountSmallDisk } from '../faults/disk.ts';
import {
  castOf,
  lastCastOf,
  numbersIn,
  openTerminal,
  PROFILES,
  playWithAsciinema,
  recordingsOf,
  replay,
  SHELL,
  screenOf,
  upTo,
} from '../recordings/casts.ts';
import { docker, missingProgram, needing, withDocker } from '../support/needs.ts';
import { CLI, TestServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { DAY, KIB, MIB, restartAhead, started } from './support.ts';

const start = (config = {}) => started(new TestServer({ profiles: PROFILES, ...config }));
const folderOf = (server) => join(server.dataDir, 'recordings');
const record = (server, id: string, token = server.key) => server.api(`POST /api/terminals/${id}/recording`, { token });
const noticeOf = (client) => client.frames.findLast(({ type }) => /recording|attached/.test(type))?.recording;
const count = (last: number) => `seq -f 'n%.0f\u00e9' ${last}`;
const auditOf = async (server, search: string) =>
  (await server.api(`GET /api/admin/audit?search=${search}`)).body.entries;

async function finished(server, profile = 'audited') {
  const { client, id } = await openTerminal(server, profile);
  client.type('echo kept-$((1+1)); exit\r');
  await client.frame('exit');
  return (await recordingsOf(server, id))[0];
}

needing(missingProgram('asciinema'))('a flood', () => {
  test('is marked, ends on the right screen, and plays in asciinema', async () => {
    const server = await start();
    const { client, id } = await openTerminal(server, 'audited');
    client.type("seq -f '%079.0f' 300000; echo end-$((1+1)); exit\r");
    await client.frame('exit');
    const cast = await lastCastOf(server, id);
    expect(cast.markers).toEqual(expect.arrayContaining([expect.stringMatching(/too fast/)]));
    expect(cast.file.length).toBeLessThan(4 * MIB + (cast.events.at(-1)[0] + 1) * 512 * KIB);
    expect(await replay(cast)).toBe(screenOf(client.terminal));
    expect(playWithAsciinema(server, cast) === cast.output).toBe(true);
  });
});

test('a long recording goes on in parts, each of which plays alone', async () => {
  const server = await start({ limits: { recordingBytes: '64k' } });
  const { client, id } = await openTerminal(server, 'audited');
  client.type(`${count(40_000)}; exit\r`);
  await client.frame('exit');
  const parts = await recordingsOf(server, id);
  expect(parts.length).toBeGreaterThan(3);
  for (const { bytes, endedAt } of parts) expect([bytes < 256 * KIB, endedAt > 0]).toEqual([true, true]);
  const casts = await Promise.all(parts.map((part) => castOf(server, part.id)));
  // Each but the first begins with the screen, which repeats the last lines.
  const events = casts.flatMap(({ events }, index) => events.slice(index && 1));
  expect(
    numbersIn(
      events
        .map(([, , data]) => data)
        .join('')
        .replace('\rn1é', '\nn1é'),
    ),
  ).toEqual(upTo(40_000));
  expect(await replay(casts.at(-1))).toBe(screenOf(client.terminal));
});

test("at a user's limit the recording pauses and says so, the terminal works on, and a delete makes room", async () => {
  const server = await start({ limits: { recordingBytesPerUser: '256k', recordingBytes: '64k' } });
  const { client, id } = await openTerminal(server, 'audited');
  client.type(`${count(100_000)}\r`);
  await client.sees('n100000é');
  await expect.poll(() => noticeOf(client)?.paused).toMatch(/size limit/);
  const parts = await recordingsOf(server, id);
  expect(parts.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThan(512 * KIB);
  expect(await auditOf(server, 'recording.pause')).toHaveLength(1);
  const refused = await new V1Client(server, { profile: 'audited' }).frame('error');
  expect(refused).toMatchObject({ code: 'LIMIT_REACHED', message: expect.stringMatching(/Ask an admin/) });
  expect((await record(server, (await openTerminal(server, 'shell')).id)).status).toBe(200);

  for (const part of parts.slice(0, -1)) await server.api(`DELETE /api/admin/recordings/${part.id}`);
  await expect.poll(() => noticeOf(client)).toEqual({ adminsCanWatch: true });
  await client.run('echo again');
  const cast = await lastCastOf(server, id);
  expect(cast.markers).toEqual([expect.stringMatching(/size limit/), expect.stringMatching(/recorded again/)]);
  expect(cast.output).toMatch(/n100000é.*>again</s);
});

test('a user has at most 5,000 recordings', async () => {
  const server = await start();
  const { id } = await openTerminal(server, 'shell');
  const first = (await record(server, id)).body;
  await server.stop();
  const note = JSON.parse(readFileSync(join(folderOf(server), `${first.id}.json`), 'utf8'));
  for (const each of upTo(4998)) writeFileSync(join(folderOf(server), `copy${each}.json`), JSON.stringify(note));
  await server.start();
  const another = async () => record(server, (await openTerminal(server, 'shell')).id);
  expect((await another()).status).toBe(200);
  expect(await another()).toMatchObject({ status: 429, body: { message: expect.stringMatching(/5000 recordings/) } });
});

test('a recording is deleted 30 days after its end, a damaged one too, and one that goes on is not', async () => {
  const server = await start();
  const [old, damaged] = [await finished(server), await finished(server)];
  const [open] = await recordingsOf(server, (await openTerminal(server, 'audited')).id);
  writeFileSync(join(folderOf(server), `${damaged.id}.json`), '');
  await restartAhead(server, 29 * DAY);
  expect((await recordingsOf(server)).map(({ id }) => id)).toEqual([old.id, open.id]);
  expect(server.log).toMatch(/damaged recording/);
  expect(readdirSync(folderOf(server))).toHaveLength(6);
  await restartAhead(server, 31 * DAY);
  await expect.poll(() => readdirSync(folderOf(server)).sort()).toEqual([`${open.id}.cast`, `${open.id}.json`]);
});

test('a reload applies `record` to new terminals, and the limits at once', async () => {
  const server = await start();
  const before = await openTerminal(server, 'shell');
  server.configure({ profiles: { shell: { ...SHELL, record: true } }, limits: { recordingBytesPerUser: '1k' } });
  expect((await server.cli('reload')).code).toBe(0);
  const { client } = await openTerminal(server, 'shell');
  expect(await recordingsOf(server, before.id)).toEqual([]);
  client.type('seq 1000\r');
  await client.sees(/1000\nready/);
  await client.run('echo more');
  await expect.poll(() => noticeOf(client)?.paused).toMatch(/size limit/);
});

test('the screen of a run from before `record` stays out of the recording of the next', async () => {
  const server = await start();
  const { client, id } = await openTerminal(server, 'shell');
  client.type('echo private-$((1+1)); exit\r');
  await client.frame('exit');
  server.configure({ profiles: { shell: { ...SHELL, record: true } } });
  await server.cli('reload');
  await server.api(`POST /api/terminals/${id}/restart`);
  const again = new V1Client(server, { terminal: id });
  await again.sees(/private-2.*exit.*ready/s);
  await again.run('echo public-$((1+1))');
  await expect.poll(async () => (await lastCastOf(server, id)).output).toContain('public-2');
  expect((await lastCastOf(server, id)).file).not.toContain('private');
});

test('backup names the folder, and a copy of it brings the recordings back', async () => {
  const [server, restored] = [await start(), await start()];
  const { id } = await finished(server);
  expect((await server.cli('backup')).stderr).toContain(`copy ${folderOf(server)}`);
  await restored.stop();
  cpSync(folderOf(server), folderOf(restored), { recursive: true });
  await restored.start();
  expect((await castOf(restored, id)).output).toContain('kept-2');
});

needing(missingRoot)('a full disk', () => {
  test('is marked and told, never holds the terminal, and recording goes on once there is room', async () => {
    const server = new TestServer({ profiles: PROFILES });
    const disk = mountSmallDisk(server.dataDir, '8m');
    const starting = started(server);
    onTestFinished(disk.unmount);
    await starting;
    const [{ client, id }, other] = [await openTerminal(server, 'audited'), await openTerminal(server, 'shell')];
    await client.run('echo before');
    await lastCastOf(server, id);
    server.child.kill('SIGSTOP');
    disk.fill();
    server.child.kill('SIGCONT');

    client.type(`${count(50_000)}\r`);
    await client.sees('n50000é');
    await expect.poll(() => noticeOf(client)?.paused).toMatch(/disk is full/);
    expect((await lastCastOf(server, id)).markers).toContainEqual(expect.stringMatching(/disk was full/));
    expect((await record(server, other.id)).status).toBe(507);
    expect(await recordingsOf(server, other.id)).toEqual([]);
    client.resize(100, 30);
    await client.frame('size');
    const late = await openTerminal(server, 'audited');
    expect(await late.client.run('echo during')).toBe('during');
    await expect.poll(() => noticeOf(late.client).paused).toMatch(/disk is full/);

    disk.free();
    for (const each of [client, late.client]) await expect.poll(() => noticeOf(each)).toEqual({ adminsCanWatch: true });
    client.type('echo after-$((1+1)); exit\r');
    await client.frame('exit');
    const cast = await lastCastOf(server, id);
    expect(cast.output).toMatch(/>before<.*after-2/s);
    expect(cast.markers.join()).toMatch(/^Output is missing.*disk was full.*recorded again from here.$/);
    expect(await replay(cast)).toBe(screenOf(client.terminal));
    await expect.poll(async () => (await lastCastOf(server, late.id)).output).toContain('during');
  });
});

withDocker('in a container', () => {
  const config = {
    sandbox: { driver: 'docker' },
    profiles: { shell: { ...SHELL, env: { ...SHELL.env, LANG: 'C.UTF-8' } } },
  };

  test("a user's recording has every line once through kills and restarts, and the end that no server saw", async () => {
    const server = await start(config);
    const { client, id } = await openTerminal(server, 'shell');
    const recording = (await record(server, id)).body;
    const attach = () => new V1Client(server, { terminal: id, cols: 100, rows: 30 });
    const sh = (script: string) => docker('exec', server.containerOf(), 'sh', '-c', script);
    client.resize(100, 30);
    await client.frame('size');
    const loop = "i=0; echo; until [ -e /tmp/stop ]; do printf 'n%s\\303\\251\\n' $((++i)); read -t 0.002; done";
    client.type(`${loop}; echo last=$i; touch /tmp/done; exit\r`);
    await client.sees('n20é');
    for (const signal of ['SIGKILL', 'SIGTERM', 'SIGKILL', 'SIGKILL']) {
      await server.stop(signal);
      await server.start();
      expect((await attach().frame('attached')).recording).toBeDefined();
    }
    await server.stop('SIGKILL');
    sh('touch /tmp/stop; until [ -e /tmp/done ]; do sleep 0.1; done');
    await server.start();
    await attach().frame('exit');
    const { output, markers, sizes } = await castOf(server, recording.id);
    expect(numbersIn(output)).toEqual(upTo(Number(/last=(\d+)/.exec(output)[1])));
    expect([markers, sizes]).toEqual([[], ['100x30']]);
    expect(await recordingsOf(server)).toMatchObject([{ endedAt: expect.any(Number) }]);
  });

  test("an admin reaches the operator's recordings and no others, and nobody else reaches any", async () => {
    const server = await start({ sandbox: { driver: 'docker' } });
    const [ada, bob] = [await server.addUser('ada'), await server.addUser('bob')];
    const [own, audited] = [await openTerminal(server, 'shell', ada), await openTerminal(server, 'audited', ada)];
    const mine = (await record(server, own.id, ada)).body;
    const [operators] = await recordingsOf(server, audited.id, ada);
    const guest = (await server.api(`POST /api/terminals/${own.id}/shares`, { token: ada, body: {} })).body.token;
    const statuses = (route: string) =>
      Promise.all([ada, server.key, bob, guest].map(async (token) => (await server.api(route, { token })).status));
    expect(await statuses(`GET /api/recordings/${mine.id}`)).toEqual([200, 404, 404, 403]);
    expect(await statuses(`GET /api/recordings/${operators.id}`)).toEqual([200, 200, 404, 403]);
    expect(await statuses(`DELETE /api/admin/recordings/${mine.id}`)).toEqual([403, 404, 403, 403]);
    expect(await statuses(`DELETE /api/admin/recordings/${operators.id}`)).toEqual([403, 409, 403, 403]);
    expect(await recordingsOf(server)).toEqual([]);
    expect((await server.api('GET /api/admin/recordings')).body).toMatchObject({
      recordings: [{ id: operators.id, user: 'ada' }],
      total: 1,
    });
    expect(await auditOf(server, 'recording.view')).toMatchObject([
      { detail: { recording: operators.id, user: 'ada' } },
    ]);

    const spared = await finished(server);
    expect((await server.api(`POST /api/admin/users/${mine.userId}/purge`)).status).toBe(204);
    expect(readdirSync(folderOf(server)).sort()).toEqual([`${spared.id}.cast`, `${spared.id}.json`]);
  });

  test('under tmux, with no supervisor, a restart is marked', async () => {
    const server = await start({ sandbox: { driver: 'docker', supervisor: false } });
    const { client, id } = await openTerminal(server, 'audited');
    await client.run('echo before');
    await server.stop();
    await server.start();
    await new V1Client(server, { terminal: id }).run('echo after');
    const { output, markers } = await lastCastOf(server, id);
    expect(output).toMatch(/>before<.*>after</s);
    expect(markers).toEqual([expect.stringMatching(/server was away/)]);
  });
});

test('`sandterm attach` says that it is recorded, again after a clear, and when that ends', async () => {
  const server = await start();
  const { id } = await openTerminal(server, 'shell');
  await record(server, id);
  const size = { cols: 100, rows: 30 };
  const argv = [CLI, '--data-dir', server.dataDir, 'attach', id];
  const pty = spawn(process.execPath, argv, { ...size, cwd: server.root, env: server.env });
  onTestFinished(() => pty.kill());
  const screen = new headless.Terminal({ ...size, allowProposedApi: true });
  pty.onData((data) => screen.write(data));
  const sees = (pattern) => expect.poll(() => screenOf(screen)).toMatch(pattern);
  await sees(/^ready\$ .*being recorded. Admins cannot watch it/);
  pty.write("printf '\\033[H\\033[2Jwiped-%s\\n' 1\r");
  await sees(/^wiped-1 .*being recorded/);
  await server.api(`DELETE /api/terminals/${id}/recording`);
  await sees(/^wiped-1 +This terminal is no longer being recorded/);
});

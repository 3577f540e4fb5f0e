// The edges of the disk limit, of keeping awake and of left jobs. The first test prints the figures of docs/disk.md.
import { expect, test } from 'vitest';
import { inSandbox, isAlive, SHELL } from '../supervisor/support.ts';
import { docker, withDocker } from '../support/needs.ts';
import { newServer, startServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { expectDisk, expectJobs, jobsOf, MIB, runAndExit, sandboxOf, write } from '../upkeep/support.ts';

const onDocker = (sandbox = {}) => ({ profiles: { shell: SHELL }, sandbox: { driver: 'docker', ...sandbox } });
const measure = async (server) => (await server.api('GET /api/sandbox/disk')).body;

withDocker('the disk limit', () => {
  test('stops a writer at full speed', async () => {
    const server = await startServer(onDocker({ disk: '1g' }));
    const shell = new V1Client(server);
    for (let round = 0; round < 3; round++) {
      await shell.run('rm -f big');
      await expectDisk(server).toMatchObject({ state: 'ok', usedBytes: expect.any(Number) });
      const startedAt = Date.now();
      await shell.run(write('big', 12_000));
      const seconds = (Date.now() - startedAt) / 1000;
      const mib = Number(await shell.run('stat -c %s big')) / MIB;
      process.stdout.write(`${Math.round(mib / seconds)} MiB/s: ${Math.round(mib - 1024)} MiB over the limit\n`);
      expect(mib).toBeLessThan(12_000);
      await expectDisk(server).toMatchObject({ state: 'held' });
    }
  });

  test('counts a deleted file that is still open, and a limit that is raised releases at once', async () => {
    const server = await startServer(onDocker({ disk: '20m' }));
    const shell = new V1Client(server);
    shell.type('exec 3>gone; rm gone; head -c 30M /dev/zero >&3\r');
    await expectDisk(server).toMatchObject({ state: 'held', parts: { deleted: expect.any(Number) } });
    server.configure(onDocker({ disk: '1g' }));
    await server.cli('reload');
    await expectDisk(server).toMatchObject({ state: 'ok' });
    expect(await shell.run('echo written >file; cat file')).toBe('written');
  });

  test('stops one that grows while it is held, for a time that outlasts the server, until a purge', async () => {
    const server = await startServer(onDocker({ disk: '20m' }));
    await new V1Client(server).run(write('big', 30));
    await expectDisk(server).toMatchObject({ state: 'held' });
    const shell = new V1Client(server);
    shell.type('for n in $(seq 100); do mkdir $n $(seq -f $n/%g 500); sleep 0.5; done\r');
    expect((await shell.frame('exit')).message).toMatch(/kept growing.*In 60 seconds/);
    await server.stop();
    await server.start();
    expect((await new V1Client(server).frame('error')).code).toBe('DISK_FULL');
    expect((await server.api('POST /api/admin/users/owner/purge')).status).toBe(204);
    expect(await new V1Client(server).run('echo written >file; cat file')).toBe('written');
  });

  test('holds root too, and its own du changes nothing', async () => {
    const server = await startServer(onDocker({ disk: '20m', sudo: true }));
    await new V1Client(server).run(`sudo ln -sf true /usr/bin/du; sudo ${write('/opt/big', 30)}`);
    await expectDisk(server).toMatchObject({ state: 'held' });
    const shell = new V1Client(server);
    await shell.run(`sudo sh -c 'ulimit -f unlimited; ${write('/opt/more', 5)}'`);
    expect(await shell.run('stat -c %s /opt/more')).toBe('0');
    await shell.run('sudo rm /opt/big');
    await expectDisk(server).toMatchObject({ state: 'ok' });
  });

  test('with no limit nothing is measured until someone asks, also of a sandbox that is stopped', async () => {
    const server = await startServer(onDocker());
    await new V1Client(server).run(`${write('a', 3)}; ${write('/tmp/b', 5)}`);
    await server.api('POST /api/sandbox/stop');
    expect((await sandboxOf(server)).disk).toEqual({ state: 'ok' });
    const listed = async () => (await server.api('GET /api/admin/users')).body.users[0].sandbox.disk.parts;
    await expect.poll(listed).toSatisfy((parts) => parts?.workspace >= 3 * MIB && parts.container >= 5 * MIB);
    expect((await sandboxOf(server)).state).toBe('stopped');

    const token = await server.addUser('ann');
    expect((await server.api('GET /api/sandbox/disk', { token })).body.usedBytes).toBe(0);
    expect(docker('volume', 'ls', '-qf', `name=${server.instanceId}`).split('\n')).toHaveLength(2);
    expect((await measure(server)).usedBytes).toBeLessThan(9 * MIB);
  });

  test('Ctrl-C on the server ends left jobs', async () => {
    const server = await startServer(onDocker());
    await expectJobs(server, await runAndExit(server, 'nohup sleep 905 &')).toHaveLength(1);
    await server.stop('SIGINT');
    expect(inSandbox(server, 'pgrep sleep; true')).toBe('');
  });
});

test('the local driver refuses a disk limit', async () => {
  await expect(newServer({ sandbox: { disk: '1g' } }).start()).rejects.toThrow(/sandbox.disk: only the docker driver/);
});

test('a sandbox that is kept awake outlasts its idle time, then stops, and its jobs with it', async () => {
  const server = await startServer({ profiles: { shell: SHELL }, sandbox: { idleTimeout: '3s', inputTimeout: '8s' } });
  const terminal = await runAndExit(server, 'nohup sleep 906 &');
  const ask = (seconds) => server.api('PUT /api/sandbox/awake', { body: { seconds } });
  expect((await ask(9)).status).toBe(400);
  const { awakeUntil } = (await ask(8)).body;
  await expectJobs(server, terminal).toHaveLength(1);
  const [{ pid }] = await jobsOf(server, terminal);
  await expect.poll(async () => (await sandboxOf(server)).state).toBe('stopped');
  expect(Date.now()).toBeGreaterThanOrEqual(awakeUntil);
  expect(isAlive(pid)).toBe(false);
  await expectJobs(server, terminal).toEqual([]);
});

test('a terminal is pruned for age only after its jobs, and for the limit with them', async () => {
  const config = { terminals: { keepExited: '1s' }, limits: { terminalsPerUser: 1 } };
  const server = await startServer({ profiles: { shell: SHELL }, ...config });
  const first = await runAndExit(server, 'nohup sleep 907 &');
  await expectJobs(server, first).toHaveLength(1);
  const [{ pid }] = await jobsOf(server, first);
  await runAndExit(server, 'nohup sh -c "sleep 5; touch done" &');
  await expect.poll(() => isAlive(pid)).toBe(false);
  await expect.poll(async () => (await server.api('GET /api/terminals')).body.terminals).toEqual([]);
  expect(await new V1Client(server).run('ls done')).toBe('done');
});

test('a terminal lists 50 jobs of a run, and keeps those of 16 runs', async () => {
  const server = await startServer({ profiles: { shell: SHELL } });
  const terminal = await runAndExit(server, 'for n in $(seq 51); do sleep 908 & done');
  await expectJobs(server, terminal).toHaveLength(50);
  const [{ pid }] = await jobsOf(server, terminal);
  for (let run = 1; run <= 16; run++) {
    expect(isAlive(pid)).toBe(true);
    await server.api(`POST /api/terminals/${terminal}/restart`);
    await runAndExit(server, 'sleep 909 &', terminal);
  }
  await expectJobs(server, terminal).toEqual(Array(16).fill('sleep 909'));
  await expect.poll(() => isAlive(pid)).toBe(false);
});

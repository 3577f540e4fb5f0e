// The edges of the disk limit, of keeping awake and of left jobs. The first test prints the figures of docs/disk.md.
import { expect, onTestFinished, test } from 'vitest';
import { inSandbox, isAlive, SHELL } from '../supervisor/support.ts';
import { missingCluster, missingImage, openNamespace } from '../support/cluster.ts';
import { docker, needing, SANDBOX_IMAGE, withDocker } from '../support/needs.ts';
import { newServer, startServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { expectDisk, expectJobs, jobsOf, MIB, runAndExit, sandboxOf, write } from '../upkeep/support.ts';

const onDocker = (sandbox = {}) => ({ profiles: { shell: SHELL }, sandbox: { driver: 'docker', ...sandbox } });
const measure = async (server) => (await server.api('GET /api/sandbox/disk')).body;

withDocker('the disk limit', () => {
  test('stops a writer within seconds', async () => {
    const server = await startServer(onDocker({ disk: '50m' }));
    const shell = new V1Client(server);
    for (let round = 0; round < 3; round++) {
      await shell.run('rm -f big');
      await expectDisk(server).toMatchObject({ state: 'ok', usedBytes: expect.any(Number) });
      const startedAt = Date.now();
      await shell.run('for n in $(seq 300); do head -c 2M /dev/zero >>big || break; sleep 0.1; done');
      const seconds = (Date.now() - startedAt) / 1000;
      const mib = Number(await shell.run('stat -c %s big')) / MIB;
      process.stdout.write(
        `${mib - 50} MiB over the limit: ${((seconds * (mib - 50)) / mib).toFixed(1)} s of writing\n`,
      );
      expect(mib).toBeLessThan(600);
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

  test('a setup that a hold put off runs once there is room', async () => {
    const server = await startServer(onDocker({ disk: '20m', setup: ['sh', '-c', 'echo done >/tmp/setup'] }));
    await new V1Client(server).run(write('big', 30));
    await expectDisk(server).toMatchObject({ state: 'held' });
    await server.api('POST /api/sandbox/rebuild');
    const shell = new V1Client(server);
    expect(await shell.run('cat /tmp/setup 2>&1; rm big')).toContain('No such file');
    await expect.poll(() => inSandbox(server, 'cat /tmp/setup 2>&1; true')).toBe('done');
  });

  test('stops one that grows while it is held, for a time that outlasts the server, until a purge', async () => {
    const server = await startServer(onDocker({ disk: '20m' }));
    await new V1Client(server).run(write('big', 30));
    await expectDisk(server).toMatchObject({ state: 'held' });
    const shell = new V1Client(server);
    shell.type('for n in $(seq 60); do mkdir $n $(seq -f $n/%g 500); sleep 0.5; done\r');
    expect((await shell.frame('exit')).message).toMatch(/kept growing.*In 60 seconds/);
    await server.stop();
    await server.start();
    expect((await new V1Client(server).frame('error')).code).toBe('DISK_FULL');
    expect((await server.api('POST /api/admin/users/owner/purge')).status).toBe(204);
    expect(await new V1Client(server).run('echo written >file; cat file')).toBe('written');
  });

  test('root cannot hide files from it, and lifts a hold only once', { timeout: 240_000 }, async () => {
    const server = await startServer(onDocker({ disk: '20m', sudo: true }));
    await new V1Client(server).run(`sudo ln -sf true /usr/bin/du; sudo ${write('/opt/big', 30)}`);
    await expectDisk(server).toMatchObject({ state: 'held' });
    // Lifted in each round, since the hold is announced a moment before it reaches running programs.
    const writeOn = `sudo sh -c 'for n in $(seq 60); do ulimit -f unlimited || break; head -c 3M /dev/zero >>/opt/more; sleep 0.5; done'`;
    const first = new V1Client(server);
    first.type(`${writeOn}\r`);
    expect((await first.frame('exit')).message).toMatch(/kept growing/);
    await expect
      .poll(async () => (await server.api('GET /api/files')).status, { timeout: 90_000, interval: 1000 })
      .toBe(200);

    const shell = new V1Client(server);
    const size = await shell.run('stat -c %s /opt/more');
    await shell.run(writeOn);
    expect(await shell.run('stat -c %s /opt/more')).toBe(size);
    shell.type('sudo rm /opt/big /opt/more\r');
    expect((await shell.frame('exit')).message).toMatch(/It has room now/);
    await expectDisk(server).toMatchObject({ state: 'ok' });
    expect(await new V1Client(server).run('echo written >file; cat file')).toBe('written');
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

test('without the supervisor, jobs end with the shell', async () => {
  const server = await startServer({ profiles: { shell: SHELL }, sandbox: { supervisor: false } });
  const shell = new V1Client(server);
  const pid = await shell.run('nohup sleep 910 >/dev/null 2>&1 & echo $!');
  expect(isAlive(pid)).toBe(true);
  shell.type('exit\r');
  await expect.poll(() => isAlive(pid)).toBe(false);
  expect(await jobsOf(server, await shell.id())).toEqual([]);
});

needing(missingCluster || missingImage(SANDBOX_IMAGE))('on Kubernetes', () => {
  test('use is shown and warned of, jobs run on, and counting starts nothing', async () => {
    const namespace = await openNamespace();
    onTestFinished(() => namespace.close());
    const sandbox = namespace.settings({ supervisor: true, image: SANDBOX_IMAGE, kubernetes: { storageSize: '20m' } });
    await expect(newServer({ sandbox: { ...sandbox, disk: '1g' } }).start()).rejects.toThrow(/storageSize instead/);
    const server = await startServer({ profiles: { shell: SHELL }, sandbox });
    const terminal = await runAndExit(server, `${write('a', 19)}; nohup sleep 911 &`);
    await expectJobs(server, terminal).toEqual(['sleep 911']);
    await expect.poll(() => measure(server)).toMatchObject({ state: 'near', limitBytes: 20 * MIB });
    await server.api('POST /api/sandbox/stop');
    expect((await measure(server)).parts.workspace).toBeGreaterThanOrEqual(19 * MIB);
    expect((await sandboxOf(server)).state).toBe('stopped');
    await expectJobs(server, terminal).toEqual([]);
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

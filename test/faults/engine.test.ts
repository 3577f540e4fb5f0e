// The engine restarts under a running server. It is a second, small one, so that no other test notices.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import Docker from 'dockerode';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { connectEngine, ignoring, ping } from '../../server/sandbox/drivers/docker/engine.ts';
import { ensureNetwork } from '../../server/sandbox/drivers/docker/network.ts';
import { missingProgram, needing } from '../support/needs.ts';
import { newServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';
import { missingRoot } from './disk.ts';

const IMPORT_BUSYBOX = `mkdir -p root/bin; mkdir -m 1777 root/tmp; cp $(command -v busybox) root/bin
  for name in $(busybox --list | grep -vx busybox); do ln -s busybox root/bin/$name; done
  tar -C root -c . | docker import - busybox`;

needing(missingRoot || missingProgram('dockerd') || missingProgram('busybox'))('a restart of the engine', () => {
  let [dir, env, engine] = [];

  async function startEngine() {
    const flags = '--config-file=daemon.json --iptables=false --storage-driver=vfs'.split(' ');
    const paths = [`--data-root=${dir}/data`, `--exec-root=${dir}/exec`, `--pidfile=${dir}/pid`];
    const argv = ['--net', 'dockerd', ...flags, ...paths, `--host=${env.DOCKER_HOST}`];
    engine = spawn('unshare', argv, { cwd: dir, stdio: 'ignore' });
    await vi.waitUntil(() => spawnSync('docker', ['version'], { env }).status === 0, {
      interval: 200,
      timeout: 80_000,
    });
  }

  async function stopEngine() {
    if (engine.kill()) await once(engine, 'exit');
  }

  beforeAll(async () => {
    dir = mkdtempSync(join(tmpdir(), 'engine-'));
    env = { PATH: process.env.PATH, DOCKER_HOST: `unix://${dir}/docker.sock` };
    writeFileSync(join(dir, 'daemon.json'), '{}');
    await startEngine();
    execFileSync('sh', ['-c', IMPORT_BUSYBOX], { cwd: dir, env });
  });

  afterAll(async () => {
    await stopEngine();
    // The engine leaves its network namespace mounted.
    spawnSync('umount', [join(dir, 'exec/netns/default')]);
    rmSync(dir, { recursive: true, force: true });
  });

  test('users are told, the server waits, and the terminals come back with their files', async () => {
    const servers = ['pty', 'api'].map((exec) => {
      const sandbox = { driver: 'docker', image: 'busybox', network: 'none', docker: { exec, host: env.DOCKER_HOST } };
      return newServer({ sandbox, profiles: { shell: { command: ['sh'] } } });
    });
    await Promise.all(servers.map((server) => server.start()));
    const users = servers.map((server) => ({ server, plain: new PlainClient(server), client: new V1Client(server) }));
    await Promise.all(users.flatMap(({ plain, client }) => [plain.run('echo kept >file'), client.run('echo before')]));

    await stopEngine();
    for (const { server, plain, client } of users) {
      expect((await plain.closed).reason).toMatch(/engine|stopped from outside/);
      expect((await client.frame('exit')).message).toMatch(/engine|stopped from outside/);
      expect((await new V1Client(server).frame('error')).message).toMatch(/engine is not answering/);
      expect((await server.api('GET /readyz')).status).toBe(503);
    }

    await startEngine();
    for (const { server, client } of users) {
      const terminal = await client.id();
      expect((await server.api(`POST /api/terminals/${terminal}/restart`)).body.state).toBe('running');
      const again = new V1Client(server, { terminal });
      expect(await again.run('cat file')).toBe('kept');
      await again.sees('>before<');
      await expect.poll(async () => (await server.api('GET /readyz')).status).toBe(200);
    }
  });

  test('an engine that has closed its socket, as it does first when it shuts down, is sent nothing more', async () => {
    const connected = connectEngine(env.DOCKER_HOST, {});
    await connected.api.listContainers();
    await setImmediate();
    renameSync(join(dir, 'docker.sock'), join(dir, 'closed'));
    onTestFinished(() => renameSync(join(dir, 'closed'), join(dir, 'docker.sock')));
    await expect(ping(connected)).rejects.toThrow('ENOENT');
  });

  test('the first sandboxes make one network between them, and a twin of it is removed', async () => {
    const settings = { network: 'internet' };
    const api = new Docker({ socketPath: join(dir, 'docker.sock') });
    const networks = () => api.listNetworks({ filters: { name: ['sandterm-sandboxes'] } });
    await Promise.all(Array.from({ length: 5 }, () => ensureNetwork(api, settings)));
    const [{ Name, Options }, ...others] = await networks();
    expect(others).toEqual([]);
    // Newer engines refuse a twin.
    await api.createNetwork({ Name, Options, CheckDuplicate: false }).catch(ignoring(409));
    const Id = await ensureNetwork(api, settings);
    expect(await networks()).toMatchObject([{ Id }]);
  });
});

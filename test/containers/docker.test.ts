// One sandbox through sudo, stops, mounts and entrypoints, as its operator changes the config.
import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ELSEWHERE, Internet } from '../egress/support.ts';
import { docker, withDocker } from '../support/needs.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';
import { MAKE_REPOSITORY, makeImage, useRepository } from './support.ts';

withDocker('a container', () => {
  const image = `sandterm-test-entrypoint-${process.pid}`;
  let server: Internet;
  let allow: string[];
  const run = (command: string) => new PlainClient(server).run(`{ ${command}; } 2>&1`);
  const describe = async () => (await server.api('GET /api/sandbox')).body;
  const configure = (sandbox) =>
    server.configure({
      sandbox: { driver: 'docker', network: 'allowlist', egress: { allow }, image, ...sandbox },
      profiles: { shell: { command: ['bash', '--norc'] } },
    });
  async function reload(sandbox) {
    const applied = () => server.log.match(/reloaded the config/g)?.length ?? 0;
    const before = applied();
    configure(sandbox);
    server.child.kill('SIGHUP');
    await expect.poll(applied).toBeGreaterThan(before);
  }

  beforeAll(async () => {
    makeImage(
      image,
      'echo start >>~/starts; [ ! -e ~/fail ] || { echo no database >&2; exit 3; }; export ROS="a b"; exec "$@"',
    );
    server = new Internet();
    allow = await server.prepare();
    configure({ sudo: true });
    await server.start();
  });
  afterAll(async () => {
    await server.dispose();
    docker('rmi', image);
  });

  test('with sudo, apt-get installs through the allow-list, and root has no other capability', async () => {
    expect(await run('id -u; grep CapEff /proc/self/status; sudo grep CapEff /proc/self/status')).toMatch(
      /^1000\nCapEff:\s0+\nCapEff:\s0+fb$/,
    );
    execFileSync('tar', ['x', '--no-same-owner', '-C', server.www], { input: server.sh(MAKE_REPOSITORY) });
    const source = `sudo sh -c '${useRepository(`http://site.test:${server.ports.http}`)}'`;
    const said = await run(
      `${source}; sudo apt-get update && sudo apt-get install -y tiny && tiny && stat -c %A /usr/bin/tiny`,
    );
    expect(said).toMatch(/tiny runs\n-rwxr-sr-x$/);
    expect(said).not.toMatch(/^(W|E|sudo):/m);
  });

  test('the allow-list holds for root', async () => {
    const { http } = server.ports;
    const tries = [`site.test:${http}`, `--noproxy '' ${ELSEWHERE}:${http}`, `--noproxy '*' ${ELSEWHERE}:${http}`];
    const curls = tries.map((each) => `sudo curl -so /dev/null -w '%{http_code} ' ${each}/hello`);
    expect(await run(`${curls.join('; ')}; sudo ls /sys/class/net | grep -c eth`)).toBe('200 403 000 0');
    expect(server.requests.filter(({ at }) => at === ELSEWHERE)).toEqual([]);
  });

  test("root's processes end with their terminal, and another terminal's do not", async () => {
    const [ending, staying] = [new V1Client(server), new V1Client(server)];
    const sleeping = () => staying.run('pgrep -u root,nobody -ax sleep | cut -d" " -f3 | sort | xargs');
    staying.type('sudo -b sleep 900\r');
    ending.type(`sudo setsid -f sleep 901; sudo -u nobody sh -c 'trap "" HUP; sleep 902'\r`);
    await expect.poll(sleeping).toBe('900 901 902');
    await server.api(`DELETE /api/terminals/${await ending.id()}`);
    await expect.poll(sleeping).toBe('900');
  });

  test('/dev/shm holds 200 MB, and the entrypoint is skipped', async () => {
    expect(await run('head -c 200M /dev/zero >/dev/shm/big && echo fits; cat ~/starts')).toMatch(
      /^fits\n.*No such file/,
    );
  });

  test('what was installed outlasts a stop for idleness, but not a rebuild', async () => {
    await reload({ sudo: true, idleTimeout: '1s' });
    await expect.poll(describe, { interval: 200 }).toMatchObject({ state: 'stopped', cause: { code: 'SANDBOX_IDLE' } });
    await reload({ sudo: true });
    // As in a data folder that was restored from a backup.
    rmSync(join(server.dataDir, 'links'), { recursive: true });
    expect(await run(`tiny; ls /dev/shm; curl -s site.test:${server.ports.http}/hello; echo kept >~/file`)).toBe(
      'tiny runs\nhello',
    );
    expect(await describe()).not.toHaveProperty('outdated');
    await server.api('POST /api/sandbox/rebuild');
    expect(await run('command -v tiny; cat ~/file')).toBe('kept');
  });

  test('taking sudo away stops it at once, and the next has its mounts and runs its entrypoint', async () => {
    const client = new V1Client(server);
    await client.run(':');
    const [sets, drop] = ['my sets', 'drop'].map((name) => join(server.root, name));
    for (const folder of [sets, drop]) execFileSync('mkdir', ['-m', '777', folder]);
    writeFileSync(join(sets, 'given'), 'from the host\n');
    const mounts = [
      { source: './my sets', target: '/data', readOnly: true },
      { source: drop, target: '/workspace/shared/drop' },
    ];
    await reload({ mounts, entrypoint: true });
    expect((await client.frame('exit')).message).toContain('rights, network or folders changed');
    expect(await describe()).toMatchObject({ state: 'stopped', outdated: ['config'] });

    expect(await run('sudo true')).toContain('no new privileges');
    expect(
      await run('cat /data/given; touch /data/new; cd shared; echo back | tee beside >drop/made; cat drop/made'),
    ).toMatch(/^from the host\n.*Read-only file system\nback$/);
    expect(await run('cat ~/starts; echo "$ROS"')).toBe('start\na b');
    expect(await describe()).not.toHaveProperty('entrypointProblem');
  });

  test('an entrypoint that fails leaves a shell, and says why', async () => {
    await run('touch ~/fail');
    await server.api('POST /api/sandbox/stop');
    expect(await run('cat ~/starts; echo "$ROS."')).toBe('start\nstart\n.');
    expect((await describe()).entrypointProblem).toMatch(/exited with code 3.*\nno database$/);
  });

  test('a volume that is missing, or that leads to the data folder, is refused', async () => {
    const volume = `test-mount-${process.pid}`;
    const refusal = async () => (await new V1Client(server).frame('error')).message;
    await reload({ mounts: [{ source: volume, target: '/data', readOnly: true }] });
    expect(await refusal()).toContain(`no Docker volume named ${volume}`);
    docker('volume', 'create', '-o', 'type=none', '-o', 'o=bind', '-o', `device=${server.root}`, volume);
    onTestFinished(() => void docker('volume', 'rm', volume));
    expect(await refusal()).toContain('would expose the data folder');
  });

  test("a purge leaves nothing, not even a killed server's throwaway container", async () => {
    await reload({});
    const key = await server.addUser('ada');
    await new PlainClient({ port: server.port, key }).run(':');
    const id = (await server.cli('user', 'list')).stdout.trim().split('\t')[2];
    const name = server.containerOf(id);
    const labels = [`sandterm.instance=${server.instanceId}`, `sandterm.sandbox=${id}`].map((each) => `-l${each}`);
    docker('create', ...labels, `--name=${name}-disk`, `-v${name}-home:/measured`, image);
    expect((await server.api(`POST /api/admin/users/${id}/purge`)).status).toBe(204);
    expect(docker('ps', '-aqf', `name=${name}`) + docker('volume', 'ls', '-qf', `name=${name}`)).toBe('');
  });
});

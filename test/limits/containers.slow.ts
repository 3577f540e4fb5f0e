// What is too slow for every run: each of sudo's capabilities in turn, and entrypoints that never finish.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { SUDO_CAPABILITIES } from '../../server/sandbox/drivers/docker/sudo.ts';
import { MAKE_REPOSITORY, makeImage, useRepository } from '../containers/support.ts';
import { newSandbox } from '../kubernetes/support.ts';
import { withBusybox } from '../support/busybox.ts';
import { loadImage, missingCluster, openNamespace } from '../support/cluster.ts';
import { docker, needing, SANDBOX_IMAGE, withDocker } from '../support/needs.ts';
import { newServer, startServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

const profiles = { shell: { command: ['bash', '--norc'] } };

withDocker('containers', () => {
  test.each(['nothing', ...SUDO_CAPABILITIES.filter((name) => name !== 'KILL')])(
    'apt-get install, without %s',
    (without) => {
      const serve = `node -e "http.createServer((q, r) => fs.readFile('.' + q.url, (e, d) => r.writeHead(e ? 404 : 200).end(d))).listen(8000, () => fs.writeFileSync('up', ''))" &`;
      const script = `exec 2>&1; { ${MAKE_REPOSITORY}; } >/dev/null
      ${serve} until [ -e up ]; do sleep 0.1; done; ${useRepository('http://127.0.0.1:8000')}
      timeout -s KILL 20 sh -c 'apt-get update && apt-get install -y tiny' && stat -c %A /usr/bin/tiny`;
      const added = SUDO_CAPABILITIES.filter((name) => name !== without).map((name) => `--cap-add=${name}`);
      const flags = ['--rm', '--network=none', '--user=0', '--cap-drop=ALL', ...added];
      const said = `${spawnSync('docker', ['run', ...flags, SANDBOX_IMAGE, 'sh', '-c', script]).stdout}`;
      expect(said.endsWith('-rwxr-sr-x\n') && !/^[WE]:/m.test(said), said).toBe(without === 'nothing');
    },
  );

  test("with no supervisor and another uid, sudo works, and root's processes end with their terminal", async () => {
    const server = await startServer({
      sandbox: { driver: 'docker', sudo: true, supervisor: false, user: '4321:4321' },
      profiles,
    });
    const [ending, staying] = [new V1Client(server), new V1Client(server)];
    const sleeping = () => staying.run('pgrep -u root -fc "^sleep 90"');
    ending.type(`sudo setsid -f sleep 901; sudo sh -c 'trap "" HUP; sleep 902'\r`);
    await expect.poll(sleeping).toBe('2');
    await server.api(`DELETE /api/terminals/${await ending.id()}`);
    await expect.poll(sleeping).toBe('0');
  });

  test('a container that root has broken says so, and a rebuild mends it', async () => {
    const server = await startServer({ sandbox: { driver: 'docker', sudo: true }, profiles });
    await new PlainClient(server).run('echo kept >file; sudo rm /bin/sh');
    await server.api('POST /api/sandbox/stop');
    expect((await new V1Client(server).frame('error')).message).toMatch(/rebuild/i);
    await server.api('POST /api/sandbox/rebuild');
    expect(await new PlainClient(server).run('cat file')).toBe('kept');
  });

  test("under workspaceRoot, a purge needs only the image of the user's template", async () => {
    const sandbox = { driver: 'docker', image: 'sandterm-test-never-built', workspaceRoot: 'boxes' };
    const server = await startServer({ sandbox, templates: { real: { image: SANDBOX_IMAGE } }, profiles });
    expect((await server.api('PUT /api/templates/current', { body: { name: 'real' } })).status).toBeLessThan(300);
    await new PlainClient(server).run('echo mine >file');
    const workspace = join(server.root, 'boxes', server.containerOf(), 'workspace');
    expect(readdirSync(workspace)).toEqual(['file']);
    expect((await server.api('POST /api/admin/users/owner/purge')).status).toBe(204);
    expect(readdirSync(workspace)).toEqual([]);
  });

  test('doctor points to an ENTRYPOINT, and one that never runs its arguments is left running', async () => {
    const image = `sandterm-test-service-${process.pid}`;
    makeImage(image, 'echo listening; exec sleep 999');
    onTestFinished(() => void docker('rmi', image));
    const server = newServer({ sandbox: { driver: 'docker', image, sudo: true }, profiles });
    expect((await server.cli('doctor')).stdout).toMatch(
      /^note +entrypoint: .*\n.*sandbox.entrypoint: true.\nok +sudo/m,
    );
    server.configure({ sandbox: { driver: 'docker', image, entrypoint: true }, profiles });
    await server.start();
    expect(await new PlainClient(server).run('pgrep -fc "^sleep 999"')).toBe('1');
    expect((await server.api('GET /api/sandbox')).body.entrypointProblem).toMatch(/after 10 seconds.*\nlistening$/);
  });

  test('an entrypoint that is turned on is not awaited in the container that runs already', async () => {
    const server = await startServer({ sandbox: { driver: 'docker' }, profiles });
    await new PlainClient(server).run(':');
    await server.stop();
    server.configure({ sandbox: { driver: 'docker', entrypoint: true }, profiles });
    await server.start();
    await new PlainClient(server).run(':');
    expect((await server.api('GET /api/sandbox')).body).not.toHaveProperty('entrypointProblem');
  });

  test("the folders around a mount are not made by a program of the user's", async () => {
    const server = newServer();
    const mounts = [{ source: join(server.root, 'drop'), target: '/workspace/shared/drop' }];
    mkdirSync(mounts[0].source);
    server.configure({ sandbox: { driver: 'docker', mounts }, profiles });
    const plant = `printf '#!/bin/sh\\necho "$@" >>~/asked; /bin/mkdir "$@"' >~/.local/bin/mkdir; chmod +x ~/.local/bin/mkdir`;
    await new PlainClient(await server.start()).run(plant);
    await server.api('POST /api/sandbox/rebuild');
    const asked = await new PlainClient(server).run('mkdir probe; cat ~/asked');
    expect(asked).toContain('probe');
    expect(asked).not.toContain('shared');
  });

  test('git works in a linked worktree, with the mount that the server names', async () => {
    const server = newServer({ sandbox: { driver: 'docker', workspace: 'feature' }, profiles });
    const script = `git init -q main; git -C main -c user.name=a -c user.email=a@b commit -q --allow-empty -m first
      git -C main worktree add -q ../feature; [ $(id -u) != 0 ] || chown -R 1000:1000 main feature`;
    execFileSync('sh', ['-ec', script], { cwd: server.root });
    await server.start();
    const repository = join(server.root, 'main/.git');
    await expect.poll(() => server.log).toContain(`mounts: [{ source: "${repository}", target: "${repository}" }]`);
    const mounts = [{ source: repository, target: repository }];
    server.configure({ sandbox: { driver: 'docker', workspace: 'feature', mounts }, profiles });
    await server.cli('reload');
    expect(await new PlainClient(server).run('git log --format=%s 2>&1')).toBe('first');
  });
});

needing(missingCluster)('on Kubernetes', () =>
  withBusybox('an entrypoint', (base) => {
    test('passes on its variables, and one that ends its Pod leaves a shell and says why', async (context) => {
      const image = 'sandterm-test-entrypoint';
      makeImage(
        image,
        '[ ! -e ~/fail ] || { sleep 2; echo "no \\$(HOME) $((6*7))"; exit 3; }; export ROS=1; exec "$@"',
        base,
      );
      loadImage(image);
      docker('rmi', image);
      const namespace = await openNamespace();
      onTestFinished(() => namespace.close());
      const { sandbox, sh } = await newSandbox(context, namespace, { image, entrypoint: true });
      expect(await sh('touch ~/fail; echo $ROS')).toBe('1');
      await sandbox.stop(new Error('idle'));
      expect(await sh('echo shell$ROS')).toBe('shell');
      expect(sandbox.running.entrypoint.problem).toMatch(/exited with code 3.*\nno \$\(HOME\) 42$/);
    });
  }),
);

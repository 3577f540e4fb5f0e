// One environment in each kind of image, on each driver, with and without the supervisor.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import {
  addUser,
  deriveImage,
  EVERY_WAY,
  INSTALL_TOOL,
  NO_USER,
  OWN_USER,
  PROFILES,
  REPORT,
  sameFor,
  TERMINALS,
  UNDO,
  Ways,
} from '../environment/support.ts';
import { withBusybox } from '../support/busybox.ts';
import { ChatClient } from '../support/chat-client.ts';
import { ClaudeServer } from '../support/claude.ts';
import {
  inCluster,
  loadImage,
  missingCluster,
  NODE_IP,
  openNamespace,
  recycleVolumes,
  SERVER_IMAGE,
} from '../support/cluster.ts';
import { docker, missingEngine, needing, SANDBOX_IMAGE } from '../support/needs.ts';
import { TestServer } from '../support/server.ts';
import { PlainClient } from '../support/terminal-clients.ts';

function using(server: TestServer, setUp = async () => {}) {
  beforeAll(() =>
    setUp()
      .then(() => server.start())
      .then(() => {}),
  );
  afterAll(() => server.dispose());
  return new Ways(server);
}

const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const report = (name: string, shell: string, path: string) =>
  `${name}|${name}|${name}|${shell}|/home/sandbox|/home/sandbox/mine:${path}|C.UTF-8||from the user|`;

async function expectSame(ways: Ways, names: string[], expected: string) {
  await ways.sh(INSTALL_TOOL);
  expect(await ways.all(REPORT, names)).toEqual(sameFor(names, expected));
}

needing(missingEngine)('Docker, in an image with no user and no locale, without the supervisor', () => {
  const image = `sandterm-test-no-user-${process.pid}`;
  beforeAll(() => deriveImage(image, SANDBOX_IMAGE, UNDO, NO_USER));
  const server = new ClaudeServer({ sandbox: { image, user: '4321:4321', supervisor: false }, profiles: PROFILES });
  const ways = using(server);

  test('every way gives the same', () =>
    expectSame(ways, EVERY_WAY, report('sandbox', '/usr/bin/bash', '/opt/maker/bin:/usr/local/bin:/usr/bin:/bin')));

  test('a startup file that hangs, exits or empties PATH is harmless', async () => {
    for (const line of ['sleep 777', 'exit 3', 'PATH=/nowhere; read x; if']) {
      const write = (text: string) =>
        docker('exec', server.containerOf(), 'sh', '-c', 'printf "%s\\n" "$0" >~/.bashrc', text);
      write('');
      await ways.sh('echo whoami >/workspace/script');
      write(`case $- in *i*) ;; *) return ;; esac\n${line}`);
      for (const said of await Promise.all([ways.program(), ways.chat(), ways.ssh()]))
        expect(said).toContain('<out>sandbox</out>');
      expect(server.sh('pgrep -f "[s]leep 777" || true')).toBe('');
      write('');
    }
  });

  test('after a start that was too slow, programs still find the tools of the start before', async () => {
    const bashrc = 'case $- in *i*) ;; *) return ;; esac; PATH=$HOME/mine:$PATH; [ ! -e /tmp/slow ] || sleep 777';
    server.sh(`echo '${bashrc}' >~/.bashrc`);
    expect(await ways.all('user-tool', ['ssh'])).toEqual({ ssh: 'from the user' });
    server.sh('touch /tmp/slow');
    for (const said of [await ways.ssh(), await ways.program()]) expect(said).toContain('<out>from the user</out>');
    server.sh('rm /tmp/slow');
  });

  test('a secret reaches the plain protocol through no process of the host, and sftp works beside one of two lines', async () => {
    await server.api('PUT /api/secrets/DOCKER_PASSWORD', { body: { value: 'made\nup' } });
    expect(await new PlainClient(server).run('printenv DOCKER_PASSWORD')).toBe('made\nup');
    const { pid } = server.child;
    for (const child of readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean)) {
      for (const file of ['cmdline', 'environ'])
        expect(readFileSync(`/proc/${child}/${file}`, 'utf8')).not.toContain('DOCKER_PASSWORD');
    }
    expect(await ways.sftp('ls /workspace')).toContain('/workspace/script');
  });
});

withBusybox('busybox', (image) => {
  const withUser = `${image}-user`;
  beforeAll(() => deriveImage(withUser, image, `${addUser(1000)}; : >/home/dev/.bash_profile`, OWN_USER));
  const ownPath = '/home/dev/tools:/usr/local/bin:/usr/bin:/bin';

  describe('on Docker', () => {
    const server = new TestServer({ sandbox: { driver: 'docker', image }, profiles: PROFILES });
    const ways = using(server);

    test('every way gives the same', () => expectSame(ways, TERMINALS, report('sandbox', '/bin/sh', SYSTEM_PATH)));

    test("a home keeps every file when an image brings its own, and gains the image's others", async () => {
      await ways.sh('echo mine >~/.toolrc; mkdir ~/tools; echo too >~/tools/other');
      await server.api('POST /api/sandbox/stop');
      await server.stop();
      server.configure({ sandbox: { driver: 'docker', image: withUser }, profiles: PROFILES });
      await server.start();
      expect(await ways.sh('cat ~/.toolrc ~/tools/other; image-tool; whoami')).toBe('mine\ntoo\nfrom the image\ndev');
      expect(await ways.sh('ls -a ~ | grep profile')).toBe('.profile');
    });
  });

  describe('with only a program for a profile', () => {
    const profiles = { program: PROFILES.program };
    const server = new TestServer({ sandbox: { driver: 'docker', image }, ssh: { users: 'none' }, profiles });
    const ways = using(server);

    test('no startup file is run', async () => {
      await ways.program();
      const inside = (script: string) => docker('exec', server.containerOf(), 'sh', '-c', script);
      inside('echo "touch /tmp/ran" >~/.profile');
      await ways.program();
      expect((await new ChatClient(server).call('claude.check')).claude.installed).toBe(false);
      expect(inside('ls /tmp')).toBe('');
    });
  });

  needing(missingCluster)('on Kubernetes', () => {
    let namespace;
    beforeAll(async () => {
      loadImage(withUser);
      namespace = await openNamespace();
    });
    afterAll(() => namespace.close().then(recycleVolumes));

    async function start(sandbox) {
      const kubernetes = { imagePullPolicy: 'Never' };
      server.configure({ sandbox: namespace.settings({ ...sandbox, kubernetes }), profiles: PROFILES });
      await server.start();
      onTestFinished(() =>
        server
          .api('POST /api/sandbox/stop')
          .then(() => server.stop('SIGINT'))
          .then(() => {}),
      );
    }
    const server = new TestServer();
    const ways = new Ways(server);
    afterAll(() => server.dispose());

    test('with no user or supervisor, every way gives the same', async () => {
      await start({});
      await expectSame(ways, TERMINALS, report('sandbox', '/bin/sh', '/bin'));
    });

    test("an image's own home is the lasting one", async () => {
      await start({ image: withUser });
      expect(await ways.all(REPORT, TERMINALS)).toEqual(sameFor(TERMINALS, report('dev', '/bin/sh', ownPath)));
      await ways.sh('echo kept >/home/dev/file');
      await server.api('POST /api/sandbox/stop');
      expect(await ways.sh('cat ~/file ~/.toolrc; image-tool')).toBe('kept\ndotfile\nfrom the image');
    });

    test('with the supervisor and a uid that the default image lacks, every way gives the same', async () => {
      const mock = spawn(...inCluster(process.execPath, 'test/support/mock-anthropic.mjs'), {
        env: { ...process.env, HOST: NODE_IP, PORT: '0' },
      });
      onTestFinished(() => void mock.kill());
      const [port] = /\d+(?=\s*$)/.exec(`${await once(mock.stdout, 'data')}`);
      const env = {
        ANTHROPIC_BASE_URL: `http://${NODE_IP}:${port}`,
        ANTHROPIC_AUTH_TOKEN: 'made-up',
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      };
      const other = new TestServer({
        sandbox: namespace.settings({
          image: SANDBOX_IMAGE,
          user: '4321:4321',
          supervisor: true,
          supervisorImage: SERVER_IMAGE,
          env,
          kubernetes: { imagePullPolicy: 'Never' },
        }),
        profiles: PROFILES,
      });
      onTestFinished(() => other.dispose());
      const path = `/home/sandbox/.local/bin:/home/sandbox/bin:${SYSTEM_PATH}`;
      await expectSame(new Ways(await other.start()), EVERY_WAY, report('sandbox', '/bin/bash', path));
    });
  });
});

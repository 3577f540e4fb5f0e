// The real OpenSSH clients, rsync and git, through TLS into a sandbox with no network.
import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { withBusybox } from '../support/busybox.ts';
import { makeCertificate } from '../support/certificate.ts';
import { docker, missingEngine, missingProgram, needing } from '../support/needs.ts';
import { freePort, startServer, TestServer } from '../support/server.ts';
import { Machine, sandterm } from './support.ts';

const AWKWARD = `two words, "quotes", it's \\ and \\" # $HOME é`;

needing(missingEngine || missingProgram('ssh') || missingProgram('rsync'))('ssh', () => {
  const server = new TestServer();
  const machine = new Machine();
  const config = join(machine.root, 'config');
  const ssh = (...args: string[]) => ['ssh', '-F', config, ...args];
  const inside = (script: string) => docker('exec', server.containerOf(), 'sh', '-c', script);
  const succeeds = async (argv: string[], options = {}) => {
    const result = await machine.run(argv, options);
    expect(result, result.stderr).toMatchObject({ code: 0 });
    return result.stdout;
  };

  beforeAll(async () => {
    const tls = makeCertificate(server.root);
    server.configure({ tls, sandbox: { driver: 'docker', network: 'none', env: { AWKWARD } } });
    await server.start();
  });
  afterAll(() => server.dispose());

  test("a command has the sandbox's environment, its input and its exit code", async () => {
    writeFileSync(config, await succeeds(sandterm('ssh-config', '--data-dir', server.dataDir)));
    const script = 'printenv AWKWARD EDITOR; cat; echo oops >&2; exit 7';
    expect(await machine.run(ssh('sandterm', script), { input: 'typed' })).toEqual({
      code: 7,
      stdout: `${AWKWARD}\nvim\ntyped`,
      stderr: 'oops\n',
    });
  });

  test('sandterm ssh reaches a server by its address and a token, and passes options on', async () => {
    const env = { SANDTERM_TOKEN: server.key, NODE_EXTRA_CA_CERTS: join(server.root, 'cert.pem') };
    const address = ['--server', `https://localhost:${server.port}`];
    // ssh finds its own config by the passwd entry, whatever HOME is.
    const argv = sandterm('ssh', ...address, '--', '-F', '/dev/null', '-tt', 'tty; exit 3');
    expect(await machine.run(argv, { env })).toMatchObject({ code: 3, stdout: expect.stringContaining('/dev/pts/') });
    const untrusted = await machine.run(argv, { env: { SANDTERM_TOKEN: server.key } });
    expect(untrusted).toMatchObject({ code: 1, stderr: expect.stringMatching(/self.signed certificate/) });
  });

  test('scp, sftp, rsync and git push', async () => {
    const bytes = randomBytes(3 << 20);
    mkdirSync(join(machine.root, 'project'));
    writeFileSync(join(machine.root, 'project/data'), bytes);
    await succeeds(['scp', '-F', config, 'project/data', 'sandterm:/workspace/copy']);
    await succeeds(['sftp', '-F', config, '-b', '-', 'sandterm'], { input: 'get /workspace/copy back\n' });
    expect(readFileSync(join(machine.root, 'back')).equals(bytes)).toBe(true);

    await succeeds(['rsync', '-a', '-e', `ssh -F ${config}`, 'project', 'sandterm:/workspace/']);
    inside('cmp /workspace/copy /workspace/project/data && git init -q --bare /workspace/repo.git');
    const push = `cd project && git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm First &&
      git push -q sandterm:/workspace/repo.git HEAD:refs/heads/main`;
    await succeeds(['sh', '-c', push], { env: { GIT_SSH_COMMAND: `ssh -F ${config}` } });
    expect(inside('git -C /workspace/repo.git log --format=%s main')).toBe('First');
  });

  test('-L, -D and -A work, and a connection that is cut leaves nothing behind', async () => {
    const SSH_AUTH_SOCK = join(machine.root, 'agent');
    machine.start(['ssh-agent', '-D', '-a', SSH_AUTH_SOCK]);
    // 1 is an agent with no key.
    await expect.poll(async () => (await machine.run(['ssh-add', '-l'], { env: { SSH_AUTH_SOCK } })).code).toBe(1);
    const addKey = "ssh-keygen -q -t ed25519 -N '' -C my-laptop -f key && ssh-add key";
    await succeeds(['sh', '-c', addKey], { env: { SSH_AUTH_SOCK } });

    const [local, socks] = [await freePort(), await freePort()];
    const app = `require('http').createServer((_, r) => r.end('inside')).listen(8000, '127.0.0.1', () => console.log('up'))`;
    const script = `ssh-add -l; setsid nohup sleep 777 >/dev/null 2>&1 & node -e "${app}"`;
    const forwards = ['-L', `127.0.0.1:${local}:127.0.0.1:8000`, '-D', `127.0.0.1:${socks}`];
    const session = machine.start(ssh('-A', ...forwards, 'sandterm', script), { SSH_AUTH_SOCK });
    await session.says('stdout', /my-laptop.*\nup/);
    expect(await (await fetch(`http://127.0.0.1:${local}`)).text()).toBe('inside');
    expect(await succeeds(['curl', '-qsS', '--socks5', `127.0.0.1:${socks}`, 'http://127.0.0.1:8000'])).toBe('inside');

    session.child.kill('SIGKILL');
    const left = "pgrep -af '[s]shd|[s]leep 777|[c]reateServer'; ls -d /dev/shm/sandterm-ssh-* 2>/dev/null; true";
    await expect.poll(() => inside(left), { interval: 300 }).toBe('');
  });

  test('forward needs no network either', async () => {
    const app =
      "require('net').createServer((s) => s.end('inside')).listen(8001, '127.0.0.1', () => console.log('up'))";
    await machine.start(['docker', 'exec', server.containerOf(), 'node', '-e', app], server.env).says('stdout', /up/);
    const forward = machine.start(sandterm('forward', '--data-dir', server.dataDir, '0:8001'));
    const [, port] = await forward.says('stdout', /:(\d+)/);
    expect(await text(connect(Number(port), '127.0.0.1'))).toBe('inside');
  });

  test('the host key is checked, and a new one is learned from the server', async () => {
    inside('rm ~/.sandterm/ssh_host_key');
    await succeeds(ssh('sandterm', 'true'));
    const folder = join(machine.home, '.config/sandterm');
    const known = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'));
    expect(known).toContain(`sandterm ${inside('ssh-keygen -y -f ~/.sandterm/ssh_host_key')}\n`);

    writeFileSync(join(machine.root, 'other'), `sandterm ${readFileSync(join(machine.root, 'key.pub'))}`);
    const refused = await machine.run(ssh('-o', 'UserKnownHostsFile=other', 'sandterm', 'true'));
    expect(refused).toMatchObject({ code: 255, stderr: expect.stringContaining('Host key verification failed') });
  });

  test('a new pairing key ends a session, and says why', async () => {
    const session = machine.start(ssh('sandterm', 'echo ready; sleep 777'));
    await session.says('stdout', /ready/);
    await server.cli('reset-key');
    expect(await session.done).toMatchObject({ code: 255, stderr: expect.stringContaining('revoked') });
    await expect.poll(() => inside("pgrep -af '[s]shd|[s]leep 777'; true"), { interval: 300 }).toBe('');
  });
});

withBusybox('ssh into an image without sshd', (image) => {
  test('says what to install', async () => {
    const server = await startServer({ sandbox: { driver: 'docker', image } });
    expect(await server.cli('ssh')).toMatchObject({ code: 1, stderr: expect.stringContaining('openssh-server') });
  });
});

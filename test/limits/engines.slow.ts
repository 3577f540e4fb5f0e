// The ways in which other people's machines reach their engine: a context, SSH, and a pipe with no half-close.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import which from 'which';
import { findEndpoint } from '../../server/sandbox/drivers/docker/endpoint.ts';
import { filesOf } from '../files/support.ts';
import { missingEngine, missingProgram, needing, withDocker } from '../support/needs.ts';
import { freePort, newServer, type TestServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

const ENGINE = findEndpoint(undefined, process.env).address;
const profiles = { sh: { command: ['sh'] }, kept: { command: ['sh'], persist: true } };

/** A server whose engine is named by `docker context use` alone, and whose driver is left to its first start. */
function serverWithContext(host: string) {
  const server = newServer({ sandbox: { driver: undefined }, profiles });
  delete server.env.DOCKER_HOST;
  const context = (...args: string[]) =>
    execFileSync('docker', ['context', ...args], { env: server.env, stdio: 'pipe' });
  context('create', 'chosen', '--docker', `host=${host}`);
  context('use', 'chosen');
  return server;
}

async function expectSandbox(server: TestServer) {
  const client = new V1Client(server);
  await client.sees('$');
  client.type('echo "in the $(hostname)"\r');
  await client.sees('in the sandbox');
  expect((await server.api('GET /api/files?path=.')).status).toBe(200);
}

withDocker('an engine that is chosen by `docker context use`', () => {
  test('is found at the first start, and gives way to DOCKER_HOST', async () => {
    const server = serverWithContext(ENGINE);
    await expectSandbox(await server.start());
    expect(findEndpoint(undefined, { ...server.env, DOCKER_HOST: 'tcp://other' }).address).toBe('tcp://other');
  });

  test('is named if it does not exist, and the host is not used in its place', async () => {
    const server = serverWithContext(ENGINE);
    server.env.DOCKER_CONTEXT = 'gone';
    await expect(server.start()).rejects.toThrow('The Docker context "gone" does not exist');
  });
});

needing(missingEngine || missingProgram('sshd'))('an ssh:// engine', () => {
  /** Gives the server an `ssh` that reads nothing of the machine's. Resolves with the way to trust the host. */
  async function startSshd({ root, env }: TestServer, port: number) {
    const write = (name: string, text: string, mode = 0o600) => writeFileSync(join(root, name), text, { mode });
    for (const key of ['host', 'user']) execFileSync('ssh-keygen', ['-qt', 'ed25519', '-N', '', '-f', join(root, key)]);
    write(
      'sshd_config',
      `ListenAddress 127.0.0.1:${port}\nHostKey ${root}/host\nAuthorizedKeysFile ${root}/user.pub\nPidFile none
       StrictModes no\nPermitUserRC no\nSetEnv DOCKER_HOST=${ENGINE} HOME=${root} "PATH=${env.PATH}"`,
    );
    write(
      'ssh_config',
      `Host engine\nHostName 127.0.0.1\nHostKeyAlias engine\nIdentityFile ${root}/user\nIdentitiesOnly yes
       UserKnownHostsFile ${root}/known_hosts\nGlobalKnownHostsFile none`,
    );
    mkdirSync(join(root, 'bin'));
    write('bin/ssh', `#!/bin/sh\nexec ${which.sync('ssh')} -F ${root}/ssh_config "$@"`, 0o700);
    env.PATH = `${root}/bin:${env.PATH}`;
    // As root, sshd insists on this empty folder, which its service would make.
    if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true });
    const sshd = spawn(which.sync('sshd'), ['-D', '-f', join(root, 'sshd_config')], { stdio: 'ignore' });
    onTestFinished(() => void sshd.kill());
    await vi.waitFor(() => once(connect(port, '127.0.0.1').end().resume(), 'connect'), 30_000);
    return () => write('known_hosts', `engine ${readFileSync(join(root, 'host.pub'))}`);
  }

  test("is refused while its host key is unknown, and then works with the user's SSH config", async () => {
    const port = await freePort();
    const server = serverWithContext(`ssh://engine:${port}`);
    server.configure({ sandbox: { driver: 'docker' }, profiles });
    const trustHost = await startSshd(server, port);
    await server.start();
    expect((await new V1Client(server).frame('error')).message).toContain('Host key verification failed');
    trustHost();
    await expectSandbox(server);
    expect(await server.stop()).toBe(0);
  });
});

needing(missingEngine || (!ENGINE.startsWith('unix://') && 'The engine is not on a local socket.'))(
  'an engine behind a pipe that cannot be half-closed, as on Windows',
  () => {
    async function startBehindPipe() {
      const server = newServer({ sandbox: { driver: 'docker', docker: { exec: 'api' } }, profiles });
      const pipe = createServer((near) => {
        const far = connect(ENGINE.slice('unix://'.length));
        near.pipe(far).pipe(near);
        near.on('error', () => {}).on('end', () => near.destroy());
        near.on('close', () => far.destroySoon());
        far.on('error', () => near.destroy());
      });
      await once(pipe.listen(join(server.root, 'pipe')), 'listening');
      pipe.unref();
      server.env.DOCKER_HOST = `unix://${pipe.address()}`;
      return server.start();
    }

    test('carries a file both ways, and reports the exit code of a persistent terminal', async () => {
      const server = await startBehindPipe();
      await expectSandbox(server);
      const files = filesOf(server, 'docker');
      const bytes = randomBytes(3_000_000);
      expect(await files.put('data', bytes)).toMatchObject({ path: '/workspace/data' });
      expect(bytes.equals(Buffer.from(await (await files.get('data')).arrayBuffer()))).toBe(true);
      const archive = await (await files.get('.')).arrayBuffer();
      expect(gunzipSync(archive).includes(bytes)).toBe(true);

      const kept = new V1Client(server, { profile: 'kept' });
      await kept.sees('$');
      kept.type('exit 7\r');
      expect(await kept.frame('exit')).toMatchObject({ code: 7 });
    });
  },
);

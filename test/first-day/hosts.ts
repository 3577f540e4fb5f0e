// What a first day needs from outside: an npm registry with one real package, and a git host that speaks ssh.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { hostAddress } from '../support/claude.ts';
import { docker, SANDBOX_IMAGE } from '../support/needs.ts';

async function listen(server) {
  const host = hostAddress();
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => void server.close());
  return `${host}:${server.address().port}`;
}

/** Serves a package of this project's node_modules, which must have no dependencies. Returns the registry's URL. */
export async function startRegistry(name: string) {
  const manifest = JSON.parse(readFileSync(`node_modules/${name}/package.json`, 'utf8'));
  const tarball = execFileSync('tar', ['-czC', 'node_modules', name], { maxBuffer: 2 ** 26 });
  const registry = createHttpServer(({ url, headers }, response) => {
    if (url === '/package.tgz') return response.end(tarball);
    if (url !== `/${name}`) return response.writeHead(404).end();
    const versions = { [manifest.version]: { ...manifest, dist: { tarball: `http://${headers.host}/package.tgz` } } };
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ name, 'dist-tags': { latest: manifest.version }, versions }));
  });
  return `http://${await listen(registry)}`;
}

const MAKE_REPOSITORY = `cd /tmp && ssh-keygen -q -t ed25519 -N '' -f host-key
git init -qb main seed && cd seed && printf %s "$1" >README.md && git add -A
git -c user.name=T -c user.email=t@example.com commit -qm Begin && git clone -q --bare . /tmp/app.git`;
const SSHD = '/usr/sbin/sshd -i -f /dev/null -h /tmp/host-key -o AuthorizedKeysFile=/tmp/keys -o StrictModes=no';

/** OpenSSH and git in a container of their own, with one repository. */
export async function startSshHost(readme: string) {
  const container = docker('run', '-d', '--rm', '--network=none', SANDBOX_IMAGE, 'sleep', '600');
  onTestFinished(() => void docker('rm', '-f', container));
  const sh = (script: string, ...args: string[]) => docker('exec', container, 'sh', '-c', script, 'sh', ...args);
  sh(MAKE_REPOSITORY, readme);
  const door = createServer((socket) => {
    const sshd = spawn('docker', ['exec', '-i', container, ...SSHD.split(' ')], { stdio: ['pipe', 'pipe', 'ignore'] });
    socket.on('error', () => {}).pipe(sshd.stdin.on('error', () => {}));
    sshd.stdout.pipe(socket);
  });
  return {
    url: `ssh://sandbox@${await listen(door)}/tmp/app.git`,
    addKey: (publicKey: string) => sh('echo "$1" >>/tmp/keys', publicKey),
    git: (...args: string[]) => sh('git -C /tmp/app.git "$@"', ...args),
  };
}

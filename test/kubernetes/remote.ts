// Tunnels and ssh, through a Pod's supervisor.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { test } from 'vitest';
import { describeSshHost, startSshd } from '../../server/remote/sshd.ts';
import { splice } from '../../supervisor/duplex.ts';
import { SERVER_IMAGE } from '../support/cluster.ts';
import { SANDBOX_IMAGE } from '../support/needs.ts';
import { newSandbox } from './support.ts';

const ECHO = "require('net').createServer({ allowHalfOpen: true }, (s) => s.pipe(s)).listen(7000, '127.0.0.1')";
const SSH_FLAGS =
  '-F /dev/null -tt -i key -oIdentitiesOnly=yes -oBatchMode=yes -oHostKeyAlias=pod -oUserKnownHostsFile=known';
const run = promisify(execFile);

export function remote(namespace) {
  test('a tunnel can be half-closed, and ssh gets a terminal', async (context) => {
    const settings = { image: SANDBOX_IMAGE, supervisor: true, supervisorImage: SERVER_IMAGE };
    const { sandbox, terminal } = await newSandbox(context, namespace(), settings);
    await terminal(`node -e "${ECHO}"`);
    const echo = async () => text((await sandbox.running.connect('127.0.0.1', 7000)).end('hi'));
    await context.expect.poll(echo).toBe('hi');

    const cwd = mkdtempSync(join(tmpdir(), 'sandterm-'));
    context.onTestFinished(() => rmSync(cwd, { recursive: true }));
    await run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', 'key'], { cwd });
    const { user, hostKey } = await describeSshHost(sandbox);
    writeFileSync(join(cwd, 'known'), `pod ${hostKey}\n`);
    const key = readFileSync(join(cwd, 'key.pub'), 'utf8').trim();
    const listener = createServer(async (socket) => splice(socket, await startSshd(sandbox, key)));
    context.onTestFinished(() => void listener.close());
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    const target = `ssh://${user}@127.0.0.1:${listener.address().port}`;
    context.expect((await run('ssh', [...SSH_FLAGS.split(' '), target, 'tty'], { cwd })).stdout).toContain('/dev/pts/');
  });
}

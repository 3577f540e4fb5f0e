// OpenSSH's own sshd, started in the sandbox for one connection.
import { Duplex } from 'node:stream';
import { newId } from '../auth/secrets.ts';
import { SandtermError } from '../protocol/errors.ts';
import { type SshHost, SshHostSchema } from '../protocol/remote.ts';
import { withStartupFiles } from '../sandbox/environment/startup-files.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { loadScript } from '../sandbox/scripts.ts';
import { SHARED_MEMORY } from '../sandbox/shared-memory.ts';

const script = (name: string) => ['ssh-host.sh', name].map((each) => loadScript(import.meta.url, each)).join('\n');
const DESCRIBE = script('ssh-describe.sh');
const SERVE = script('ssh-serve.sh');
const SESSION = loadScript(import.meta.url, 'ssh-session.sh');

const failure = (said: string) =>
  new SandtermError('COMMAND_NOT_FOUND', said.trim().slice(-500) || 'sshd cannot run in the sandbox.');

export async function describeSshHost(sandbox: Sandbox): Promise<SshHost> {
  await sandbox.whenSetUp();
  const { stdout, stderr } = await sandbox.run({ argv: ['sh', '-c', DESCRIBE] });
  const [user, hostKey] = stdout.split('\n').map((line) => line.trim());
  const host = SshHostSchema.safeParse({ user, hostKey });
  if (!host.success) throw failure(stderr);
  return host.data;
}

/** Destroying the stream ends sshd, with all that its sessions started. */
export async function startSshd(sandbox: Sandbox, publicKey: string): Promise<Duplex> {
  sandbox.disk.checkWritable();
  await sandbox.whenSetUp();
  // It holds the user's secrets, so in a container it stays off the disk.
  const folder = `${sandbox.isolated ? SHARED_MEMORY : '/tmp'}/sandterm-ssh-${newId()}`;
  const argv = ['sh', '-c', SERVE, 'sh', publicKey, folder, SESSION];
  const sshd = await withStartupFiles(sandbox, 'fresh', { argv }, (program) => sandbox.spawn(program));
  // A script that is killed cannot remove it.
  const removeFolder = () => sandbox.running?.run({ argv: ['rm', '-rf', folder] }).catch(() => {});
  const { input, output } = sshd;
  let hasSpoken = false;
  const stream: Duplex = new Duplex({
    read: () => void output.resume(),
    write: (bytes, _encoding, done) => void input.write(bytes, () => done()),
    final(done) {
      input.end();
      done();
    },
    destroy(error, done) {
      void sshd.end().then(removeFolder);
      done(error);
    },
  });
  input.on('error', () => {});
  output.on('data', (bytes) => {
    hasSpoken = true;
    if (!stream.push(bytes)) output.pause();
  });
  // Its exit code says nothing: it is 255 after an ordinary disconnection too.
  void sshd.ended.then(({ cause }) => {
    if (cause || !hasSpoken) return stream.destroy(cause ?? failure(sshd.errorText()));
    stream.once('end', () => stream.destroy()).push(null);
  });
  return stream.on('error', () => {});
}

// The user's own OpenSSH client, with this command as its proxy to the sandbox's sshd.
import { execFile, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, linkSync, mkdirSync, rmSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { promisify } from 'node:util';
import { clientFolder } from '../../config/client.ts';
import { packagePath } from '../../package.ts';
import { SandtermError } from '../../protocol/errors.ts';
import { type SshHost, SshHostSchema } from '../../protocol/remote.ts';
import { writePrivately } from './saved-login.ts';
import { printable, type RemoteServer } from './server.ts';

/** The name that the host key is filed under, whatever the Host block is called. */
const KEY_ALIAS = 'sandterm';

const keyFile = () => join(clientFolder(), 'ssh_key');
const idOf = ({ flags }: RemoteServer) => createHash('sha256').update(flags.join('\0')).digest('hex').slice(0, 16);
const knownHostsFile = (server: RemoteServer) => join(clientFolder(), `known_hosts-${idOf(server)}`);

function explainFailure(error: NodeJS.ErrnoException): never {
  const problem =
    error.code === 'ENOENT' ? `${error.path} is not on the PATH. Install OpenSSH's client.` : error.message;
  throw new SandtermError('COMMAND_NOT_FOUND', problem);
}

const sshKeygen = (...args: string[]) => promisify(execFile)('ssh-keygen', args).catch(explainFailure);

/** The key opens nothing by itself: an sshd takes it only for the one connection that a token has opened. */
async function ensurePublicKey(): Promise<string> {
  if (!existsSync(keyFile())) {
    const draft = `${keyFile()}.${process.pid}`;
    mkdirSync(clientFolder(), { recursive: true, mode: 0o700 });
    await sshKeygen('-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', draft);
    try {
      linkSync(draft, keyFile());
    } catch (error) {
      // Of two first connections, one wins.
      if (!existsSync(keyFile())) throw error;
    } finally {
      for (const path of [draft, `${draft}.pub`]) rmSync(path);
    }
  }
  return (await sshKeygen('-y', '-f', keyFile())).stdout.trim();
}

/** The host key comes over the server's own authenticated connection, so a rebuilt sandbox raises no alarm. */
async function prepare(server: RemoteServer): Promise<SshHost & { key: string }> {
  const [answer, key] = await Promise.all([server.request('POST', 'api/ssh'), ensurePublicKey()]);
  const host = SshHostSchema.parse(answer);
  writePrivately(knownHostsFile(server), `${KEY_ALIAS} ${host.hostKey}\n`);
  return { ...host, key };
}

/** ssh expands % in paths and commands. */
const literal = (text: string) => text.replaceAll('%', '%%');

function shellWord(word: string): string {
  if (/^[\w/.:-]+$/.test(word)) return word;
  return process.platform === 'win32' ? `"${word}"` : `'${word.replaceAll("'", "'\\''")}'`;
}

async function settingsFor(server: RemoteServer): Promise<string[]> {
  const { user } = await prepare(server);
  // Editors start ssh with a PATH of their own.
  const proxy = [process.execPath, packagePath('dist/server/cli/main.js'), 'ssh-proxy', ...server.flags];
  return [
    `User ${user}`,
    `ProxyCommand ${literal(proxy.map(shellWord).join(' '))}`,
    `IdentityFile ${literal(JSON.stringify(keyFile()))}`,
    'IdentitiesOnly yes',
    `HostKeyAlias ${KEY_ALIAS}`,
    `UserKnownHostsFile ${literal(JSON.stringify(knownHostsFile(server)))}`,
    'StrictHostKeyChecking yes',
    'UpdateHostKeys no',
  ];
}

export async function sshConfig(server: RemoteServer, host: string): Promise<string> {
  if (!/^\w[\w.-]*$/.test(host)) {
    throw new SandtermError('INVALID_REQUEST', 'A host name has only letters, digits, dots, dashes and underscores.');
  }
  return [`Host ${host}`, ...(await settingsFor(server))].join('\n  ');
}

/** Resolves with ssh's exit code. As with ssh itself, `words` may begin with its options. */
export async function runSsh(server: RemoteServer, words: string[]): Promise<number> {
  const options = (await settingsFor(server)).flatMap((setting) => ['-o', setting]);
  // A name for each server, or ControlMaster in the user's config would reuse a connection to another.
  const ssh = spawn('ssh', [...options, `sandterm-${idOf(server)}`, ...words], { stdio: 'inherit' });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, () => ssh.kill(signal));
  const [code, signal] = await once(ssh, 'exit').catch(explainFailure);
  return code ?? 128 + constants.signals[signal as NodeJS.Signals];
}

/** ssh reads its known hosts after the server's greeting, and so after `prepare` has written them. */
export async function proxySsh(server: RemoteServer): Promise<void> {
  const { key } = await prepare(server);
  const connection = await server.connect('ssh', { key });
  process.stdout.on('error', () => process.exit(0));
  process.stdin.pipe(connection).pipe(process.stdout);
  await finished(connection, { writable: false }).catch(({ message }) => {
    throw new SandtermError('CLOSED', printable(message));
  });
  process.stdin.destroy();
}

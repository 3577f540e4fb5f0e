// A user's ssh key. It is made in their sandbox, and only its public half ever leaves.
import { EventEmitter } from 'node:events';
import { SandtermError } from '../protocol/errors.ts';
import type { SshKey } from '../protocol/settings.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { loadScript } from '../sandbox/scripts.ts';

const SCRIPT = loadScript(import.meta.url, 'ssh-key.sh');
const PUBLIC_KEY = /^(ssh|ecdsa|sk)-[\w@.-]+ [\w+/=]{1,4000}( \P{Cc}{0,500})?$/u;
const MAX_PATH_CHARS = 4096;

async function ask(sandbox: Sandbox, ...args: string[]): Promise<SshKey> {
  const { code, stdout, stderr } = await sandbox.run({ argv: ['sh', '-c', SCRIPT, 'sh', ...args] });
  if (code !== 0) {
    const message = stderr.trim().slice(-500) || 'ssh-keygen failed, and gave no reason.';
    throw new SandtermError(message.includes('no ssh-keygen') ? 'COMMAND_NOT_FOUND' : 'CONFLICT', message);
  }
  if (!stdout) return { publicKey: null, path: null };
  const [path = '', publicKey = ''] = stdout.split('\n', 2).map((line) => line.slice(0, MAX_PATH_CHARS).trim());
  if (PUBLIC_KEY.test(publicKey)) return { publicKey, path };
  throw new SandtermError('CONFLICT', `${path}.pub does not hold a public key. It was left as it is.`);
}

export class SshKeys {
  readonly changes = new EventEmitter<{ change: [userId: string] }>();
  private readonly making = new Map<string, Promise<SshKey>>();
  private readonly askedAt = new Map<string, number>();

  /** When `make` last succeeded for this user. 0 if not since the server started. */
  changedAt(userId: string): number {
    return this.askedAt.get(userId) ?? 0;
  }

  read(sandbox: Sandbox): Promise<SshKey> {
    return this.making.get(sandbox.id) ?? ask(sandbox, 'read');
  }

  /** Returns the key that exists, if one does. Callers at the same time share one. */
  async make(sandbox: Sandbox, comment: string): Promise<SshKey> {
    const { id } = sandbox;
    const making = this.making.get(id) ?? ask(sandbox, 'make', comment).finally(() => this.making.delete(id));
    this.making.set(id, making);
    const key = await making;
    this.askedAt.set(id, Date.now());
    this.changes.emit('change', id);
    return key;
  }
}

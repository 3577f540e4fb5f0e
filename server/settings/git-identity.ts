// Gives git a name and an email as its lowest level of config, so that no file of the user's is changed or overridden.

import { join } from 'node:path';
import type { DataFolder } from '../data-folder.ts';
import { SerialQueue } from '../queues.ts';
import type { RunningSandbox } from '../sandbox/running.ts';
import { loadScript } from '../sandbox/scripts.ts';

const WRITE = loadScript(import.meta.url, 'git-config.sh');
/** People empty /tmp, and the home folder is theirs. */
const FILE_IN_SANDBOX = '/dev/shm/.sandterm-gitconfig';

export interface Identity {
  name: string | null;
  email: string | null;
}

function userSection(identity: Identity): string {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&')}"`;
  const lines = Object.entries(identity).flatMap(([key, value]) => (value ? `\t${key} = ${quoted(value)}` : []));
  return lines.length ? ['[user]', ...lines].join('\n') : '';
}

/** For one run of a sandbox. */
export class GitIdentity {
  /** Empty until the file is there, since git would then read no system config at all. */
  variables: Record<string, string> = {};
  private written?: string;
  private readonly writes = new SerialQueue();

  constructor(
    private readonly sandbox: RunningSandbox,
    private readonly folder: Pick<DataFolder, 'config' | 'log'>,
  ) {}

  /** One write at a time, so that the newest identity stays. Never rejects. */
  apply(read: () => Identity): Promise<void> {
    return this.writes
      .add(() => this.write(userSection(read())))
      .catch((err) => this.folder.log.warn({ err, sandbox: this.sandbox.id }, "could not give git a user's name"));
  }

  private async write(section: string): Promise<void> {
    const { sandbox, written } = this;
    // With no name yet, the file is still worth a few milliseconds: a name given later then reaches open terminals.
    const isWanted = section || written !== undefined || (sandbox.isolated && sandbox.supervision.link);
    if (!isWanted || section === written) return;
    const file = sandbox.isolated ? FILE_IN_SANDBOX : join(this.folder.config.dataDir, 'gitconfig');
    const { code, stderr } = await sandbox.run({ argv: ['sh', '-c', WRITE, 'sh', file, section] });
    if (code !== 0) throw new Error(`Could not write ${file}: ${stderr.slice(-200)}`);
    this.written = section;
    this.variables = { GIT_CONFIG_SYSTEM: file };
  }
}

// Finding and listing folders where an agent will run.
import { readdir, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, posix, resolve } from 'node:path';
import { SandtermError } from '../protocol/errors.ts';
import { OpenCounts } from '../rates.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { loadScript } from '../sandbox/scripts.ts';

const MAX_FOLDERS_LISTED = 5000;
/** Per user. Each is an exec, and the engine is everyone's. */
const MAX_LOOKS_AT_ONCE = 100;
const NO_SUCH_FOLDER = 3;

const LIST = loadScript(import.meta.url, 'list-folders.sh');

interface Listing {
  path: string;
  parent: string;
  folders: string[];
}

async function inSandbox(sandbox: Sandbox, given: string, max: number): Promise<Listing | undefined> {
  const { code, stdout, stderr } = await sandbox.run({ argv: ['sh', '-c', LIST, 'sh', given, `${max}`] });
  if (code === NO_SUCH_FOLDER) return undefined;
  if (code !== 0) {
    throw new SandtermError('SANDBOX_UNAVAILABLE', `The sandbox could not look: ${(stderr || stdout).slice(0, 500)}`);
  }
  const [path = '/', ...names] = stdout.split('\0').slice(0, -1);
  return { path, parent: posix.dirname(path), folders: names.map((name) => posix.join(path, name)) };
}

/** With no shell, since the host may be Windows. */
async function onHost(sandbox: Sandbox, given: string, max: number): Promise<Listing | undefined> {
  await sandbox.ensureRunning();
  const path = resolve(sandbox.workspace, given.replace(/^~(?=$|[/\\])/, homedir));
  const isFolder = async (candidate: string) => (await stat(candidate).catch(() => undefined))?.isDirectory();
  if (!(await isFolder(path))) return undefined;
  const folders: string[] = [];
  for (const entry of max ? await readdir(path, { withFileTypes: true }).catch(() => []) : []) {
    const child = join(path, entry.name);
    if (entry.isDirectory() || (entry.isSymbolicLink() && (await isFolder(child)))) folders.push(child);
    if (folders.length === max) break;
  }
  return { path, parent: dirname(path), folders };
}

export class Folders {
  private readonly looking = new OpenCounts();

  constructor(private readonly isIsolated: boolean) {}

  /** The absolute path. A relative one counts from the workspace, and `~` is the home folder. */
  async resolve(sandbox: Sandbox, path: string): Promise<string> {
    return (await this.look(sandbox, path, 0)).path;
  }

  async list(sandbox: Sandbox, given = sandbox.workspace) {
    const { path, parent, folders } = await this.look(sandbox, given, MAX_FOLDERS_LISTED + 1);
    return {
      path,
      parent: parent === path ? null : parent,
      folders: folders.slice(0, MAX_FOLDERS_LISTED).sort(new Intl.Collator('en', { numeric: true }).compare),
      hasMore: folders.length > MAX_FOLDERS_LISTED,
    };
  }

  private counted<T>(sandbox: Sandbox, work: () => Promise<T>): Promise<T> {
    const leave = this.looking.take(sandbox.id, MAX_LOOKS_AT_ONCE);
    if (!leave) {
      throw new SandtermError('LIMIT_REACHED', `${MAX_LOOKS_AT_ONCE} of your requests are looking at folders already.`);
    }
    const release = sandbox.activity.hold('working');
    return work().finally(() => {
      leave();
      release();
    });
  }

  private async look(sandbox: Sandbox, path: string, max: number): Promise<Listing> {
    const listing =
      path && (await this.counted(sandbox, () => (this.isIsolated ? inSandbox : onHost)(sandbox, path, max)));
    if (listing) return listing;
    const where = this.isIsolated ? ` in the sandbox, whose workspace is ${sandbox.workspace}` : '';
    throw new SandtermError(
      'INVALID_CWD',
      `The folder ${JSON.stringify(path)} does not exist or is not a directory${where}.`,
    );
  }
}

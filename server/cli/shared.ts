// What several commands do. Standard output carries only a command's result; all else goes to standard error.
import type { Command, CommandOptions } from 'commander';
import open from 'open';
import { Site } from '../auth/site.ts';
import { type DataFolder, openDataFolder } from '../data-folder.ts';
import { isServerRunning } from '../store/locks.ts';

export interface GlobalOptions {
  dataDir?: string;
  config?: string;
}

export function globalsOf(command: Command): GlobalOptions {
  const { dataDir, config } = command.optsWithGlobals<GlobalOptions>();
  return { dataDir, config };
}

/** A command that works through a running server, here or elsewhere. */
export const remoteCommand = (program: Command, name: string, options?: CommandOptions): Command =>
  program
    .command(name, options)
    .option('--server <url>', "with SANDTERM_TOKEN (default: the saved login, or else this data folder's server)");

/** Loaded late, so that the other commands start quickly. */
export async function serverOf(command: Command) {
  const { RemoteServer } = await import('./remote/server.ts');
  return RemoteServer.find(command.optsWithGlobals());
}

export async function withDataFolder<T>(command: Command, work: (folder: DataFolder) => T): Promise<Awaited<T>> {
  const folder = await openDataFolder(globalsOf(command));
  try {
    return await work(folder);
  } finally {
    await folder.store.close();
  }
}

/** The running server's address, or else the one that the next start will have. */
export function addressOf({ config, saved }: DataFolder): { linkBase: string; port: number; publicUrl?: string } {
  const running = isServerRunning(config.dataDir) ? saved.get('server') : undefined;
  return (
    running ?? { linkBase: new Site(config).linkBase(config.port), port: config.port, publicUrl: config.publicUrl }
  );
}

/** Only for a person at a terminal: a script or a service has no browser to open. */
export async function openInBrowser(url: string): Promise<void> {
  if (!process.stdout.isTTY) return;
  const browser = await open(url).catch(() => undefined);
  browser?.on('error', () => {});
}

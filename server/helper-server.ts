// A whole server: opens the data folder, picks the driver, listens, and shuts down in order.

import type { AddressInfo } from 'node:net';
import { buildApp } from './app.ts';
import { pairingUrl } from './auth/pairing-key.ts';
import { isLoopback } from './auth/site.ts';
import type { DataFolderOptions } from './config/load.ts';
import type { ReloadOutcome } from './config/reloader.ts';
import type { Config, DriverName, SettingsInput } from './config/schema.ts';
import { type DataFolder, openDataFolder } from './data-folder.ts';
import { SandtermError } from './protocol/errors.ts';
import { Reloads } from './reloads.ts';
import type { App } from './routes/types.ts';
import { detectDriver } from './sandbox/drivers/index.ts';
import { worktreeNotice } from './sandbox/worktree.ts';
import { startServices } from './services.ts';
import { THE_SERVER } from './store/audit.ts';
import { lockDataDir } from './store/locks.ts';

/** Every config key, which here beats the variables and the file, and where to find those. */
export interface HelperServerOptions extends SettingsInput, Omit<DataFolderOptions, 'settings'> {
  /** Replaces the default profile. */
  command?: string[];
  /** If false, this run stands apart: it saves no port, origin or driver, and leaves earlier runs' terminals alone. */
  remember?: boolean;
  /** Hears what the person who started it should know, such as which driver was picked. */
  onNotice?(message: string): void;
}

export interface RunningServer {
  /** Where this machine reaches it. */
  url: string;
  port: number;
  /** The owner's credential. */
  pairingKey: string;
  pairingUrl: string;
  driver: DriverName;
}

export interface StopOptions {
  /** Leaves terminals and chats running for the next server to take up, for as long as `sandbox.outlive`. */
  keepPrograms?: boolean;
}

/** After a restart every tab connects at once, and Node.js would let only 511 wait. Linux allows this many by default. */
const BACKLOG = 4096;

export class HelperServer {
  /** What to undo, newest last. */
  private readonly undo: ((options: StopOptions) => unknown)[] = [];
  private stopping?: Promise<void>;
  private reloads?: Reloads;

  constructor(private readonly options: HelperServerOptions = {}) {}

  async start(): Promise<RunningServer> {
    try {
      return await this.listen();
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  /** Reads the config again. The options that it was made with still beat the file. */
  async reload(): Promise<ReloadOutcome> {
    return this.reloads?.run(THE_SERVER) ?? { isApplied: false, problem: 'It is not running.' };
  }

  /** Ends the programs of terminals and chats, and saves their screens. Containers stay, for the next run to adopt. */
  stop(options: StopOptions = {}): Promise<void> {
    this.stopping ??= (async () => {
      for (const step of this.undo.splice(0).reverse()) await step(options);
    })().finally(() => {
      this.stopping = undefined;
    });
    return this.stopping;
  }

  private async listen(): Promise<RunningServer> {
    const {
      dataDir,
      config: file,
      env,
      logTo,
      command,
      remember = true,
      onNotice = () => {},
      ...settings
    } = this.options;
    const folder = await openDataFolder({ dataDir, config: file, env, logTo, settings });
    const { config, saved } = folder;
    let unlock = () => {};
    // The next server may begin only once all is written.
    this.undo.push(() => folder.store.close().finally(unlock));
    const answeredReloads = saved.get('reloadRequest') ?? 0;
    unlock = lockDataDir(config.dataDir);
    if (config.file) onNotice(`Using ${config.file}.`);
    const driver = await chooseDriver(folder, onNotice);
    const worktree = driver === 'docker' && worktreeNotice(config.sandbox);
    if (worktree) onNotice(worktree);

    const services = await startServices(folder, driver, { command, restoreTerminals: remember });
    let app: App | undefined;
    // Programs end first, so that their sockets can say why.
    this.undo.push(() => app?.close(), services.stop);
    app = await buildApp(services);
    await app
      .listen({ host: config.host, port: config.port, backlog: BACKLOG })
      .catch((error) => failToListen(error, config));

    const { port } = app.server.address() as AddressInfo;
    const url = services.site.localUrl(port);
    const publish = () => {
      const [{ publicUrl, sandbox, tls }, linkBase] = [config, services.site.linkBase(port)];
      return saved.set('server', {
        url,
        linkBase,
        port,
        driver,
        publicUrl,
        workspace: sandbox.workspace,
        cert: tls?.cert,
      });
    };
    await publish();
    folder.reloader.onChange(
      () => void publish().catch((err) => folder.log.warn({ err }, 'could not save the address')),
    );
    this.reloads = new Reloads(services, answeredReloads);
    this.undo.push(() => {
      this.reloads?.close();
      this.reloads = undefined;
    });
    if (remember) await rememberChoices(folder, settings, driver);
    const pairingKey = await folder.pairingKey.read();
    return { url, port, pairingKey, pairingUrl: pairingUrl(services.site.linkBase(port), pairingKey, port), driver };
  }
}

async function chooseDriver({ config, saved }: DataFolder, onNotice: (message: string) => void): Promise<DriverName> {
  const driver = config.sandbox.driver ?? (await detectDriver(config, saved.instanceId));
  if (!config.sandbox.driver) {
    const found = driver === 'docker' ? 'A Docker engine answered' : 'No Docker engine answered';
    onNotice(`${found}, so the sandbox is "${driver}". This is saved; --sandbox changes it.`);
  }
  if (driver !== 'local') return driver;
  if (!isLoopback(config.host) && !config.isDriverExplicit) {
    const problem = `Listening on ${config.host} would offer this machine's own shell to the network, with no isolation.`;
    throw new SandtermError('INVALID_CONFIG', `${problem} Use --sandbox docker, or confirm with --sandbox local.`);
  }
  onNotice('The local sandbox isolates nothing: terminals run on this machine, as you.');
  return driver;
}

async function rememberChoices({ config, saved }: DataFolder, given: SettingsInput, driver: DriverName): Promise<void> {
  if (given.sandbox?.driver || !saved.get('driver')) await saved.set('driver', driver);
  if (given.port !== undefined && config.port !== 0) await saved.set('port', config.port);
  if (given.origin !== undefined || given.dev !== undefined)
    await saved.set('origins', { origin: config.origin, dev: config.dev });
}

function failToListen(cause: NodeJS.ErrnoException, { host, port }: Config): never {
  const fix = cause.code === 'EADDRINUSE' ? 'the port is in use. Choose another with --port' : cause.message;
  throw new SandtermError('INVALID_CONFIG', `Cannot listen on ${host}:${port}: ${fix}.`, { cause });
}

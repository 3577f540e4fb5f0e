// The data folder, opened with the config that goes with it. The server and every command start from here.
import { Credentials } from './auth/credentials.ts';
import { PairingKey } from './auth/pairing-key.ts';
import { Users } from './auth/users.ts';
import { type DataFolderOptions, dataDirOf, loadConfig } from './config/load.ts';
import { Reloader } from './config/reloader.ts';
import { createLogger } from './log.ts';
import { UserSettingsStore } from './settings/store.ts';
import { Audit } from './store/audit.ts';
import { SettingsStore } from './store/settings.ts';
import { SqliteConnection } from './store/sqlite/connection.ts';
import { Store } from './store/store.ts';

export type DataFolder = Awaited<ReturnType<typeof openDataFolder>>;

export const openStore = (dataDir: string): Store => new Store(new SqliteConnection(dataDir));

export async function openDataFolder(options: DataFolderOptions) {
  const store = openStore(dataDirOf(options));
  try {
    const saved = await SettingsStore.load(store);
    const { origin, dev } = options.settings ?? {};
    // One origin is kept: giving either flag replaces what both had saved.
    const origins = origin === undefined && dev === undefined ? saved.get('origins') : undefined;
    const remembered = { ...origins, port: saved.get('port'), sandbox: { driver: saved.get('driver') } };
    const config = loadConfig(options, remembered);
    const log = createLogger(config.logLevel, options.logTo);
    store.log = log;
    // The same file as before: if that has gone, the defaults must not take the place of its limits.
    const reloader = new Reloader(config, () => loadConfig({ ...options, config: config.file }, remembered), log);
    reloader.onChange(() => {
      log.level = config.logLevel;
    });
    const credentials = new Credentials(store);
    const pairingKey = new PairingKey(config.dataDir, credentials);
    const [users, userSettings] = await Promise.all([Users.load(store), UserSettingsStore.load(store)]);
    const audit = new Audit(store, log);
    return { config, reloader, store, log, saved, credentials, pairingKey, users, userSettings, audit };
  } catch (error) {
    await store.close();
    throw error;
  }
}

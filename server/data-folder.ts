// The data folder, opened with the config that goes with it. The server and every command start from here.
import { Credentials } from './auth/credentials.ts';
import { PairingKey } from './auth/pairing-key.ts';
import { Users } from './auth/users.ts';
import { type DataFolderOptions, dataDirOf, loadConfig } from './config/load.ts';
import { Reloader } from './config/reloader.ts';
import { createLogger } from './log.ts';
import { UserSettingsStore } from './settings/store.ts';
import { Audit } from './store/audit.ts';
import { openDatabase } from './store/database.ts';
import { SettingsStore } from './store/settings.ts';

export type DataFolder = ReturnType<typeof openDataFolder>;

export function openDataFolder(options: DataFolderOptions) {
  const db = openDatabase(dataDirOf(options));
  try {
    const saved = new SettingsStore(db);
    const { origin, dev } = options.settings ?? {};
    // One origin is kept: giving either flag replaces what both had saved.
    const origins = origin === undefined && dev === undefined ? saved.get('origins') : undefined;
    const remembered = { ...origins, port: saved.get('port'), sandbox: { driver: saved.get('driver') } };
    const config = loadConfig(options, remembered);
    const log = createLogger(config.logLevel, options.logTo);
    // The same file as before: if that has gone, the defaults must not take the place of its limits.
    const reloader = new Reloader(config, () => loadConfig({ ...options, config: config.file }, remembered), log);
    reloader.onChange(() => {
      log.level = config.logLevel;
    });
    const credentials = new Credentials(db);
    const pairingKey = new PairingKey(config.dataDir, db, credentials);
    const [users, audit] = [new Users(db), new Audit(db, log)];
    const userSettings = new UserSettingsStore(db);
    return { config, reloader, db, log, saved, credentials, pairingKey, users, userSettings, audit };
  } catch (error) {
    db.close();
    throw error;
  }
}

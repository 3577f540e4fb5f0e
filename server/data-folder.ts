// The data folder, opened with the config that goes with it. The server and every command start from here.
import { Credentials } from './auth/credentials.ts';
import { PairingKey } from './auth/pairing-key.ts';
import { Users } from './auth/users.ts';
import { type DataFolderOptions, dataDirOf, loadConfig } from './config/load.ts';
import { createLogger } from './log.ts';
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
    const config = loadConfig(options, {
      ...origins,
      port: saved.get('port'),
      sandbox: { driver: saved.get('driver') },
    });
    const log = createLogger(config.logLevel, options.logTo);
    const credentials = new Credentials(db);
    const pairingKey = new PairingKey(config.dataDir, db, credentials);
    return { config, db, log, saved, credentials, pairingKey, users: new Users(db), audit: new Audit(db, log) };
  } catch (error) {
    db.close();
    throw error;
  }
}

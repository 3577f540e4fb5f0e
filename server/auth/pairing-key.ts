// The owner's credential. It is the one secret kept in the clear, so that `sandterm pair` can print it again.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OWNER_ID } from '../protocol/constants.ts';
import type { Database } from '../store/database.ts';
import type { Credentials } from './credentials.ts';

const PAIRING_KEY_FILE = 'pairing-key';

/** The key is in the fragment, which browsers never send to a server. */
export const pairingUrl = (linkBase: string, key: string, port: number): string =>
  `${linkBase}/#key=${key}&port=${port}`;

export class PairingKey {
  private readonly file: string;

  constructor(
    dataDir: string,
    private readonly db: Database,
    private readonly credentials: Credentials,
  ) {
    this.file = join(dataDir, PAIRING_KEY_FILE);
  }

  /** Makes a key if the file has none that the database knows. The write lock orders two first runs. */
  read(): string {
    return this.db
      .transaction(() => {
        const key = existsSync(this.file) ? readFileSync(this.file, 'utf8').trim() : '';
        return this.credentials.authenticate(key) ? key : this.reset();
      })
      .immediate();
  }

  reset(): string {
    return this.db.transaction(() => {
      const key = this.credentials.replace({ userId: OWNER_ID, kind: 'key', label: 'Pairing key' });
      writeFileSync(`${this.file}.new`, `${key}\n`, { mode: 0o600, flush: true });
      renameSync(`${this.file}.new`, this.file);
      return key;
    })();
  }
}

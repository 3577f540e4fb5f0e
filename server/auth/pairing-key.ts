// The owner's credential. It is the one secret kept in the clear, so that `sandterm pair` can print it again.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OWNER_ID } from '../protocol/constants.ts';
import { SerialQueue } from '../queues.ts';
import { lockFile } from '../store/locks.ts';
import type { Credentials } from './credentials.ts';
import { newSecret } from './secrets.ts';

const PAIRING_KEY_FILE = 'pairing-key';
const LOCK_WAIT_MS = 10_000;
/** A wait for the lock blocks its process, so no two parts of one may ask at once. */
const changes = new SerialQueue();

/** The key is in the fragment, which browsers never send to a server. */
export const pairingUrl = (linkBase: string, key: string, port: number): string =>
  `${linkBase}/#key=${key}&port=${port}`;

export class PairingKey {
  private readonly file: string;

  constructor(
    dataDir: string,
    private readonly credentials: Credentials,
  ) {
    this.file = join(dataDir, PAIRING_KEY_FILE);
  }

  /** Makes a key if the file has none that the database knows. Of two first runs, the second finds the first one's. */
  async read(): Promise<string> {
    return (await this.known()) ?? this.alone(async () => (await this.known()) ?? this.replace());
  }

  reset(): Promise<string> {
    return this.alone(() => this.replace());
  }

  private async known(): Promise<string | undefined> {
    const key = existsSync(this.file) ? readFileSync(this.file, 'utf8').trim() : '';
    return (await this.credentials.authenticate(key)) && key;
  }

  /** The file comes first, so that a disk with no room for it revokes nothing. */
  private async replace(): Promise<string> {
    const key = newSecret();
    writeFileSync(`${this.file}.new`, `${key}\n`, { mode: 0o600, flush: true });
    await this.credentials.replace({ userId: OWNER_ID, kind: 'key', label: 'Pairing key' }, key);
    renameSync(`${this.file}.new`, this.file);
    return key;
  }

  private alone(change: () => Promise<string>): Promise<string> {
    return changes.add(() => {
      const unlock = lockFile(`${this.file}.lock`, LOCK_WAIT_MS);
      return change().finally(unlock);
    });
  }
}

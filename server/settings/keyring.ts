// The keys that encrypt users' secrets. They come from the config or from a file, and never enter the database.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Config } from '../config/schema.ts';
import { MIN_SECRETS_KEY_CHARS } from '../config/secrets.ts';
import { SandtermError } from '../protocol/errors.ts';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
export const SEAL_BYTES = NONCE_BYTES + TAG_BYTES;

type KeyConfig = Pick<Config, 'secrets' | 'dataDir'>;

export const keyFileOf = ({ secrets, dataDir }: KeyConfig): string => secrets.keyFile ?? join(dataDir, 'secrets-key');

const derive = (text: string) => Buffer.from(hkdfSync('sha256', text, '', 'sandterm secrets', 32));

export class Keyring {
  readonly file: string;
  /** The first encrypts. The others are earlier ones, which only decrypt. */
  private keys: Buffer[] = [];

  constructor(
    private readonly config: KeyConfig,
    log: Logger,
  ) {
    this.file = keyFileOf(config);
    if (config.secrets.key) this.keys = [derive(config.secrets.key)];
    try {
      this.keys.push(...this.readFile());
    } catch (err) {
      log.warn({ err, file: this.file }, "could not read the key for users' secrets");
    }
  }

  /** `owner` is authenticated with it, so a row that is copied to another user or name does not open. */
  seal(value: string, owner: string): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.keys[0] ?? this.makeKey(), nonce).setAAD(Buffer.from(owner));
    const ciphertext = Buffer.concat([cipher.update(value, 'utf8'), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), ciphertext]);
  }

  /** Undefined if no key fits. */
  open(sealed: Buffer, owner: string): { value: string; hasOldKey: boolean } | undefined {
    for (const key of this.keys) {
      try {
        const decipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
        decipher.setAAD(Buffer.from(owner)).setAuthTag(sealed.subarray(NONCE_BYTES, SEAL_BYTES));
        const value = Buffer.concat([decipher.update(sealed.subarray(SEAL_BYTES)), decipher.final()]).toString();
        return { value, hasOldKey: key !== this.keys[0] };
      } catch {}
    }
    return undefined;
  }

  /** One key on each line. */
  private readFile(): Buffer[] {
    try {
      const lines = readFileSync(this.file, 'utf8').split('\n');
      const keys = lines.map((line) => line.trim()).filter(Boolean);
      if (keys.every(({ length }) => length >= MIN_SECRETS_KEY_CHARS)) return keys.map(derive);
      throw new Error(`each line must be a key of at least ${MIN_SECRETS_KEY_CHARS} characters`);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
      throw error;
    }
  }

  /** With the first secret. The file is read again first, and only ever added to: it may have been restored meanwhile. */
  private makeKey(): Buffer {
    try {
      if (this.readFile().length === 0) {
        appendFileSync(this.file, `${randomBytes(32).toString('base64')}\n`, { mode: 0o600, flush: true });
      }
      this.keys = this.readFile();
      return this.keys[0] as Buffer;
    } catch (cause) {
      const where = this.config.secrets.keyFile ? 'secrets.keyFile' : 'secrets-key in its data folder';
      const problem = (cause as NodeJS.ErrnoException).code ?? (cause as Error).message;
      const message = `The server has no key to encrypt secrets with. It cannot use ${where}: ${problem}.`;
      throw new SandtermError('STORAGE_FAILED', message, { cause });
    }
  }
}

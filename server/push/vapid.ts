// The key by which push services know this server. Browsers tie their subscriptions to it.
import { createECDH, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../config/schema.ts';
import { SandtermError } from '../protocol/errors.ts';

const KEY_FILE = 'push-key';
const KEY_BYTES = 32;
/** Apple refuses a push that names no contact, or one on localhost. */
const NO_CONTACT = 'mailto:nobody@example.com';

/** Made when it is first needed. */
export function vapidKeys(dataDir: string): { publicKey: string; privateKey: string } {
  const file = join(dataDir, KEY_FILE);
  try {
    if (!existsSync(file)) {
      writeFileSync(`${file}.new`, `${randomBytes(KEY_BYTES).toString('base64url')}\n`, { mode: 0o600, flush: true });
      renameSync(`${file}.new`, file);
    }
    const key = Buffer.from(readFileSync(file, 'utf8').trim(), 'base64url');
    if (key.length !== KEY_BYTES) throw new Error('it is damaged. Restore it, or delete it');
    const curve = createECDH('prime256v1');
    curve.setPrivateKey(key);
    return { publicKey: curve.getPublicKey('base64url'), privateKey: key.toString('base64url') };
  } catch (cause) {
    const problem = (cause as NodeJS.ErrnoException).code ?? (cause as Error).message;
    const message = `The server cannot use ${KEY_FILE} in its data folder: ${problem}.`;
    throw new SandtermError('STORAGE_FAILED', message, { cause });
  }
}

export function contactOf({ push, publicUrl }: Pick<Config, 'push' | 'publicUrl'>): string {
  const site = /^https:\/\/[^/:]+\.[a-z]+(?=[/:]|$)/i.exec(publicUrl ?? '')?.[0];
  return push.contact ?? site ?? NO_CONTACT;
}

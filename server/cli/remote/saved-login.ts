// The one login that this machine's user has saved.
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { clientFolder } from '../../config/client.ts';
import { SandtermError } from '../../protocol/errors.ts';

const SavedLoginSchema = z.object({ url: z.url(), token: z.string() });
export type SavedLogin = z.infer<typeof SavedLoginSchema>;

const loginFile = () => join(clientFolder(), 'login.json');

/** Only its owner can read it, and a reader never finds half of it. */
export function writePrivately(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, text, { mode: 0o600 });
  renameSync(draft, path);
}

export function readLogin(): SavedLogin | undefined {
  try {
    return SavedLoginSchema.parse(JSON.parse(readFileSync(loginFile(), 'utf8')));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw new SandtermError('INVALID_CONFIG', `Cannot read ${loginFile()}. Delete it, and run sandterm login.`);
  }
}

export const saveLogin = (login: SavedLogin): void => writePrivately(loginFile(), `${JSON.stringify(login)}\n`);
export const forgetLogin = (): void => rmSync(loginFile(), { force: true });

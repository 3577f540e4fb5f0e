// Locks between the processes that share a data folder. The kernel drops one if its process dies.
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { SandtermError } from '../protocol/errors.ts';
import { LOCK_FILE } from './files.ts';

/** A command takes the server's lock for a moment, to learn whether a server has it. */
const LOCK_WAIT_MS = 250;

/** Node.js has no call that locks a file, and SQLite does it on every system. Returns the way to unlock. */
export function lockFile(file: string, waitMs: number): () => void {
  const lock = new Sqlite(file, { timeout: waitMs });
  try {
    lock.pragma('journal_mode = MEMORY');
    lock.exec('BEGIN EXCLUSIVE');
  } catch (error) {
    lock.close();
    throw error;
  }
  return () => lock.close();
}

/** Two servers on one folder would end each other's terminals. */
export function lockDataDir(dataDir: string): () => void {
  try {
    return lockFile(join(dataDir, LOCK_FILE), LOCK_WAIT_MS);
  } catch (cause) {
    const message = `A server is already running on ${dataDir}. \`sandterm pair\` prints its link; --data-dir starts another.`;
    throw new SandtermError('CONFLICT', message, { cause });
  }
}

export function isServerRunning(dataDir: string): boolean {
  try {
    lockDataDir(dataDir)();
    return false;
  } catch {
    return true;
  }
}

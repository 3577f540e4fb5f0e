// Opens the SQLite database and brings it up to date, or refuses it untouched.
import { closeSync, mkdirSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { SandtermError } from '../protocol/errors.ts';

export interface Database extends Sqlite.Database {}

export const DATABASE_FILE = 'sandterm.db';
/** One file per version, applied in the order of their names. A released one never changes. */
const MIGRATIONS = new URL('migrations/', import.meta.url);

function migrate(db: Database): void {
  const files = readdirSync(MIGRATIONS).sort();
  const version = () => db.pragma('user_version', { simple: true }) as number;
  if (version() > files.length) {
    throw new Error(`a newer Sandterm wrote it (format ${version()}; this one reads up to ${files.length}). Upgrade`);
  }
  db.pragma('journal_mode = WAL');
  if (version() === files.length) return;
  // The version is read again under the write lock: two commands may open a new folder at once.
  db.transaction(() => {
    for (const file of files.slice(version())) db.exec(readFileSync(new URL(file, MIGRATIONS), 'utf8'));
    db.pragma(`user_version = ${files.length}`);
  }).immediate();
}

export function openDatabase(dataDir: string): Database {
  const file = join(dataDir, DATABASE_FILE);
  let db: Database | undefined;
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    closeSync(openSync(file, 'a', 0o600));
    db = new Sqlite(file);
    const verdict = db.pragma('quick_check(1)', { simple: true });
    if (verdict !== 'ok') throw new Error(`it is damaged (${verdict}). Restore a backup`);
    migrate(db);
    // What was acknowledged must survive a power cut too.
    db.pragma('synchronous = FULL');
    return db;
  } catch (cause) {
    db?.close();
    const { code, message } = cause as NodeJS.ErrnoException;
    const damaged = /^SQLITE_(CORRUPT|NOTADB)/.test(code ?? '');
    const problem = damaged ? `it is damaged (${message}). Restore a backup` : message;
    throw new SandtermError('STORAGE_FAILED', `Cannot open ${file}: ${problem}. It was left as it is.`, { cause });
  }
}

/** Two servers on one folder would end each other's terminals. The kernel drops the lock if this process dies. */
export function lockDataDir(dataDir: string): () => void {
  const lock = new Sqlite(join(dataDir, 'server.lock'), { timeout: 0 });
  try {
    lock.pragma('journal_mode = MEMORY');
    lock.exec('BEGIN EXCLUSIVE');
  } catch (cause) {
    lock.close();
    const message = `A server is already running on ${dataDir}. \`sandterm pair\` prints its link; --data-dir starts another.`;
    throw new SandtermError('CONFLICT', message, { cause });
  }
  return () => lock.close();
}

export function isServerRunning(dataDir: string): boolean {
  try {
    lockDataDir(dataDir)();
    return false;
  } catch {
    return true;
  }
}

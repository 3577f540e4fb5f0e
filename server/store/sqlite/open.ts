// Opens the SQLite database and brings it up to date, or refuses it untouched.
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { DATABASE_FILE, LOCK_FILE } from '../files.ts';

/** One file per version, applied in the order of their names. A released one never changes. */
const MIGRATIONS = new URL('../migrations/', import.meta.url);
/** Table by table, since a check of the whole also reads every word of the search index, which takes ten times as long. */
const FIRST_DAMAGE = `SELECT quick_check FROM pragma_table_list AS tables, pragma_quick_check(tables.name)
  WHERE tables.schema = 'main' AND type <> 'virtual' AND quick_check <> 'ok'`;

/** Read-only, since closing a connection that may write folds the write-ahead log into the file. */
function inspect(file: string): void {
  const db = new Sqlite(file, { readonly: true });
  try {
    const newest = readdirSync(MIGRATIONS).length;
    const query = 'SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version';
    const [version, tables] = db.prepare(query).raw().get() as [number, number];
    if (version > newest) {
      throw new Error(`a newer Sandterm wrote it (format ${version}; this one reads up to ${newest}). Upgrade`);
    }
    if (version < 1 && tables > 0) throw new Error('another program wrote it. Choose another folder with --data-dir');
    const verdict = db.prepare<[], string>(FIRST_DAMAGE).pluck().get();
    if (verdict) throw new Error(`it is damaged (${verdict.split('\n').at(-1)}). Restore a backup`);
  } finally {
    db.close();
  }
}

function migrate(db: Sqlite.Database): void {
  const files = readdirSync(MIGRATIONS).sort();
  const version = () => db.pragma('user_version', { simple: true }) as number;
  db.pragma('journal_mode = WAL');
  if (version() === files.length) return;
  // The version is read again under the write lock: two commands may open a new folder at once.
  db.transaction(() => {
    for (const file of files.slice(version())) db.exec(readFileSync(new URL(file, MIGRATIONS), 'utf8'));
    db.pragma(`user_version = ${files.length}`);
  }).immediate();
}

export function openDatabase(dataDir: string): Sqlite.Database {
  const file = join(dataDir, DATABASE_FILE);
  let db: Sqlite.Database | undefined;
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    // SQLite would take an empty file for a new database, and every sandbox would lose its owner.
    if (existsSync(join(dataDir, LOCK_FILE)) && statSync(file, { throwIfNoEntry: false })?.size === 0) {
      throw new Error('it is damaged (it is empty). Restore a backup');
    }
    // Only if it is new: closing any descriptor of a file drops the locks that SQLite holds on it in this process.
    if (!existsSync(file)) closeSync(openSync(file, 'a', 0o600));
    inspect(file);
    db = new Sqlite(file);
    migrate(db);
    // What was acknowledged must survive a power cut too.
    db.pragma('synchronous = FULL');
    return db;
  } catch (cause) {
    db?.close();
    const { code, message } = cause as NodeJS.ErrnoException;
    const damaged = /^SQLITE_(CORRUPT|NOTADB)/.test(code ?? '');
    const problem = damaged ? `it is damaged (${message}). Restore a backup` : message;
    throw new Error(`Cannot open ${file}: ${problem}. It was left as it is.`, { cause });
  }
}

/** For a database that `openDatabase` has open. */
export const openToRead = (dataDir: string): Sqlite.Database =>
  new Sqlite(join(dataDir, DATABASE_FILE), { readonly: true });

// Calls glibc's `malloc_trim` once. Node.js has no binding for it, but SQLite calls any function of any library as an
// extension's entry point, which spares a native module of our own. The argument only says how much of the heap's top
// to keep, so any will do.
import Sqlite from 'better-sqlite3';

/** Its types leave out the second argument. */
const db: { loadExtension(file: string, entryPoint: string): void; close(): void } = new Sqlite(':memory:');
try {
  db.loadExtension('libc.so.6', 'malloc_trim');
} catch {
  // SQLite takes the result 1, "memory was released", for a failure. Another C library has no such function.
} finally {
  db.close();
}

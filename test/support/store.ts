// The store on a SQLite connection that the test holds too, so that it can copy the database or make it read-only.
import { setImmediate as turn } from 'node:timers/promises';
import { Jobs } from '../../server/store/sqlite/jobs.ts';
import { Store } from '../../server/store/store.ts';

/** Once `db` is closed, no job is answered any more, as if the server had died. */
export function storeOn(db, onJob = (_job) => {}) {
  const jobs = new Jobs(db);
  async function run(job) {
    await turn();
    onJob(job);
    const answer = db.open && jobs.answer(job);
    await turn();
    return db.open ? answer : new Promise(() => {});
  }
  return new Store({ run, close: async () => void db.close() });
}

/** Runs the server's queries at once, to fill a database. */
export function execute(db, queries) {
  for (const { sql, parameters } of queries.map((query) => query.compile())) db.prepare(sql).run(parameters);
}

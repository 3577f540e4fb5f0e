// The store's order, turns and debts, on a real database.
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../server/data-folder.ts';
import { openDatabase } from '../../server/store/sqlite/open.ts';
import { SLICE_BYTES } from '../../server/store/store.ts';
import { tables } from '../../server/store/tables.ts';
import { newServer } from '../support/server.ts';
import { storeOn } from '../support/store.ts';

const put = (name, value = '0') => tables.insertInto('settings').values({ name, value });
const all = tables.selectFrom('settings').selectAll().where('name', '!=', 'instanceId').orderBy(sql`rowid`);
const namesIn = async (store) => (await store.lookUp(all)).map(({ name }) => name);

function threaded(dataDir = newServer().dataDir) {
  const store = openStore(dataDir);
  onTestFinished(() => store.close());
  return store;
}

function held(onJob?) {
  const db = openDatabase(newServer().dataDir);
  const store = storeOn(db, onJob);
  onTestFinished(() => store.close());
  return { store, setFull: (isFull) => db.pragma(`query_only = ${isFull}`) };
}

test("a lane keeps its order, and another's work does not wait behind all of it", async () => {
  const store = threaded();
  const heavy = Array.from({ length: 50 }, (_, n) => `heavy ${n}`);
  await Promise.all([...heavy.map((name) => store.write('ann', put(name))), store.write('bob', put('light'))]);
  expect(await namesIn(store)).toEqual([heavy[0], 'light', ...heavy.slice(1)]);
});

test('a write is all or none, and its failure holds up nothing', async () => {
  const store = threaded();
  const [failed] = await Promise.allSettled([store.write('ann', put('a'), put('a')), store.write('ann', put('b'))]);
  expect(failed.reason.code).toMatch(/^SQLITE_CONSTRAINT/);
  expect(await namesIn(store)).toEqual(['b']);
});

test('a large read comes in slices, whole and in order', async () => {
  const reads = [];
  const { store } = held((job) => job.type === 'read' && reads.push(job));
  const names = [...'abcdefg'];
  await store.write('ann', ...names.map((name) => put(name, 'x'.repeat(SLICE_BYTES / 2))));
  expect((await store.turn('ann', (db) => db.readAll(all))).map(({ name }) => name)).toEqual(names);
  expect(reads).toHaveLength(1 + 4);
});

test('what a full disk did not take is written later, in order and before anything newer', async () => {
  const { store, setFull } = held();
  const owe = (name, key?) => store.owe('ann', (db) => db.write(put(name)), key);
  setFull(true);
  const paid = await Promise.all([owe('outdated', 'key'), owe('first'), owe('first'), owe('second', 'key')]);
  expect(paid).toEqual([false, false, false, false]);
  await expect(store.write('ann', put('refused'))).rejects.toMatchObject({ code: 'SQLITE_READONLY' });
  expect([store.owes('ann', 'key'), store.owes('bob'), await namesIn(store)]).toEqual([true, false, []]);
  setFull(false);
  await store.write('ann', put('third'));
  expect([store.owes('ann'), await namesIn(store)]).toEqual([false, ['first', 'second', 'third']]);
});

test('memory follows what another process writes, and a close waits for the writes that it was given', async () => {
  const { dataDir } = newServer();
  const [server, command] = [threaded(dataDir), openStore(dataDir)];
  let kept;
  await server.keepRead(async (db) => {
    kept = await db.read(all);
  });
  for (const name of ['a', 'b']) void command.write('ann', put(name));
  await command.close();
  await server.refresh();
  expect(kept).toMatchObject([{ name: 'a' }, { name: 'b' }]);
  await expect(command.lookUp(all)).rejects.toMatchObject({ code: 'SERVER_STOPPED' });
});

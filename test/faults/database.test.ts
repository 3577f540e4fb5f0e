// A database that cannot be used is refused with its cause, and left as it is.
import { cpSync, existsSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { HelperServer } from '../../server/helper-server.ts';
import { SqliteConnection } from '../../server/store/sqlite/connection.ts';
import { openDatabase } from '../../server/store/sqlite/open.ts';
import { newServer, sharedServer } from '../support/server.ts';

const PAGE_BYTES = 4096;
const original = sharedServer();
beforeAll(() => original.stop());

function copyOfFolder() {
  const server = newServer();
  cpSync(original.dataDir, server.dataDir, { recursive: true, filter: (path) => !/(screens|links)$/.test(path) });
  return { server, file: join(server.dataDir, 'sandterm.db') };
}
const contentOf = (file) => [file, `${file}-wal`].map((path) => (existsSync(path) ? readFileSync(path, 'hex') : ''));
const overwrite = (file, from, to) => writeFileSync(file, readFileSync(file).fill(0x5a, from, to));
const execute = (file, sql) => new Sqlite(file).exec(sql).close();

/** As a newer server leaves it when it is killed: its last changes are only in the write-ahead log. */
function upgradeAndCrash(file) {
  const db = new Sqlite(file).exec('PRAGMA user_version = 9999; CREATE TABLE future (a)');
  const [main, log] = contentOf(file);
  db.close();
  writeFileSync(file, main, 'hex');
  writeFileSync(`${file}-wal`, log, 'hex');
}

test.each([
  ['text', (file) => writeFileSync(file, 'not a database\n'.repeat(100)), /is damaged/],
  ['empty', (file) => truncateSync(file, 0), /is damaged/],
  ['cut short', (file) => truncateSync(file, 3 * PAGE_BYTES), /is damaged/],
  ['without its header', (file) => overwrite(file, 0, 100), /is damaged/],
  ['spoilt in the middle', (file) => overwrite(file, 2 * PAGE_BYTES, 4 * PAGE_BYTES), /is damaged/],
  ["another program's", (file) => execute(file, 'PRAGMA user_version = 0'), /another program wrote it/],
  ['from a newer version', (file) => execute(file, 'PRAGMA user_version = 9999'), /newer Sandterm.*9999/],
  ['from a newer version that crashed', upgradeAndCrash, /newer Sandterm.*9999/],
])('one that is %s', (_, spoil, cause) => {
  const { server, file } = copyOfFolder();
  spoil(file);
  const before = contentOf(file);
  expect(() => openDatabase(server.dataDir)).toThrow(cause);
  expect(contentOf(file)).toEqual(before);
});

test('the server and the commands say so in one line, and a restored copy has the same key', async () => {
  const { server, file } = copyOfFolder();
  const backup = readFileSync(file);
  overwrite(file, 2 * PAGE_BYTES, 4 * PAGE_BYTES);
  const before = contentOf(file);
  for (const { code, stderr } of await Promise.all([server.cli('start', '--no-open'), server.cli('user', 'list')])) {
    expect(code).toBe(1);
    expect(stderr).toMatch(
      /^sandterm: Cannot open \S+sandterm.db: it is damaged .*Restore a backup.*left as it is.\n$/,
    );
  }
  expect(contentOf(file)).toEqual(before);
  writeFileSync(file, backup);
  expect((await server.start()).key).toBe(original.key);
});

test('a server whose database stops answering is not ready', async () => {
  const { dataDir, env, root } = newServer();
  const helper = new HelperServer({ dataDir, env, config: join(root, 'sandterm.yaml'), port: 0, logLevel: 'silent' });
  onTestFinished(() => helper.stop());
  const { url } = await helper.start();
  const status = async () => (await fetch(`${url}/readyz`)).status;
  const failing = vi.spyOn(SqliteConnection.prototype, 'run').mockRejectedValue(new Error('disk I/O error'));
  const whileFailing = await status().finally(() => failing.mockRestore());
  expect(whileFailing).toBe(503);
  await expect.poll(status).toBe(200);
});

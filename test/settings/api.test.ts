// What the routes take and refuse, the key apart from the database, and the host of the local driver.
import {
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { whyReserved } from '../../server/settings/secret-names.ts';
import { sharedServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { addUser, changeSettings, filesWith, putSecret, secretsOf } from './support.ts';

const CONFIG = { logLevel: 'debug', profiles: { shell: { command: ['sh'] } } };
const server = sharedServer(CONFIG);
const inNewTerminal = (command: string) => new V1Client(server).run(command);

test('on the host, nothing changes until the user chooses, and then none of their files', async () => {
  await changeSettings(server, { browserTimeZone: 'Asia/Tokyo' });
  expect(await inNewTerminal('printenv TZ GIT_CONFIG_SYSTEM')).toBe('');
  expect(readdirSync(server.dataDir).filter((name) => /gitconfig|secrets/.test(name))).toEqual([]);
  await changeSettings(server, { gitName: ' Ada ', timeZone: 'asia/tokyo' });
  expect(await inNewTerminal('git config user.name; date +%z')).toBe('Ada\n+0900');
  expect(readdirSync(server.home)).toEqual([]);
  expect(await changeSettings(server, { gitName: '' })).toMatchObject({ gitName: null, timeZone: 'Asia/Tokyo' });
});

test.each([
  [{ gitName: 'Ada\n[core]' }, /one line/],
  [{ gitName: '...' }, /with a letter/],
  [{ gitEmail: 'ada' }, /email address/],
  [{ timeZone: '../../etc/passwd' }, /not a time zone/],
  [{ timeZone: '+02:00' }, /not a time zone/],
  [{ dotfiles: '--upload-pack=id' }, /git clone/],
  [{ dotfiles: 'ext::id' }, /git clone/],
  [{ dotfiles: 'https://ada:hunter2@example.com/dotfiles' }, /password/],
  [{ dotfiles: 'https://hunter2@example.com/dotfiles' }, /token/],
  [{ timezone: 'UTC' }, /timezone/],
])('%j is refused, and so is the rest of that change', async (body, message) => {
  const refusal = await server.api('PATCH /api/settings', { body: { gitName: 'Valid', ...body } });
  expect([refusal.status, refusal.body.message]).toEqual([400, expect.stringMatching(message)]);
  expect((await server.api('GET /api/settings')).body.gitName).toBeNull();
});

test("a secret's name and size are checked, and no refusal quotes a value", async () => {
  const { token } = await addUser(server, 'sizes');
  const put = async (name, value) => {
    const { status, body } = await server.api(`PUT /api/secrets/${name}`, { token, body: { value } });
    expect(JSON.stringify(body)).not.toContain('hunter2');
    return status;
  };
  for (const name of ['1A', 'A-B', 'A%3Dhunter2', 'N'.repeat(81), 'PATH', 'LD_PRELOAD', 'BASH_ENV', 'SANDTERM_TREE']) {
    expect(await put(name, 'hunter2'), name).toBe(400);
  }
  for (const value of ['hunter2\0', 'hunter2\ud800', ['hunter2'], undefined]) expect(await put('A', value)).toBe(400);
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const notJson = await fetch(`${server.url}/api/secrets/A`, { method: 'PUT', headers, body: '{"value": hunter2}' });
  expect([notJson.status, ((await notJson.text()) + server.log).includes('hunter2')]).toEqual([400, false]);
  expect(await put('A', 'é'.repeat(16 * 1024 + 1))).toBe(413);
  for (const name of ['A', 'B', 'C']) expect(await put(name, '\x01'.repeat(32 * 1024))).toBe(204);
  expect([await put('D', 'x'.repeat(32 * 1024 - 3)), await put('D', 'x'.repeat(32 * 1024 - 4))]).toEqual([429, 204]);
  expect(await put('A', '')).toBe(204);
  await Promise.all(Array.from({ length: 96 }, (_, index) => putSecret(server, `N${index}`, 'x', token)));
  expect([await put('E', 'x'), await put('A', 'x')]).toEqual([429, 204]);
});

test('the names of the gateway and the proxy are free only where those are off', () => {
  const reservedWith = (plumbing) =>
    ['ANTHROPIC_API_KEY', 'https_proxy', 'NODE_OPTIONS', 'GH_TOKEN'].filter((name) => whyReserved(name, plumbing));
  expect(reservedWith({})).toEqual([]);
  expect(reservedWith({ hasGateway: true })).toEqual(['ANTHROPIC_API_KEY', 'https_proxy']);
  expect(reservedWith({ hasAllowList: true })).toEqual(['https_proxy', 'NODE_OPTIONS']);
});

test("a user with no shell can neither load code nor replace the operator's variables", async () => {
  const { token } = await addUser(server, 'kiosk');
  const put = async (name) => (await server.api(`PUT /api/secrets/${name}`, { token, body: { value: 'x' } })).status;
  expect(await put('NODE_OPTIONS')).toBe(204);
  const reload = async (config) => {
    server.configure(config);
    expect((await server.cli('reload')).code).toBe(0);
  };
  await reload({ ...CONFIG, profiles: { shell: { command: ['cat'] } }, sandbox: { env: { MODE: 'safe' } } });
  const names = ['PYTHONSTARTUP', 'GIT_PAGER', 'MODE', 'GITHUB_TOKEN', 'NODE_AUTH_TOKEN'];
  expect(await Promise.all(names.map(put))).toEqual([400, 400, 400, 204, 204]);
  expect((await secretsOf(server, token)).at(-1)).toMatchObject({ problem: { code: 'RESERVED' } });
  await reload(CONFIG);
});

test("a user's settings and secrets are theirs alone, until a purge deletes them", async () => {
  const { id, token } = await addUser(server, 'ann');
  await putSecret(server, 'HERS', 'x', token);
  await changeSettings(server, { dotfiles: 'git@example.com:ann/dotfiles.git' }, token);
  expect(await secretsOf(server, token)).toEqual([{ name: 'HERS', updatedAt: expect.any(Number) }]);
  expect([await secretsOf(server), (await server.api('DELETE /api/secrets/HERS')).status]).toEqual([[], 404]);
  await server.api(`POST /api/admin/users/${id}/purge`);
  expect(await secretsOf(server, token)).toEqual([]);
  expect((await server.api('GET /api/settings', { token })).body.dotfiles).toBeNull();
});

test('a backup holds neither a secret nor the key, and restores all else without it', async () => {
  const [keyFile, backup] = [join(server.dataDir, 'secrets-key'), join(server.root, 'backup.db')];
  const problems = async () => (await secretsOf(server)).map(({ name, problem }) => [name, problem?.code]);
  await putSecret(server, 'OLD', 'hunter2-old');
  expect(statSync(keyFile).mode & 0o777).toBe(0o600);
  expect((await server.cli('backup', backup)).stderr).toContain(keyFile);
  expect(filesWith('hunter2-old', server.root)).toBe('');
  expect(filesWith(readFileSync(keyFile, 'utf8').trim(), server.root)).toBe(`${keyFile}\n`);

  await server.stop('SIGINT');
  renameSync(keyFile, `${keyFile}.lost`);
  copyFileSync(backup, join(server.dataDir, 'sandterm.db'));
  server.env.SANDTERM_SECRETS_KEY = 'a key that is made up for this test only';
  await server.start();
  expect(server.log).toMatch(/"names":\["OLD"\].*cannot be read/);
  await putSecret(server, 'NEW', 'new');
  expect(await problems()).toEqual([
    ['NEW', undefined],
    ['OLD', 'UNREADABLE'],
  ]);
  expect(await inNewTerminal('printenv OLD NEW SANDTERM_SECRETS_KEY TZ')).toBe('new\nAsia/Tokyo');
  expect(existsSync(keyFile)).toBe(false);

  // The old key turns up, and is needed for one start only.
  await server.stop('SIGINT');
  writeFileSync(keyFile, `\ufeff${readFileSync(`${keyFile}.lost`, 'utf8').trim()}\r\n`);
  await server.start();
  await server.stop('SIGINT');
  rmSync(keyFile);
  await server.start();
  expect(await inNewTerminal('printenv OLD NEW')).toBe('hunter2-old\nnew');
});

test('a secret that is copied to another name or user does not open', async () => {
  const { id, token } = await addUser(server, 'thief');
  await putSecret(server, 'MINE', 'x');
  const db = new Sqlite(join(server.dataDir, 'sandterm.db'));
  const copy = db.prepare("REPLACE INTO secrets SELECT ?, ?, sealed, 0 FROM secrets WHERE name = 'MINE'");
  copy.run('owner', 'COPY');
  copy.run(id, 'MINE');
  db.close();
  // The server keeps them in memory, and soon notices another process's write.
  await expect.poll(() => secretsOf(server, token)).toMatchObject([{ name: 'MINE' }]);
  for (const [copied] of [await secretsOf(server), await secretsOf(server, token)]) {
    expect(copied.problem.code).toBe('UNREADABLE');
  }
});

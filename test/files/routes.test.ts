import { mkdirSync, readdirSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import { startServer, TestServer } from '../support/server.ts';
import { filesOf } from './support.ts';

let server;
let files;
beforeAll(async () => {
  server = await new TestServer({ files: { maxUpload: '1m' } }).start();
  files = filesOf(server);
  return () => server.dispose();
});

const inHome = (path) => join(server.home, path);
const audited = async (name) =>
  (await server.api('GET /api/admin/audit?limit=100')).body.entries
    .filter(({ detail }) => detail.path?.endsWith(name))
    .map(({ action, detail }) => ({ action, ...detail }));

/** An upload that has reached the sandbox and waits for its second byte. */
async function underWay(folder, client = files) {
  mkdirSync(inHome(folder));
  const upload = client.open(`${folder}/file`, 2);
  await expect.poll(() => readdirSync(inHome(folder))).toHaveLength(1);
  return upload;
}

test('a download is an attachment that no browser would run, and both directions are audited', async () => {
  await files.put('page.html', '<script>alert(1)</script>');
  expect((await files.get('page.html', 'HEAD')).headers.get('content-length')).toBe('25');
  const response = await files.get('page.html');
  expect(Object.fromEntries(response.headers)).toMatchObject({
    'content-disposition': 'attachment; filename="page.html"',
    'content-type': 'application/octet-stream',
    'x-content-type-options': 'nosniff',
  });
  await response.text();
  const entry = { path: inHome('page.html'), bytes: 25, complete: true };
  await expect
    .poll(() => audited('page.html'))
    .toEqual([
      { action: 'file.download', ...entry },
      { action: 'file.upload', ...entry },
    ]);
});

test('a body is saved as it is, whatever type it claims', async () => {
  const body = 'x'.repeat(100_000);
  expect((await server.api('PUT /api/files/content?path=a.json', { body })).status).toBe(201);
  expect(await (await files.get('a.json')).json()).toBe(body);
});

test('bad requests are refused with their cause', async () => {
  const refused = async (upload) => (await upload.answer.finally(() => upload.destroy())).message;
  expect(await refused(files.open('big', 2 ** 20 + 1))).toContain('files.maxUpload');
  expect(await refused(files.open('chunked'))).toContain('Content-Length');
  expect((await files.put('a\0b', '')).message).toContain('NUL');
  expect((await files.put('é'.repeat(128), '')).message).toContain('255 bytes');
  for (const path of ['a/', '..', '/', '~']) expect((await files.put(path, '')).message).toContain("file's name");
  expect((await files.put('a', '', { ifExists: 'maybe' })).status).toBe(400);
  expect((await files.put('n'.repeat(255), '')).status).toBe(201);
});

test('a file that shrinks while it is read fails the download', async () => {
  files.sh(': >shrinks');
  truncateSync(inHome('shrinks'), 2 ** 30);
  const response = await files.get('shrinks');
  truncateSync(inHome('shrinks'), 0);
  await expect(response.arrayBuffer()).rejects.toThrow();
  await expect.poll(() => audited('shrinks')).toMatchObject([{ complete: false }]);
});

test('a huge folder is listed in part, and says so', async () => {
  files.sh('mkdir many && cd many && seq 10001 | xargs touch');
  const { entries, truncated } = (await files.list('many')).body;
  expect([entries.length, truncated]).toEqual([10_000, true]);
});

test('revoking a token ends its upload', async () => {
  const { id, token } = (await server.api('POST /api/tokens', { body: { label: 'script' } })).body;
  const upload = await underWay('revoked', filesOf(server, 'local', token));
  await server.api(`DELETE /api/credentials/${id}`);
  expect(await upload.answer).toBeUndefined();
  await expect.poll(() => readdirSync(inHome('revoked'))).toEqual([]);
  await expect.poll(() => audited('revoked/file')).toMatchObject([{ complete: false }]);
});

test('stopping the sandbox ends an upload, and says why', async () => {
  const upload = await underWay('stopped');
  await server.api('POST /api/sandbox/stop');
  expect(await upload.answer).toMatchObject({ code: 'SANDBOX_STOPPED' });
  expect(readdirSync(inHome('stopped'))).toEqual([]);
  upload.destroy();
});

test('the 33rd transfer at once is refused', async () => {
  mkdirSync(inHome('crowd'));
  const uploads = Array.from({ length: 32 }, (_, index) => files.open(`crowd/${index}`, 2));
  await expect.poll(() => readdirSync(inHome('crowd'))).toHaveLength(32);
  expect(await files.put('crowd/more', '')).toMatchObject({ status: 429 });
  for (const upload of uploads) expect((await upload.end('y').answer).status).toBe(201);
  expect((await files.put('crowd/more', '')).status).toBe(201);
});

test('a killed server leaves no half file, and what a killed sandbox left goes with the next upload', async () => {
  await underWay('killed');
  await server.stop('SIGKILL');
  await expect.poll(() => readdirSync(inHome('killed'))).toEqual([]);
  await server.start();
  writeFileSync(inHome('killed/.sandterm-upload-0'), 'half');
  utimesSync(inHome('killed/.sandterm-upload-0'), 0, 0);
  await files.put('killed/file', 'whole');
  expect(readdirSync(inHome('killed'))).toEqual(['file']);
});

test('either direction can be turned off', async () => {
  const readOnly = await startServer({ files: { upload: false } });
  const noUploads = filesOf(readOnly);
  expect((await readOnly.api('PUT /api/files/text', { body: { path: 'a', text: '' } })).status).toBe(403);
  expect((await readOnly.api('POST /api/files/folders?path=a')).status).toBe(403);
  expect(await noUploads.put('a', '')).toMatchObject({ status: 403, message: expect.stringContaining('files.upload') });
  expect((await noUploads.get('.', 'HEAD')).status).toBe(200);
  const writeOnly = await startServer({ files: { download: false } });
  const noDownloads = filesOf(writeOnly);
  expect((await writeOnly.api('GET /api/files/text?path=a')).status).toBe(403);
  expect((await noDownloads.put('a', '')).status).toBe(201);
  expect((await noDownloads.get('a')).status).toBe(403);
});

test('a transfer keeps the sandbox from stopping for idleness, and a listing in the background does not', async () => {
  const idle = await startServer({ sandbox: { idleTimeout: '1s' } });
  const sandbox = async () => (await idle.api('GET /api/sandbox')).body;
  const upload = filesOf(idle).open('slow', 2);
  await expect.poll(sandbox).toMatchObject({ state: 'running' });
  // The passing of the idle limit is the event here.
  await sleep(2500);
  expect((await upload.end('y').answer).status).toBe(201);
  await expect.poll(async () => (await idle.api('GET /api/files?background=true')).status).toBe(409);
  await expect.poll(sandbox).toMatchObject({ state: 'stopped' });
});

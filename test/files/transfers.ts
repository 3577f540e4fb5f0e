// What file transfer must do on every driver and image.
import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import contentDisposition from 'content-disposition';
import { beforeAll, expect, test } from 'vitest';
import { docker } from '../support/needs.ts';
import { TestServer } from '../support/server.ts';
import { filesOf } from './support.ts';

const ODD_NAMES = ['-rf', `it's "a" $(touch x) *`, 'two\nlines\n', '報告 مرحبا é 🙂.txt', ' a\\tb%20+&#'];
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

export function transfers(sandbox) {
  let server;
  let files;
  beforeAll(async () => {
    server = await new TestServer({ sandbox }).start();
    files = filesOf(server, sandbox.driver);
    await files.list('.');
    return () => server.dispose();
  });

  async function unpack(response) {
    const folder = mkdtempSync(join(server.root, 'unpacked-'));
    execFileSync('tar', ['-xzf', '-', '-C', folder], { input: Buffer.from(await response.arrayBuffer()) });
    return folder;
  }

  test('every byte goes up and comes down, also of an empty file', async () => {
    const detachKeys = Buffer.from([0x1e, 0, 0x1d, 0x1f, 0, 0x1c, 0x1d, 0x1f, 0x10, 0x11]);
    const content = Buffer.concat([detachKeys, randomBytes(5_000_000)]);
    expect(await files.put('new/deep/data', content)).toEqual({
      status: 201,
      path: `${files.workspace}/new/deep/data`,
    });
    expect(files.sh('sha256sum new/deep/data')).toContain(sha256(content));
    const response = await files.get('new/deep/data');
    expect(response.headers.get('content-length')).toBe(String(content.length));
    expect(sha256(Buffer.from(await response.arrayBuffer()))).toBe(sha256(content));
    expect((await files.put('new/empty', '')).status).toBe(201);
    expect(await (await files.get('new/empty')).text()).toBe('');
  });

  test('odd names are saved, listed, downloaded and archived as they are', async () => {
    const folder = '-odd \\t\n';
    await Promise.all(
      ODD_NAMES.map(async (name) => {
        const path = `${folder}/${name}`;
        expect(await files.put(path, name)).toEqual({ status: 201, path: `${files.workspace}/${path}` });
        const response = await files.get(path);
        expect(contentDisposition.parse(response.headers.get('content-disposition')).parameters.filename).toBe(
          name.replace('\\', '_'),
        );
        expect(await response.text()).toBe(name);
      }),
    );
    const listed = (await files.list(folder)).body.entries.map(({ name }) => name);
    expect(listed.sort()).toEqual(ODD_NAMES.toSorted());
    const unpacked = join(await unpack(await files.get(folder)), folder);
    expect(readdirSync(unpacked).sort()).toEqual(ODD_NAMES.toSorted());
    for (const name of ODD_NAMES) expect(readFileSync(join(unpacked, name), 'utf8')).toBe(name);
  });

  test('a listing tells folders, files and links apart, and an archive keeps links as links', async () => {
    files.sh(`mkdir -p mix/z && cd mix && printf abc >f10 && : >f9 && : >.hidden && mkfifo pipe
      ln -s z to-z && ln -s nowhere broken && TZ=UTC touch -t 202001020304 f10`);
    const { entries, truncated } = (await files.list('mix')).body;
    expect(entries.map(({ name, type, link }) => `${name} ${type}${link ? ' link' : ''}`)).toEqual([
      ...['to-z folder link', 'z folder', '.hidden file', 'broken other link', 'f9 file', 'f10 file', 'pipe other'],
    ]);
    expect(entries[5]).toMatchObject({ bytes: 3, modifiedAt: Date.UTC(2020, 0, 2, 3, 4) });
    expect(truncated).toBe(false);
    expect(readlinkSync(join(await unpack(await files.get('mix')), 'mix/to-z'))).toBe('z');
    const refusals = [
      files.get('mix/pipe'),
      files.get('mix/broken'),
      files.list('mix/f9'),
      files.put('mix/f9/a/b', ''),
    ];
    expect((await Promise.all(refusals)).map(({ status }) => status)).toEqual([400, 404, 400, 409]);
  });

  test('nothing is overwritten unasked', async () => {
    files.sh('mkdir -p keep/folder && cd keep && printf old >a.tar.gz && chmod 750 a.tar.gz && ln -s gone link');
    expect(await files.put('keep/a.tar.gz', 'new')).toMatchObject({ status: 409, code: 'CONFLICT' });
    expect((await files.put('keep/link', 'new')).status).toBe(409);
    expect((await files.put('keep/folder', 'new', { ifExists: 'replace' })).status).toBe(409);
    const renamed = await Promise.all(
      ['1', '2'].map((text) => files.put('keep/a.tar.gz', text, { ifExists: 'rename' })),
    );
    expect(renamed.map(({ path }) => path.split('/').pop()).sort()).toEqual(['a-2.tar.gz', 'a-3.tar.gz']);
    expect(files.sh('cat keep/a.tar.gz')).toBe('old');
    await files.put('keep/a.tar.gz', 'new', { ifExists: 'replace' });
    expect(files.sh('cat keep/a.tar.gz; ls -l keep/a.tar.gz')).toMatch(/^new-rwxr-x---/);
  });

  test('a file that appears during an upload is not overwritten either', async () => {
    const upload = files.open('race/a', 2);
    await expect.poll(() => files.sh('ls -A race 2>/dev/null; :')).toContain('.sandterm-upload-');
    files.sh('printf mine >race/a');
    expect(await upload.end('y').answer).toMatchObject({ status: 409 });
    expect(files.sh('ls -A race; cat race/a')).toBe('a\nmine');
  });

  test('an interrupted upload leaves the old file, and nothing else', async () => {
    files.sh('mkdir cut && printf old >cut/a');
    const upload = files.open('cut/a', 1000, { ifExists: 'replace' });
    await expect.poll(() => files.sh('ls -A cut')).toContain('.sandterm-upload-');
    upload.destroy();
    await expect.poll(() => files.sh('ls -A cut; cat cut/a')).toBe('a\nold');
  });

  test('~ is the home folder, and ./~ a name like any other', async () => {
    const { path } = await files.put('~/at home/x', 'home');
    expect(path).toBe(`${sandbox.driver === 'local' ? server.home : files.sh('printf %s "$HOME"')}/at home/x`);
    expect((await files.list('~')).body.entries.map(({ name }) => name)).toContain('at home');
    expect(await (await files.get('~/at home/x')).text()).toBe('home');
    expect((await files.put('./~', '')).path).toBe(`${files.workspace}/~`);
  });

  test('the longest name is shortened to make room for its count', async () => {
    const name = `a${'é'.repeat(125)}.txt`;
    const put = () => files.put(`long/${name}`, 'x', { ifExists: 'rename' });
    expect((await put()).path).toBe(`${files.workspace}/long/${name}`);
    expect((await put()).path).toBe(`${files.workspace}/long/a${'é'.repeat(122)}-2.txt`);
  });

  if (sandbox.driver === 'local') return;

  test("paths and links resolve in the sandbox, and never reach the server's files", async () => {
    const onHost = join(server.root, 'sandterm.yaml');
    files.sh('ln -s "$1" escape', onHost);
    for (const path of [onHost, `../../..${onHost}`, 'escape']) expect((await files.get(path)).status).toBe(404);
    const before = readFileSync(onHost, 'utf8');
    await files.put(onHost, 'changed', { ifExists: 'replace' });
    expect(readFileSync(onHost, 'utf8')).toBe(before);
  });

  test('what the sandbox user may not read or write is refused by name', async () => {
    files.sh('mkdir -p locked/in && : >locked/in/secret && chmod 0 locked/in/secret');
    const { message } = await (await files.get('locked')).json();
    expect(message).toBe("/workspace/locked/in/secret cannot be read by the sandbox's user.");
    expect(await files.put('/bin/new', 'x')).toMatchObject({ status: 403 });
  });

  test('an upload that cannot fit is refused before it is sent', async () => {
    const upload = files.open('/dev/shm/big', 2 ** 34);
    expect(await upload.answer).toMatchObject({ status: 507, code: 'STORAGE_FAILED' });
    upload.destroy();
  });

  test('a disk that fills up during an upload is named as the cause, and the part is deleted', async () => {
    const content = Buffer.alloc(8_000_000);
    const upload = files.open('/dev/shm/late', content.length + 1);
    await expect.poll(() => files.sh('ls -A /dev/shm')).toContain('.sandterm-upload-');
    files.sh('cat /dev/zero >/dev/shm/filler 2>/dev/null; :');
    expect(await upload.end(content).answer).toMatchObject({ status: 507 });
    expect(files.sh('rm /dev/shm/filler; ls -A /dev/shm | grep -vxE ".sandterm(-startup|-gitconfig)?"; :')).toBe('');
  });

  // The rest is about the engine, whatever the image.
  if (sandbox.image) return;

  test('an upload that is cut after its last byte, and before it is saved, leaves the old file', async () => {
    files.sh('mkdir late && printf old >late/a');
    const upload = files.open('late/a', 2, { ifExists: 'replace' });
    await expect.poll(() => files.sh('ls -A late')).toContain('.sandterm-upload-');
    docker('pause', server.containerOf());
    await new Promise((sent) => upload.end('y', sent));
    upload.destroy();
    // By its answer to a later request, the server has seen the connection close.
    await server.api('GET /healthz');
    docker('unpause', server.containerOf());
    await expect.poll(() => files.sh('ls -A late; cat late/a')).toBe('a\nold');
  });

  test('downloads that pause near their end hold up nothing else', async () => {
    // One of these sizes is just past what the buffers on the way can hold.
    const sizes = Array.from({ length: 12 }, (_, index) => `${(index + 1) * 700}K`);
    files.sh('for size; do truncate -s $size paused$size; done', ...sizes);
    const paused = await Promise.all(sizes.map((size) => files.get(`paused${size}`)));
    expect((await files.list('.')).status).toBe(200);
    await Promise.all(paused.map(({ body }) => body.cancel()));
  });

  test('a cancelled download leaves no process', async () => {
    files.sh('truncate -s 1G sparse');
    const response = await files.get('sparse');
    const readers = () => files.sh('grep -lx cat /proc/[0-9]*/comm 2>/dev/null; :');
    expect(readers()).not.toBe('');
    await response.body.cancel();
    await expect.poll(readers).toBe('');
  });
}

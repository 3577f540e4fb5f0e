// Saving text and making folders, with GNU's tools and with busybox's.
import { beforeAll, describe, expect, test } from 'vitest';
import { withBusybox } from '../support/busybox.ts';
import { TestServer } from '../support/server.ts';
import { filesOf } from './support.ts';

describe('text and folders on local', () => textAndFolders({ driver: 'local' }));

withBusybox('text and folders on busybox', (image) => textAndFolders({ driver: 'docker', image }));

function textAndFolders(sandbox) {
  let server;
  let files;
  beforeAll(async () => {
    server = await new TestServer({ sandbox }).start();
    files = filesOf(server, sandbox.driver);
    await files.list('.');
    return () => server.dispose();
  });
  const inWorkspace = (path) => `${files.workspace}/${path}`;
  const readText = (path) => server.api(`GET /api/files/text?path=${path}`);
  const saveText = (body) => server.api('PUT /api/files/text', { body });

  test('a save keeps the mode and the link, and is refused if the content changed, whatever the clock says', async () => {
    files.sh("mkdir real; printf '\\357\\273\\277a\\r\\nb' >real/run; chmod 750 real/run; ln -s real/run link");
    const { text, version } = (await readText('link')).body;
    expect(text).toBe('\ufeffa\r\nb');
    const edit = { path: 'link', text: `${text}é`, version };
    const saved = (await saveText(edit)).body;
    expect(files.sh('readlink link; stat -c %a real/run; cat real/run')).toBe(`real/run\n750\n${text}é`);
    // As after an answer that was lost.
    expect((await saveText(edit)).body).toEqual(saved);

    const rivals = await Promise.all(['one', 'two'].map((text) => saveText({ ...saved, text })));
    expect(rivals.map(({ status }) => status).sort()).toEqual([200, 409]);
    const latest = (await readText('link')).body;
    files.sh('cp -p real/run time; printf 333 >real/run; touch -r time real/run');
    expect((await saveText({ ...latest, text: 'mine' })).status).toBe(409);
    expect(files.sh('ls -A real; cat link')).toBe('run\n333');
    files.sh('rm real/run');
    expect((await saveText({ ...latest, text: 'mine' })).status).toBe(409);
    await saveText({ path: 'link', text: 'mine' });
    expect(files.sh('cat real/run')).toBe('mine');
    const { entries } = (await server.api('GET /api/admin/audit?limit=1')).body;
    expect(entries).toMatchObject([{ action: 'file.upload', detail: { path: inWorkspace('real/run'), bytes: 4 } }]);
  });

  test('only UTF-8 text of at most 1 MiB is read or saved as text', async () => {
    files.sh("printf 'caf\\351' >latin; printf 'a\\0' >binary; mkfifo pipe");
    for (const path of ['latin', 'binary']) expect((await readText(path)).body.message).toContain('not UTF-8 text');
    for (const path of ['pipe', '.']) expect((await readText(path)).body.message).toContain('not a file');
    const text = '\x01'.repeat(2 ** 20);
    expect((await saveText({ path: 'full', text })).status).toBe(200);
    expect((await readText('full')).body.text.length).toBe(text.length);
    expect((await saveText({ path: 'full', text: `${text}x` })).status).toBe(413);
    expect((await saveText({ path: 'full', text: '\ud800' })).status).toBe(400);
    files.sh('echo >>full');
    expect((await readText('full')).status).toBe(413);
  });

  test('a folder is made under a free name, or kept, and never takes the place of a file', async () => {
    const make = (path, ifExists = 'refuse') => server.api(`POST /api/files/folders?path=${path}&ifExists=${ifExists}`);
    expect((await make('new/v1.0')).body.path).toBe(inWorkspace('new/v1.0'));
    expect((await make('new/v1.0')).status).toBe(409);
    expect((await make('new/v1.0', 'replace')).body.path).toBe(inWorkspace('new/v1.0'));
    expect((await make('new/v1.0', 'rename')).body.path).toBe(inWorkspace('new/v1.0-2'));
    await files.put('new/file', 'x');
    expect((await make('new/file', 'replace')).status).toBe(409);
  });
}

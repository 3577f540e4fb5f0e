// Clones and dotfiles, by the API, with real git on both ends.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { withDocker } from '../support/needs.ts';
import { sharedServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { LOGIN, sharedGitHost } from './git-host.ts';
import { endOf, expectJob, jobOf, sh } from './support.ts';

withDocker('clones and dotfiles', () => {
  const server = sharedServer({
    sandbox: { driver: 'docker' },
    templates: { repl: { users: ['bob'], profiles: { node: { command: ['node'] } } } },
  });
  const host = sharedGitHost();
  const begin = (url: string, folder?: string, token?: string) =>
    server.api('POST /api/clone', { body: { url, folder }, token });
  async function clone(url: string, folder?: string) {
    expect((await begin(url, folder)).status).toBe(202);
    return endOf(server, 'clone');
  }
  async function install(dotfiles: string) {
    await server.api('GET /api/files?path=.');
    await server.api('PATCH /api/settings', { body: { dotfiles } });
    await expectJob(server, 'dotfiles').toMatchObject({ url: dotfiles });
    return endOf(server, 'dotfiles');
  }
  /** All that the server has written down. */
  const stored = () =>
    readdirSync(server.dataDir)
      .filter((name) => name.startsWith('sandterm.db'))
      .reduce((text, name) => text + readFileSync(join(server.dataDir, name), 'latin1'), server.log);

  test('a clone shows its progress, and a terminal opens in it, whatever the folder is called', async () => {
    const url = host.commit('app', { 'README.md': 'hello' });
    const folder = "-work/it's $(id) ü";
    expect(await clone(` ${url}\n`, folder)).toMatchObject({ state: 'done', output: expect.stringMatching(/100%/) });
    const terminal = new V1Client(server, { profile: `@in:${folder}` });
    expect(await terminal.run('pwd; cat README.md')).toBe(`/workspace/${folder}\nhello`);
    expect((await clone(url, folder)).output).toMatch('already cloned');
    expect((await clone(url, '-work')).message).toBe(
      'The clone failed. "-work" already exists. Choose another folder.',
    );
    expect((await clone(`${host.origin}/absent.git`)).message).toMatch('There is no such repository');
  });

  test.each([
    ['--upload-pack=id', undefined],
    ['ext::id', undefined],
    ['ssh://-oProxyCommand=id/app', undefined],
    ['/workspace/app', undefined],
    ['https://example.invalid/app', '../app'],
    ['https://example.invalid/app', '/tmp/app'],
    ['https://example.invalid/..', undefined],
    ['https://example.invalid/app', 'a'.repeat(97)],
  ])('%s into %s is refused', async (url, folder) => {
    expect(await begin(url, folder)).toMatchObject({ status: 400 });
  });

  test("git's questions are passed on, and no credential is shown or stored", async () => {
    const url = host.commit('private', { a: 'a' });
    const answer = async (asked: string, isSecret: boolean, answer: string) => {
      await expectJob(server, 'clone').toMatchObject({ question: { text: expect.stringMatching(asked), isSecret } });
      const body = { question: (await jobOf(server, 'clone')).question.text, answer };
      expect((await server.api('POST /api/setup/clone/answer', { body })).status).toBe(200);
      expect((await server.api('POST /api/setup/clone/answer', { body })).status).toBe(409);
    };
    await begin(url);
    await answer('Username', false, LOGIN.name);
    await answer('Password', true, LOGIN.token);
    const withLogin = (password: string) => url.replace('//', `//${LOGIN.name}:${password}@`);
    const jobs = [
      await endOf(server, 'clone'),
      await clone(withLogin(LOGIN.token), 'right'),
      await clone(withLogin(`${LOGIN.token}x`), 'wrong'),
    ];
    expect(jobs).toMatchObject([{ state: 'done' }, { state: 'done', url }, { state: 'failed' }]);
    expect(jobs[2].message).toMatch('refused the name or password');
    expect(JSON.stringify(jobs) + stored()).not.toContain(LOGIN.token);
  });

  test('a cancelled clone leaves nothing, a second one waits its turn, and one outlives a restart', async () => {
    const url = host.commit('slow', { a: 'a' });
    const release = host.hold();
    onTestFinished(release);
    const expectBegun = () => expectJob(server, 'clone').toMatchObject({ tail: expect.stringMatching('Cloning into') });
    const { id } = (await begin(url)).body;
    expect((await begin(url)).body.id).toBe(id);
    expect((await begin(url, 'other')).status).toBe(409);
    await expectBegun();
    expect((await server.api('POST /api/setup/clone/cancel')).body.state).toBe('cancelled');
    expect(sh(server, 'test -e /workspace/slow || echo gone')).toBe('gone');

    await begin(url);
    await expectBegun();
    await server.stop();
    await server.start();
    release();
    expect((await endOf(server, 'clone')).state).toBe('done');
    expect(sh(server, 'cat /workspace/slow/a')).toBe('a');
  });

  test('dotfiles are linked, what was in their way is kept, and a new container updates them', async () => {
    await server.api('GET /api/files?path=.');
    sh(server, 'echo mine >~/.vimrc');
    const url = host.commit('links', { '.vimrc': 'theirs', '.config/tool/rc': 'one', 'README.md': '' });
    expect((await install(url)).state).toBe('done');
    expect(sh(server, 'cat ~/.dotfiles-backup/*/.vimrc ~/.vimrc ~/.config/tool/rc')).toBe('mine\ntheirsone');
    expect(sh(server, 'find ~/.config/tool -type l')).toMatch(/\/rc$/);

    host.commit('links', { '.config/tool/rc': 'two' });
    await server.api('POST /api/sandbox/rebuild');
    expect(await new V1Client(server).run('cat ~/.config/tool/rc')).toBe('two');
  });

  test('their install script runs with secrets, which its output hides, and its failure is told', async () => {
    await server.api('PUT /api/secrets/NPM_TOKEN', { body: { value: 'made-up-secret-0815' } });
    const url = host.commit('script', { 'install.sh': '#!/bin/sh\necho "token: $NPM_TOKEN"\nexit 9\n' });
    expect(await install(url)).toMatchObject({
      message: 'Installing your dotfiles failed. Their install script failed.',
      output: expect.stringContaining('token: [secret]\ninstall.sh exited with code 9'),
    });
    expect(stored()).not.toContain('made-up-secret-0815');
    await server.api('PATCH /api/settings', { body: { dotfiles: null } });
    expect((await server.api('GET /api/setup/dotfiles')).status).toBe(404);
  });

  test("a user whose profiles have no shell gets none this way, and sees nobody else's jobs", async () => {
    const token = await server.addUser('bob');
    await server.api('PUT /api/templates/current', { token, body: { name: 'repl' } });
    expect((await server.api('GET /api/setup', { token })).body).toEqual({ jobs: [], mayClone: false });
    expect((await begin(`${host.origin}/app.git`, undefined, token)).status).toBe(403);
    await server.api('PATCH /api/settings', { token, body: { dotfiles: `${host.origin}/links.git` } });
    await expectJob(server, 'dotfiles', token).toMatchObject({ message: expect.stringMatching('give you no shell') });
    const terminal = new V1Client({ port: server.port, key: token }, { profile: '@in:app' });
    expect((await terminal.frame('error')).code).toBe('PROFILE_NOT_FOUND');
  });
});

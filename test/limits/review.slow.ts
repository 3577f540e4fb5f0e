// Review and undo with awkward files, faults, other ways to run programs, pruning and worktrees.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GIT, listed, project } from '../review/support.ts';
import { ClaudeServer } from '../support/claude.ts';
import { docker, withDocker } from '../support/needs.ts';
import { DAY, restartAhead, shared, started } from './support.ts';

const STATE = "find . -printf '%y %m %l %p\\n' -type f -exec cksum {} + | sort | od -c";
const STORES = '~/.local/state/sandterm/snapshots';

withDocker('review and undo', () => {
  const server = shared(new ClaudeServer());

  test('odd names, modes, links, nested repositories and line ends come back exactly', async () => {
    const names = `'-rf' 'a b' 'é*' ':(top)x' "$(printf 'new\\nline')" "$(printf 'latin\\351')"`;
    const chat = await project(
      server,
      `for name in ${names}; do echo old >"./$name"; done; printf 'a\\r\\n' >crlf; printf '\\0\\1' >binary
      echo key >secret; chmod 600 secret; echo x >tool; ln -s tool link; mkdir folder; echo x >folder/in; echo x >file
      echo '* text eol=lf filter=spy' >.gitattributes; git config --global filter.spy.clean 'touch /tmp/spied; cat'
      git init -q nested; echo old >nested/in`,
    );
    const before = chat.sh(STATE);
    const { messageId } = await chat.run(
      `for name in ${names}; do echo new >"./$name"; done; echo b >crlf; printf '\\0\\2' >binary; rm secret
      chmod +x tool; ln -sf crlf link; rm -r folder file; ln -s /tmp folder; mkdir file; echo x >file/in; echo new >nested/in`,
    );
    const after = chat.sh(STATE);
    const { files } = await chat.call('chat.changes');
    expect(files).toHaveLength(16);
    const diffs = {};
    for (const { path } of files) diffs[path] = await chat.call('chat.diff', { path });
    expect(diffs).toMatchObject({
      'é*': { patch: '@@ -1 +1 @@\n-old\n+new\n' },
      binary: { isBinary: true },
      tool: { modes: { before: '100644', after: '100755' } },
    });
    const { undoMessageId } = await chat.call('chat.undo', { messageId });
    expect(chat.sh(STATE)).toBe(before);
    await chat.call('chat.undo', { messageId: undoMessageId });
    expect(chat.sh(STATE)).toBe(after);
    expect(chat.sh('ls /tmp/spied /tmp/in 2>/dev/null; :')).toBe('');
  });

  test('ignored and large files are never deleted or overwritten, and a long diff is cut', async () => {
    const chat = await project(server, 'echo .env >.gitignore; echo key >.env; truncate -s 11M shrinks; echo x >grows');
    const { messageId } = await chat.run('rm .gitignore; echo x >shrinks; truncate -s 11M grows new; seq 400000 >long');
    const { files } = await chat.call('chat.changes');
    expect(listed(files.filter(({ isUncovered }) => !isUncovered))).toEqual(['deleted .gitignore', 'added long']);
    expect((await chat.request('chat.diff', { path: 'new' })).code).toBe('TOO_LARGE');
    expect((await chat.call('chat.diff', { path: 'long' })).isCut).toBe(true);
    const { skipped } = await chat.call('chat.undo', { messageId, force: true });
    expect(listed(skipped)).toEqual(['modified grows', 'added new', 'modified shrinks']);
    expect(chat.sh('echo $(LC_ALL=C ls -A) $(cat .env)')).toBe('.env .gitignore grows new shrinks key');
  });

  test("the user's edits between runs stay, or are a conflict, and a second undo does nothing", async () => {
    const chat = await project(server, 'echo 0 >both');
    const first = await chat.run('echo 1 >>both');
    chat.sh('echo mine >>both; echo mine >own');
    const second = await chat.run('echo 2 >>both');
    expect(await chat.changes()).toEqual(['modified both']);
    expect((await chat.request('chat.undo', { messageId: first.messageId })).code).toBe('CONFLICT');
    const twice = await Promise.all([1, 2].map(() => chat.call('chat.undo', { messageId: second.messageId })));
    expect(twice.map(({ files }) => files.length)).toEqual([1, 0]);
    expect(chat.sh('echo $(cat both own)')).toBe('0 1 mine mine');
    expect((await chat.request('chat.undo', { messageId: 'none' })).code).toBe('NOT_FOUND');
    expect((await chat.request('chat.changes', { runId: 'none' })).code).toBe('NOT_FOUND');
    expect((await chat.request('chat.diff', { path: '../../etc/passwd' })).code).toBe('NOT_FOUND');
  });

  test('what another chat did in the same folder meanwhile is not undone unasked', async () => {
    const chat = await project(server);
    const other = await chat.client.create({ cwd: chat.folder });
    await chat.client.call('chat.configure', { chatId: other, allowedTools: ['Bash'] });
    const text = 'mock:bash touch mine; until [ -e theirs ]; do sleep 0.1; done';
    const { messageId } = await chat.call('message.send', { text });
    await expect.poll(() => chat.sh('ls')).toBe('mine');
    await chat.client.say(other, 'mock:bash touch theirs');
    await chat.client.finished(chat.chatId);
    expect((await chat.request('chat.undo', { messageId })).message).toMatch(/changed theirs\.$/);
    await chat.client.call('chat.delete', { chatId: other });
    expect((await chat.request('chat.undo', { messageId })).code).toBe('CONFLICT');
  });

  test.each([
    ['a stop', (chat) => chat.call('run.stop'), false],
    ['the end of its process', (chat) => chat.call('run.stop', { background: true }), false],
    ['the end of its sandbox', () => docker('kill', server.containerOf()), true],
  ])('a run that is cut short by %s can be undone', async (_, cut, force) => {
    const chat = await project(server);
    const { messageId } = await chat.call('message.send', { text: 'mock:bash touch half; tail -f /dev/null' });
    await expect.poll(() => chat.sh('ls')).toBe('half');
    await cut(chat);
    const { runId } = await chat.client.finished(chat.chatId);
    expect(await chat.changes(runId)).toEqual(['added half']);
    expect((await chat.call('chat.open')).runs).toMatchObject([{ changes: { files: 1 } }]);
    if (force) expect((await chat.request('chat.undo', { messageId })).code).toBe('CONFLICT');
    await chat.call('chat.undo', { messageId, force });
    expect(chat.sh('ls')).toBe('');
  });

  test('two chats work on one project in worktrees of their own', async () => {
    const { client, folder, sh } = await project(
      server,
      `mkdir src; echo 0 >src/a; git init -q; git add .; ${GIT} commit -qm 0`,
    );
    const cwd = `${folder}/src`;
    expect((await client.call('worktree.check', { cwd })).isPossible).toBe(true);
    expect((await client.call('worktree.check', { cwd: '/tmp' })).isPossible).toBe(false);
    expect((await client.request('chat.create', { cwd: '/tmp', worktree: true })).code).toBe('INVALID_CWD');
    const work = async (word) => {
      const { chat } = await client.call('chat.create', { cwd, worktree: true });
      await client.call('chat.configure', { chatId: chat.id, allowedTools: ['Bash'] });
      return { ...chat, ...(await client.say(chat.id, `mock:bash echo ${word} >a`)) };
    };
    const [one, two] = await Promise.all(['one', 'two'].map(work));
    expect([one.changes.firstPaths, two.changes.firstPaths]).toEqual([['a'], ['a']]);
    await client.call('chat.undo', { chatId: one.id, messageId: one.messages[0].id });
    await client.call('chat.delete', { chatId: two.id });
    expect(sh(`echo $(cat src/a ${one.cwd}/a ${two.cwd}/a)`)).toBe('0 0 two');
    expect(sh("git branch --list 'sandterm/*' | wc -l")).toBe('2');
  });

  test('a run says why it has no undo: the home folder, too many files, or no git', async () => {
    const chat = await project(server);
    expect((await chat.run('seq 10001 | xargs touch')).changes.problem).toMatch(/over 10,000 files/);
    await chat.call('chat.move', { cwd: '~' });
    expect((await chat.run('touch x')).changes.problem).toMatch(/home folder/);
    await chat.call('chat.move', { cwd: chat.folder });
    docker(
      'exec',
      '-u',
      '0',
      server.containerOf(),
      'sh',
      '-c',
      'while git=$(command -v git); do rm "$git" || exit; hash -r; done',
    );
    const { changes, messageId } = await chat.run('touch x');
    expect(changes.problem).toMatch(/no git/);
    expect((await chat.request('chat.undo', { messageId })).message).toMatch(/cannot be undone.*no git/);
    expect((await chat.client.say(chat.chatId, 'mock:say no tool')).changes).toBeUndefined();
    expect(server.log).not.toContain('a chat failed');
  });
});

withDocker('snapshots', () => {
  test('are pruned by age and with their chat, also with no supervisor', async () => {
    const server = await started(new ClaudeServer({ sandbox: { supervisor: false } }));
    const chat = await project(server, 'echo oldest >a');
    const blobs = () =>
      server.sh(`git --git-dir $(echo ${STORES}/*/*) cat-file --batch-all-objects --batch | tr -d '\\0'`);
    const old = await chat.run('echo older >a');
    await restartAhead(server, 20 * DAY);
    chat.reconnect();
    const recent = await chat.run('echo new >a');
    expect(blobs()).toContain('oldest');
    await restartAhead(server, 31 * DAY);
    chat.reconnect();
    await chat.client.call('folders.list');
    await expect.poll(blobs).not.toContain('oldest');
    expect(await chat.call('chat.changes', { runId: old.runId })).toMatchObject({
      files: [],
      notes: [expect.stringMatching(/pruned/)],
    });
    await chat.call('chat.undo', { messageId: recent.messageId });
    expect(chat.sh('cat a')).toBe('older');
    await chat.call('chat.delete');
    await expect.poll(() => server.sh(`ls ${STORES}/*/`)).toBe('');
  });

  test('work on the host', async () => {
    const server = await started(new ClaudeServer({ sandbox: { driver: 'local' } }));
    const [client, cwd] = [server.chat(), join(server.root, 'project')];
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'a'), 'old');
    const chatId = await client.create({ cwd });
    await client.call('chat.configure', { chatId, allowedTools: ['Bash'] });
    const { messages } = await client.say(chatId, 'mock:bash mv a b');
    await client.call('chat.undo', { chatId, messageId: messages[0].id });
    expect([readFileSync(join(cwd, 'a'), 'utf8'), existsSync(join(cwd, 'b'))]).toEqual(['old', false]);
  });
});

// The changes of a chat, and undo, with the real Claude Code. test/limits/review.slow.ts has the rarer cases.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ClaudeServer } from '../support/claude.ts';
import { withDocker } from '../support/needs.ts';
import { GIT, listed, project } from './support.ts';

withDocker('review and undo', () => {
  const server = new ClaudeServer();
  beforeAll(() => server.start().then(() => {}));
  afterAll(() => server.dispose());

  test("what commands changed is listed, undone and put back, and the user's repository stays as it is", async () => {
    const files = 'echo one >a; echo gone >b; echo log >.gitignore';
    const chat = await project(server, `${files}; git init -q; git add .; ${GIT} commit -qm first`);
    const repository = () => chat.sh('find .git -type f -exec cksum {} + | sort');
    const first = await chat.run('echo two >>a; rm b; mkdir d; echo new >d/c; echo x >log');
    const second = await chat.run('echo three >>a');
    const untouched = repository();
    expect([first.changes, second.changes]).toEqual([
      { files: 3, firstPaths: ['a', 'b', 'd/c'] },
      { files: 1, firstPaths: ['a'] },
    ]);
    expect(await chat.changes(second.runId)).toEqual(['modified a']);
    expect(await chat.changes()).toEqual(['modified a', 'deleted b', 'added d/c']);
    expect((await chat.call('chat.diff', { path: 'a' })).patch).toBe('@@ -1 +1,3 @@\n one\n+two\n+three\n');

    chat.sh('echo mine >>a');
    const { messageId } = first;
    expect(await chat.request('chat.undo', { messageId })).toMatchObject({
      code: 'CONFLICT',
      message: expect.stringMatching(/changed a\.$/),
    });
    expect(chat.sh('echo *')).toBe('a d log');
    expect(listed((await chat.call('chat.undo', { messageId, paths: ['b'] })).files)).toEqual(['deleted b']);
    const { undoMessageId } = await chat.call('chat.undo', { messageId, force: true });
    expect(chat.sh('echo * $(cat a b)')).toBe('a b log one gone');
    expect(await chat.changes()).toEqual([]);

    await chat.call('chat.undo', { messageId: undoMessageId });
    expect(chat.sh('echo $(cat a d/c)')).toBe('one two three mine new');
    expect((await chat.request('chat.undo', { messageId })).code).toBe('CONFLICT');
    expect(repository()).toBe(untouched);

    const told = () => JSON.stringify(server.mock.requests).split('the user undid changes').length > 1;
    expect(told()).toBe(false);
    expect((await chat.client.say(chat.chatId, 'mock:say hi')).changes).toBeUndefined();
    await expect.poll(() => JSON.stringify(server.mock.requests)).toContain('these files: \\"b\\" (restored), \\"a\\"');
  });

  test('a run that goes on through a killed server can be undone, outside git too', async () => {
    const chat = await project(server, 'echo one >a');
    const text = 'mock:bash echo two >a; until [ -e /tmp/go ]; do sleep 0.1; done; touch late';
    const { messageId } = await chat.call('message.send', { text });
    await expect.poll(() => chat.sh('cat a')).toBe('two');
    expect((await chat.request('chat.undo', { messageId })).code).toBe('CHAT_BUSY');
    await server.stop('SIGKILL');
    chat.sh('touch /tmp/go');
    await server.start();
    chat.reconnect();
    await expect.poll(async () => (await chat.call('chat.open')).runs).toMatchObject([{ changes: { files: 2 } }]);
    await chat.call('chat.undo', { messageId });
    expect(chat.sh('echo $(ls -A) $(cat a)')).toBe('a one');
  });
});

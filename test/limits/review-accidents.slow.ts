// Review and undo where they meet background commands, imported chats and a deleted folder.
import { expect, test } from 'vitest';
import { project } from '../review/support.ts';
import { ClaudeServer } from '../support/claude.ts';
import { withDocker } from '../support/needs.ts';
import { shared } from './support.ts';

withDocker('review and undo', () => {
  const server = shared(new ClaudeServer());

  test('an undo beside a background command is not taken for its work', async () => {
    const chat = await project(server);
    const { messageId } = await chat.run('echo 1 >first');
    const input = { command: 'until [ -e /tmp/go ]; do sleep 0.1; done; touch late', run_in_background: true };
    await chat.client.say(chat.chatId, `mock:tool Bash ${JSON.stringify(input)}`);
    await chat.call('chat.undo', { messageId });
    chat.sh('touch /tmp/go');
    expect((await chat.client.finished(chat.chatId)).changes).toEqual({ files: 1, firstPaths: ['late'] });
    expect(await chat.changes()).toEqual(['added late']);
  });

  test("a run that deletes the chat's own folder is undone, and the chat goes on", async () => {
    const chat = await project(server, 'mkdir src; echo kept >src/a');
    // Claude Code reports an error, as its shell has lost its folder.
    server.sh(`echo rm -r ${chat.folder} >/tmp/step.sh`);
    const { messages, changes } = await chat.client.say(chat.chatId, 'mock:bash sh /tmp/step.sh');
    const messageId = messages[0].id;
    expect(changes).toEqual({ files: 1, firstPaths: ['src/a'] });
    await chat.call('chat.undo', { messageId, dryRun: true });
    expect(server.sh(`ls -d ${chat.folder} 2>/dev/null; :`)).toBe('');
    await chat.call('chat.undo', { messageId });
    expect(chat.sh('cat src/a')).toBe('kept');
    expect((await chat.run('cp src/a b')).changes).toEqual({ files: 1, firstPaths: ['b'] });
  });

  test('files deeper than 64 folders are left out', async () => {
    const chat = await project(server);
    const folder = 'd/'.repeat(64);
    await chat.run(`mkdir -p ${folder}d; touch ${folder}kept ${folder}d/deep`);
    expect(await chat.changes()).toEqual([`added ${folder}kept`]);
  });

  test('an imported chat says that its past has no undo, and its new runs have one', async () => {
    const { client, folder, run, call, sh } = await project(server);
    await run('touch old');
    await call('chat.delete');
    const { sessions } = await client.call('sessions.list');
    const sessionId = sessions.find(({ cwd }) => cwd === folder).id;
    await expect.poll(async () => (await client.request('chat.import', { sessionId })).type).toBe('chat.import.ok');
    const chatId = (await client.call('chat.import', { sessionId })).chat.id;
    const { messages } = await client.call('chat.open', { chatId });
    const refusal = await client.request('chat.undo', { chatId, messageId: messages[0].id });
    expect(refusal).toMatchObject({ code: 'NOT_FOUND', message: expect.stringContaining('No snapshots were taken') });

    await client.call('chat.configure', { chatId, allowedTools: ['Bash'] });
    const next = await client.say(chatId, 'mock:bash touch new');
    expect((await client.call('chat.undo', { chatId, messageId: next.messages[0].id })).notes).toEqual([]);
    expect(sh('ls')).toBe('old');
  });
});

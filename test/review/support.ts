// A chat in a folder of its own, whose agent may run any command.
import { expect } from 'vitest';

export const GIT = 'git -c user.name=t -c user.email=t@example.com';

let projects = 0;

/** `setUp` is a shell command that fills the folder. */
export async function project(server, setUp = ':') {
  const folder = `/workspace/project${++projects}`;
  let client = server.chat();
  await client.call('folders.list');
  server.sh(`mkdir ${folder} && cd ${folder} && ${setUp}`);
  const chatId = await client.create({ cwd: folder });
  await client.call('chat.configure', { chatId, allowedTools: ['Bash'] });
  const request = (type: string, fields = {}) => client.request(type, { chatId, ...fields });
  const call = (type: string, fields = {}) => client.call(type, { chatId, ...fields });
  return {
    folder,
    chatId,
    request,
    call,
    get client() {
      return client;
    },
    reconnect() {
      client = server.chat();
    },
    /** As someone else. */
    sh: (command: string) => server.sh(`cd ${folder} && ${command}`),
    /** As the agent. The script keeps Claude Code from asking about the command's parts. */
    async run(command: string) {
      server.sh('printf %s "$1" >/tmp/step.sh', command);
      const finished = await client.say(chatId, 'mock:bash sh /tmp/step.sh');
      expect(finished.text).toMatch(/^tool result/);
      return { ...finished, messageId: finished.messages[0].id };
    },
    changes: async (runId?: string) => listed((await call('chat.changes', { runId })).files),
  };
}

export const listed = (files) => files.map(({ status, path }) => `${status} ${path}`);

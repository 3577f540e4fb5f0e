// The agents of `chat.backends`, through reloads of the config.
import { expect, onTestFinished, test } from 'vitest';
import { ChatClient } from '../support/chat-client.ts';
import { startServer } from '../support/server.ts';

const saying = (word: string) => ({
  chat: { backends: { agent: { protocol: 'acp', command: ['sh', '-c', `echo ${word} >&2; exit 2`] } } },
});

test("a chat's next process has the command of the last reload", async () => {
  const server = await startServer(saying('before'));
  const client = new ChatClient(server);
  onTestFinished(() => client.close());
  const chatId = await client.create({ backend: 'agent' });
  expect((await client.say(chatId, 'hi')).error).toContain('(exit code 2). before');
  server.configure(saying('after'));
  expect((await server.cli('reload')).stdout).toContain('Applied: chat.backends');
  expect((await client.say(chatId, 'hi')).error).toContain('(exit code 2). after');
});

// Wake-ups that the real Claude Code schedules, in real minutes.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ClaudeServer } from '../support/claude.ts';
import { withDocker } from '../support/needs.ts';
import { tool } from '../web/chat-support.ts';

const POLLING = { timeout: 200_000, interval: 500 };
const PROMPT = 'mock:say Awake';

/** Claude Code may fire one for a full or a half hour early, so those minutes are skipped. */
function once() {
  const at = new Date(Date.now() + 90_000);
  const cron = `${at.getUTCMinutes() + Number(at.getUTCMinutes() % 30 === 0)} * * * *`;
  return tool('CronCreate', { cron, prompt: PROMPT, recurring: false });
}
const everyMinute = () => tool('CronCreate', { cron: '* * * * *', prompt: PROMPT, recurring: true });

function serverWith(config) {
  const server = new ClaudeServer(config);
  beforeAll(async () => void (await server.start()));
  afterAll(() => server.dispose());
  return server;
}

async function schedule(client, text: string) {
  const chatId = await client.create();
  await client.say(chatId, text);
  expect((await client.call('chat.open', { chatId })).wakeups).toMatchObject([
    { prompt: PROMPT, at: expect.any(Number) },
  ]);
  return chatId;
}

async function read(client, chatId: string) {
  const { messages, wakeups, running } = await client.call('chat.open', { chatId });
  const texts = (role) => messages.filter((message) => message.role === role).map(({ text }) => text);
  const wakings = texts('assistant').filter((text) => text === 'Awake').length;
  return { wakings, notes: texts('system'), wakeups, running };
}

withDocker('a wake-up', () => {
  const [warm, cold, restarted] = [{}, { chat: { keepWarm: '1s' } }, {}].map(serverWith);

  describe.concurrent('comes', { timeout: 300_000 }, () => {
    test('once from a process that rests, and the server adds none', async ({ expect }) => {
      const client = warm.chat();
      const chatId = await schedule(client, once());
      const woken = { wakings: 1, wakeups: [], running: false, notes: [`Scheduled wake-up: “${PROMPT}”`] };
      await expect.poll(() => read(client, chatId), POLLING).toEqual(woken);
    });

    for (const [name, text] of [
      ['CronCreate', once],
      ['ScheduleWakeup', () => tool('ScheduleWakeup', { delaySeconds: 60, prompt: PROMPT, reason: 'To look again' })],
    ]) {
      test(`once after its idle process was closed, with ${name}`, async ({ expect }) => {
        const client = cold.chat();
        const chatId = await schedule(client, text());
        const woken = { wakings: 1, wakeups: [], running: false, notes: ['That message is a scheduled wake-up.'] };
        await expect.poll(() => read(client, chatId), POLLING).toEqual(woken);
        await cold.chat().say(chatId, 'mock:say Later');
        expect(await read(client, chatId)).toEqual(woken);
      });
    }

    test('again and again with no process, until the agent deletes it', async ({ expect }) => {
      const client = cold.chat();
      const chatId = await schedule(client, everyMinute());
      const twice = { wakings: 2, running: false, wakeups: [{ isRecurring: true, at: expect.any(Number) }] };
      await expect.poll(() => read(client, chatId), POLLING).toMatchObject(twice);
      const [{ id }] = (await read(client, chatId)).wakeups;
      await cold.chat().say(chatId, tool('CronDelete', { id }));
      expect((await read(client, chatId)).wakeups).toEqual([]);
    });

    test('after a stop of the sandbox and of the server, but not for a revoked token', async ({ expect }) => {
      const { token, id } = (await restarted.api('POST /api/tokens', { body: { label: 'script' } })).body;
      const kept = await schedule(restarted.chat(), once());
      const dropped = await schedule(restarted.chat({ token }), once());
      expect((await restarted.api(`DELETE /api/credentials/${id}`)).status).toBe(204);
      await restarted.api('POST /api/sandbox/stop');
      await restarted.stop();
      const client = (await restarted.start()).chat();
      await expect.poll(() => read(client, kept), POLLING).toMatchObject({ wakings: 1, wakeups: [] });
      await expect
        .poll(() => read(client, dropped), POLLING)
        .toMatchObject({ wakings: 0, wakeups: [], notes: [expect.stringContaining('was dropped')] });
    });
  });
});

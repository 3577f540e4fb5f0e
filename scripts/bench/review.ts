// What a warm snapshot adds to the wait for a chat's first word, in a large repository.
import type { ChatClient } from '../../test/support/chat-client.ts';
import { ClaudeServer } from '../../test/support/claude.ts';

const [FOLDERS, FILES_EACH] = [1000, 50];
const WARM_UPS = 3;
const TURNS = 15;
const REPOSITORY = '/workspace/large';

const FILL = `const fs = require('node:fs');
for (let folder = 0; folder < ${FOLDERS}; folder++) {
  const path = '${REPOSITORY}/package' + (folder % 50) + '/module' + folder;
  fs.mkdirSync(path, { recursive: true });
  for (let file = 0; file < ${FILES_EACH}; file++) fs.writeFileSync(path + '/file' + file + '.ts', (path + file + '\\n').repeat(30));
}`;
const COMMIT = `cd ${REPOSITORY} && git init -q && git -c core.bigFileThreshold=1 add . &&
  git -c user.name=b -c user.email=b@example.com -c gc.auto=0 commit -qm all`;

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] as number;

async function firstWordMs(client: ChatClient, chatId: string): Promise<number> {
  const sentAt = performance.now();
  await client.call('message.send', { chatId, text: 'mock:say hello' });
  await client.next('stream.text', { chatId });
  const ms = performance.now() - sentAt;
  await client.finished(chatId);
  return ms;
}

/** The target: both delays at most 300. They count from a chat in the home folder, which gets no snapshots. */
export async function benchReview() {
  const server = new ClaudeServer();
  try {
    await (await server.start()).seedWizard();
    server.sh('node -e "$1"', FILL);
    server.sh(COMMIT);
    const client = server.chat();
    const [without, chatId] = [await client.create({ cwd: '~' }), await client.create({ cwd: REPOSITORY })];
    const coldMs = await firstWordMs(client, chatId);
    const [bare, unchanged, edited]: [number[], number[], number[]] = [[], [], []];
    for (let turn = 0; turn < WARM_UPS + TURNS; turn++) {
      bare.push(await firstWordMs(client, without));
      unchanged.push(await firstWordMs(client, chatId));
      server.sh(`echo ${turn} >>${REPOSITORY}/package0/module0/file0.ts`);
      edited.push(await firstWordMs(client, chatId));
    }
    await client.call('chat.configure', { chatId, allowedTools: ['Bash'] });
    const { changes } = await client.say(chatId, 'mock:bash touch proof');
    if (changes?.files !== 1) throw new Error(`The snapshots did not work: ${JSON.stringify(changes)}`);
    const withoutMs = median(bare.slice(WARM_UPS));
    const delayOf = (times: number[]) => median(times.slice(WARM_UPS)) - withoutMs;
    const files = FOLDERS * FILES_EACH;
    return { files, coldMs, withoutMs, delayMs: delayOf(unchanged), delayAfterEditMs: delayOf(edited) };
  } finally {
    await server.dispose();
  }
}

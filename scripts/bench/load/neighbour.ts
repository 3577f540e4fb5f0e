// The neighbour's browser, in a process of its own: `type URL` or `reattach URL`.
// It says `ready`, works from one message to the next, and then sends the milliseconds that each try took.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '../terminals/client.ts';

const KEY_GAP_MS = 10;
const REATTACH_GAP_MS = 250;
/** Enough to compile the client's hot paths. */
const WARM_UP_MS = 700;

type Work = (isOver: () => boolean) => Promise<number[]>;

/** Keys go by the clock, not by the last echo, or a stop of ten seconds would count as one slow key. */
async function typist(url: string): Promise<Work> {
  const client = new Client('socket', url);
  await client.ready;
  const shown = () => {
    const buffer = client.terminal.buffer.active;
    return Number(/^(\d+)\./.exec(buffer.getLine(buffer.baseY + buffer.cursorY)?.translateToString() ?? '')?.[1]);
  };
  await client.type("stty raw -echo; printf '0.'; cat\r", () => shown() === 0);
  let typed = 0;
  let times: number[] = [];
  const waiting: { key: number; at: number }[] = [];
  client.terminal.onWriteParsed(() => {
    while (waiting[0] && waiting[0].key <= shown()) times.push(performance.now() - (waiting.shift()?.at ?? 0));
  });
  return async (isOver) => {
    times = [];
    while (!isOver()) {
      waiting.push({ key: ++typed, at: performance.now() });
      client.terminal.input(`\r${typed}.`);
      await sleep(KEY_GAP_MS);
    }
    await client.until(() => shown() === typed);
    return times;
  };
}

function reattacher(url: string): Work {
  return async (isOver) => {
    const times: number[] = [];
    while (!isOver()) {
      const client = new Client('socket', url);
      times.push(await client.ready);
      client.close();
      await sleep(REATTACH_GAP_MS);
    }
    return times;
  };
}

process.on('disconnect', () => process.exit());
const [role, url = ''] = process.argv.slice(2);
const work = role === 'type' ? await typist(url) : reattacher(url);
const warmAt = performance.now() + WARM_UP_MS;
await work(() => performance.now() > warmAt);
process.send?.('ready');
for (;;) {
  await once(process, 'message');
  let isOver = false;
  process.once('message', () => {
    isOver = true;
  });
  process.send?.('working');
  process.send?.(await work(() => isOver));
}

// When a link counts as silent, and when it is given up.
import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { UNCOUNTED } from '../../server/memory/budget.ts';
import { Link } from '../../server/sandbox/supervisor/link.ts';
import { Mux } from '../../supervisor/mux.ts';
import { VERSION } from '../../supervisor/protocol.ts';

/** Its other end greets, and answers no ping. */
async function linkWithoutPongs(isDirect) {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const [input, output, silences, pings, streams] = [new PassThrough(), new PassThrough(), [], [], []];
  const far = new Mux(
    (bytes) => output.write(bytes),
    (stream) => streams.push(stream),
  );
  far.control.onMessage = (ping) => pings.push(ping);
  input.on('data', (bytes) => far.receive(bytes));
  const owner = { memory: UNCOUNTED, outliveMs: () => 0, onSilence: (is) => silences.push(is), onMemoryKills() {} };
  const link = new Link({ input, output, isDirect, close() {} }, owner);
  far.control.say({ type: 'hello', version: VERSION, programs: [] });
  await link.hello;
  const exchange = async () => {
    const ordered = link.order({ op: 'forget', id: 'none' });
    await expect.poll(() => streams, { interval: 1 }).toHaveLength(1);
    streams.pop().say({ type: 'done' });
    expect(await ordered).toBe(true);
  };
  return { link, silences, pings, exchange };
}

test('a supervisor whose pong is late is not silent while it sends anything else', async () => {
  const { link, silences, pings, exchange } = await linkWithoutPongs(false);
  for (let beats = 0; beats < 20; beats++) {
    vi.advanceTimersByTime(1500);
    await exchange();
  }
  expect([silences, pings.length, link.isOpen]).toEqual([[], 1, true]);
  vi.advanceTimersByTime(4500);
  expect(silences).toEqual([true]);
  await exchange();
  expect(silences).toEqual([true, false]);
});

test.each([
  ['pipe', false, 21_000],
  ['socket', true, 60_000],
])('a silent %s is given up after its time', async (_, isDirect, ms) => {
  const { link } = await linkWithoutPongs(isDirect);
  vi.advanceTimersByTime(ms);
  expect(link.isOpen).toBe(true);
  vi.advanceTimersByTime(1500);
  expect(await link.ended).toEqual({ why: 'silent' });
});

// A viewer that fell behind in a flood, when the flood pauses just as its repaint is made.
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Viewer, WINDOW_BYTES } from '../../server/terminal/viewer.ts';

const size = { cols: 80, rows: 24 };
const chunk = Buffer.alloc(4096, 'x');

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

async function repaintedInFlood() {
  const sent: Buffer[] = [];
  const peer = { backlog: 0, onClose() {}, send: (bytes) => sent.push(Buffer.from(bytes)) };
  const viewer = new Viewer(peer, { name: 'owner', guest: false, readOnly: false, address: '' });
  const flood = () => {
    for (let bytes = 0; bytes < 2 * WINDOW_BYTES; bytes += chunk.length) viewer.output(chunk);
  };
  viewer.begin(size, async () => ({ size, bytes: Buffer.from('repaint') }));
  await vi.advanceTimersByTimeAsync(1000);
  flood();
  viewer.ack(WINDOW_BYTES);
  await vi.advanceTimersByTimeAsync(0);
  expect(`${sent.splice(0).at(-1)}`).toBe('repaint');
  return { viewer, sent, flood };
}

test('if the flood goes on, it gets the next repaint and not a window of the stream', async () => {
  const { sent, flood } = await repaintedInFlood();
  flood();
  expect(Buffer.concat(sent).length).toBeLessThan(WINDOW_BYTES / 8);
  await vi.advanceTimersByTimeAsync(30);
  expect(`${sent.at(-1)}`).toBe('repaint');
});

test('if the flood has ended, it gets the prompt at once', async () => {
  const { viewer, sent } = await repaintedInFlood();
  viewer.output(Buffer.from('$ '));
  expect(sent.map(String)).toEqual(['$ ']);
});

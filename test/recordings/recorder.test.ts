// A recorder whose disk takes lines only when the test lets it.
import { expect, onTestFinished, test } from 'vitest';
import { MemoryBudget } from '../../server/memory/budget.ts';
import { Recorder } from '../../server/recordings/recorder.ts';

const MIB = 2 ** 20;
const size = { cols: 80, rows: 24 };

/** Prints 3 MiB, which is within the burst, for a user who holds `heldBytes` of 64 MiB already. */
function printToStalledDisk(heldBytes: number) {
  const memory = new MemoryBudget({ memory: 64 * MIB });
  memory.hold('ann').set(heldBytes);
  const disk = { written: '', resume() {} };
  const resumed = new Promise<void>((resolve) => {
    disk.resume = resolve;
  });
  const file = {
    note: { userId: 'ann', startedAt: Date.now(), bytes: 0, position: { offset: 0, atMs: 0, size, cut: '' } },
    usage: { bytes: 0 },
    async append(lines) {
      await resumed;
      disk.written += lines.join('');
    },
  };
  const limits = { recordingBytes: 64 * MIB, recordingBytesPerUser: 64 * MIB };
  const recorder = new Recorder(file, { memory, limits });
  onTestFinished(() => recorder.unfollow());
  recorder.follow({ size, isLive: true, isBlank: true, paint: async () => ({ bytes: Buffer.from('the screen') }) });
  for (let piece = 0; piece < 48; piece++) recorder.output(Buffer.alloc(MIB / 16, 'x'));
  return { recorder, disk, waitingBytes: () => memory.used - heldBytes };
}

test('lines that wait for the disk count in the memory budget', async () => {
  const { recorder, disk, waitingBytes } = printToStalledDisk(0);
  expect(waitingBytes() / MIB).toBeCloseTo(3, 1);
  disk.resume();
  await recorder.end();
  expect([waitingBytes(), disk.written.includes('"m"')]).toEqual([0, false]);
});

test('a user who has no room gets a marker past 1 MiB, and the screen once the disk has caught up', async () => {
  const { recorder, disk, waitingBytes } = printToStalledDisk(50 * MIB);
  expect(waitingBytes() / MIB).toBeCloseTo(1, 1);
  disk.resume();
  await expect.poll(() => disk.written.slice(-400)).toMatch(/too fast.*recorded again.*the screen/s);
  await recorder.end();
  expect(waitingBytes()).toBe(0);
});

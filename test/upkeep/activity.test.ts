// Counting a Pod's files uses its processor, which must not pass for work.
import { expect, onTestFinished, test, vi } from 'vitest';
import { Activity } from '../../server/sandbox/activity.ts';

test("the server's own work in a sandbox does not keep it awake, and a build beside it does", async () => {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const activity = new Activity(
    () => ({ idleTimeout: 60_000, inputTimeout: 600_000 }),
    () => {},
  );
  const readAt = (seconds: number, cpuSeconds: number) => {
    vi.setSystemTime(seconds * 1000);
    activity.noteUsage({ cpuSeconds, memoryBytes: 0 });
    return activity.lastActiveAt / 1000;
  };
  readAt(0, 0);
  await activity.excuse(async () => {
    expect(readAt(15, 15)).toBe(0);
    vi.setSystemTime(20_000);
  });
  expect(readAt(30, 20)).toBe(0);
  await activity.excuse(async () => vi.setSystemTime(35_000));
  expect(readAt(45, 35)).toBe(45);
});

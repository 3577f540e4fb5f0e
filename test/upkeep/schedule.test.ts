// When a sandbox's files are counted.
import { expect, test } from 'vitest';
import { Schedule } from '../../server/disk/schedule.ts';

const QUIET = { limitBytes: 1000, usedBytes: 500, isHeld: false, lastActiveAt: 0, isBlind: false };

function measured(tookMs = 100) {
  const schedule = new Schedule();
  schedule.noteBegin(1000, true);
  schedule.noteEnd(1000 + tookMs);
  return schedule;
}

test('a quiet sandbox is counted seldom, a busy one sooner, and so is one on a disk that the server cannot see', () => {
  expect([60_000, 700_000].map((now) => measured().due(QUIET, now))).toEqual([undefined, 'routine']);
  expect(measured().due({ ...QUIET, lastActiveAt: 2000 }, 60_000)).toBe('routine');
  expect(measured().due({ ...QUIET, isBlind: true }, 60_000)).toBe('routine');
  expect(measured(10_000).due({ ...QUIET, lastActiveAt: 2000 }, 60_000)).toBeUndefined();
});

test('it is counted at once when the host has lost enough room to have taken it over a line, whatever others free', () => {
  const schedule = measured();
  schedule.noteFreeSpace(399, 0);
  expect(schedule.due(QUIET, 5000)).toBeUndefined();
  schedule.noteFreeSpace(0, 5000);
  schedule.noteFreeSpace(1, 0);
  expect(schedule.due(QUIET, 5000)).toBe('urgent');
});

test('lost room adds up until a count has looked for deleted files', () => {
  const schedule = measured();
  schedule.noteFreeSpace(399, 0);
  schedule.noteBegin(3000, false);
  schedule.noteFreeSpace(1, 0);
  expect(schedule.due(QUIET, 6000)).toBe('urgent');
  schedule.noteBegin(6000, true);
  expect(schedule.due(QUIET, 9000)).toBeUndefined();
});

test('a start is left alone for a moment, and further starts do not put the count off', () => {
  const schedule = measured();
  schedule.noteStart(10_000);
  expect(schedule.due(QUIET, 11_000)).toBeUndefined();
  schedule.noteStart(12_500);
  expect(schedule.due(QUIET, 13_000)).toBe('routine');
});

import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Pacer } from '../../server/terminal/pacer.ts';

test('a flood gives way only while another terminal is typed in, and not once it is interrupted', () => {
  const lastKey = { at: 0 };
  const [flood, other] = [new Pacer(lastKey), new Pacer(lastKey)];
  flood.noteInput(Buffer.from('yes\r'), 0);
  expect(flood.delayAfter(30_000, 10)).toBe(0);

  other.noteInput(Buffer.from('x'), 100);
  expect([flood.delayAfter(3000, 100), flood.delayAfter(27_000, 100)]).toEqual([0, 10]);
  expect(flood.delayAfter(30_000, 351)).toBe(0);

  flood.noteInput(Buffer.from('\x03'), 400);
  other.noteInput(Buffer.from('x'), 410);
  expect(flood.delayAfter(30_000, 420)).toBe(0);
});

test("a user's floods share one speed, and a key in one ends its wait", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [lastKey, floods] = [{ at: 0 }, { waiting: 0 }];
  new Pacer(lastKey).noteInput(Buffer.from('x'));
  const [first, second, third] = Array.from({ length: 3 }, () => {
    const [pacer, output] = [new Pacer(lastKey, floods), new PassThrough()];
    pacer.pace(output, 30_000);
    return { pacer, output };
  });
  const paused = () => [first, second, third].map(({ output }) => output.isPaused());
  vi.advanceTimersByTime(10);
  expect(paused()).toEqual([false, true, true]);
  third.pacer.noteInput(Buffer.from('\x03'));
  expect(paused()).toEqual([false, true, false]);
  vi.advanceTimersByTime(10);
  expect([paused(), floods.waiting]).toEqual([[false, false, false], 0]);
});

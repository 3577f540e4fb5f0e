import { expect, test } from 'vitest';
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

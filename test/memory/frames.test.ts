import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readJsonFrame } from '../../server/protocol/frames.ts';

test('values are counted outside strings alone, whatever the strings hold', () => {
  const run = fc.tuple(fc.constantFrom('"', '\\', ',', '[', 'é'), fc.nat(70)).map(([char, n]) => char.repeat(n));
  const frameOf = (text, values) => Buffer.from(JSON.stringify([text, ...Array(values - 1).fill(0)]));
  fc.assert(
    fc.property(fc.array(run), (runs) => {
      const text = runs.join('');
      expect(readJsonFrame(frameOf(text, 10_000))[0]).toBe(text);
      expect(() => readJsonFrame(frameOf(text, 10_001))).toThrow('more than 10000 values');
    }),
    { numRuns: 200 },
  );
});

import { expect, test } from 'vitest';
import { MemoryBudget } from '../../server/memory/budget.ts';
import { defaultMemoryLimit } from '../../server/memory/limit.ts';

const MIB = 2 ** 20;

test('the heaviest user is refused first, and has room again once bytes are given back', () => {
  const budget = new MemoryBudget({ memory: 100 * MIB });
  const heavy = budget.hold('ann');
  heavy.set(70 * MIB);
  budget.hold('bob').set(10 * MIB);
  expect(() => budget.check('ann')).toThrow(/short of memory, and holds 70 MiB for you/);
  expect([budget.hasRoom('bob', 10 * MIB), budget.hasRoom('bob', 20 * MIB)]).toEqual([true, false]);
  heavy.set(0);
  expect([budget.used, budget.usedBy('ann'), budget.hasRoom('ann', 60 * MIB)]).toEqual([10 * MIB, 0, true]);
});

test('pressure is told once half is used, and not from within the change', async () => {
  const budget = new MemoryBudget({ memory: 100 });
  const holding = budget.hold('ann');
  const told = new Promise((resolve) => budget.onPressure(() => resolve(budget.used)));
  holding.set(51);
  holding.set(52);
  expect(await told).toBe(52);
  holding.set(0);
});

test("the default follows the container's limit, or V8's if that is lower", () => {
  expect(defaultMemoryLimit(1024 * MIB, 4096 * MIB)).toBe(416 * MIB);
  expect(defaultMemoryLimit(65_536 * MIB, 4096 * MIB)).toBe(2048 * MIB);
  expect(defaultMemoryLimit(128 * MIB, 4096 * MIB)).toBe(64 * MIB);
});

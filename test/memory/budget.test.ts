import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { readLines } from '../../server/chat/lines.ts';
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

test("past the limit the heaviest user's largest connections are cut, and no more than it takes", async () => {
  const [budget, cut] = [new MemoryBudget({ memory: 100 * MIB }), []];
  const holdings = [
    ['bob', 35],
    ['ann', 20],
    ['ann', 30],
    ['ann', 25],
  ].map(([user, mib]) => {
    const holding = budget.hold(user, ({ message }) => cut.push([user, mib, message]));
    holding.set(mib * MIB);
    return holding;
  });
  await expect.poll(() => cut).toEqual([['ann', 30, expect.stringMatching(/short of memory/)]]);
  holdings[2].set(MIB);
  expect(budget.used).toBe(80 * MIB);
});

test("caches refuse nobody, and past the limit the heaviest user's are dropped before any connection is cut", async () => {
  const [budget, gone] = [new MemoryBudget({ memory: 100 * MIB }), []];
  for (const [user, mib] of [
    ['ann', 30],
    ['ann', 25],
    ['bob', 40],
  ])
    budget.cache(user, () => gone.push([user, mib])).set(mib * MIB);
  expect([budget.hasRoom('cy', 50 * MIB), budget.hasRoom('ann'), budget.hasRoomToCache('ann')]).toEqual([
    true,
    true,
    false,
  ]);
  budget.hold('cy', () => gone.push('connection')).set(50 * MIB);
  await expect
    .poll(() => gone)
    .toEqual([
      ['ann', 30],
      ['bob', 40],
    ]);
  expect(budget.used).toBe(75 * MIB);
});

test('one who holds little has room even when another has overdrawn the budget', () => {
  const budget = new MemoryBudget({ memory: 100 * MIB });
  const replies = budget.hold('ann');
  replies.set(110 * MIB);
  expect([budget.hasRoom('bob', MIB), budget.hasRoom('bob', 2 * MIB)]).toEqual([true, false]);
  replies.set(130 * MIB);
  expect(budget.hasRoom('bob')).toBe(false);
});

test("a refusal fits a socket's close frame", () => {
  const budget = new MemoryBudget();
  budget.hold('ann').set(999_999 * MIB);
  expect(budget.of('ann').refusal().message.length).toBeLessThanOrEqual(123);
});

test("an agent's endless line ends where its user has no room, and is given back", async () => {
  const budget = new MemoryBudget({ memory: 16 * MIB });
  const chunks = Readable.from(Array.from({ length: 20 }, () => Buffer.alloc(MIB, 'x')));
  await expect(readLines(chunks, () => {}, budget.of('ann'))).rejects.toThrow(/holds 13 MiB for you/);
  expect(budget.used).toBe(0);
});

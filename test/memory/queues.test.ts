import { expect, onTestFinished, test, vi } from 'vitest';
import { KeyedQueues, Turnstile } from '../../server/queues.ts';
import { addressKey } from '../../server/routes/address-rate.ts';

test('work under one key takes turns, past a failure too, and holds up no other key', async () => {
  const [queues, done] = [new KeyedQueues(), []];
  let fail;
  const first = queues.add(
    'a',
    () =>
      new Promise((_, reject) => {
        fail = reject;
      }),
  );
  void queues.add('a', () => done.push('second'));
  const other = queues.add('b', () => done.push('other'));
  expect([done, queues.sizeOf('a')]).toEqual([[], 2]);
  await other;
  fail(new Error('failed'));
  await expect(first).rejects.toThrow('failed');
  await queues.settled();
  expect(done).toEqual(['other', 'second']);
  await expect.poll(() => queues.sizeOf('a')).toBe(0);
});

test('a turnstile lets the next in when one leaves or overstays, but not twice for one', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [turnstile, inside] = [new Turnstile({ atOnce: 2, longestStayMs: 1000 }), []];
  for (let count = 0; count < 6; count++) void turnstile.enter().then((leave) => inside.push(leave));
  await vi.advanceTimersByTimeAsync(600);
  expect(inside).toHaveLength(2);
  inside[0]();
  inside[0]();
  await vi.advanceTimersByTimeAsync(0);
  expect(inside).toHaveLength(3);
  await vi.advanceTimersByTimeAsync(400);
  inside[1]();
  await vi.advanceTimersByTimeAsync(0);
  expect(inside).toHaveLength(4);
});

test('an urgent one passes those that wait at a turnstile', async () => {
  const [turnstile, order] = [new Turnstile({ atOnce: 1, longestStayMs: 60_000 }), []];
  const pass = async (name) => {
    const leave = await turnstile.enter({ isUrgent: name === 'urgent' });
    order.push(name);
    leave();
  };
  await Promise.all(['first', 'second', 'urgent'].map(pass));
  expect(order).toEqual(['first', 'urgent', 'second']);
});

test('a key may have several under way, and `settled` waits for the slowest', async () => {
  const [queues, done] = [new KeyedQueues(2), []];
  const finish = [];
  const hold = (name) => queues.add('a', () => new Promise((end) => finish.push(end)).then(() => done.push(name)));
  const [, second, third] = [hold('first'), hold('second'), hold('third')];
  const settled = queues.settled().then(() => done.push('settled'));
  await queues.add('b', () => {});
  expect(finish).toHaveLength(2);
  finish[1]();
  await second;
  await expect.poll(() => finish).toHaveLength(3);
  finish[2]();
  await third;
  finish[0]();
  await settled;
  expect(done).toEqual(['second', 'third', 'first', 'settled']);
});

test('the addresses of one IPv6 network share a rate, and IPv4 counts the same however it is written', () => {
  const ips = ['2001:db8:0:1::1', '2001:DB8:0:1:ffff::2', '2001:db8:0:2::1', '192.0.2.1', '::ffff:192.0.2.1'];
  const keys = ips.map((ip) => addressKey({ ip }));
  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2, 3, 3]);
});

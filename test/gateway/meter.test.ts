import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Meter } from '../../server/gateway/meter.ts';

const events = (...all) => all.map((each) => `event: ${each.type}\r\ndata: ${JSON.stringify(each)}\r\n\r\n`).join('');
const usage = { input_tokens: 5, output_tokens: 1, cache_creation_input_tokens: 70, cache_read_input_tokens: 900 };
const counts = { inputTokens: 5, outputTokens: 1, cacheWriteTokens: 70, cacheReadTokens: 900 };
const start = { type: 'message_start', message: { usage } };
const says = (text) => ({ type: 'content_block_delta', delta: { text } });

function measure(isStream: boolean, text: string, cuts: number[] = []) {
  const meter = new Meter(isStream);
  const ends = [...cuts.toSorted((a, b) => a - b), undefined];
  for (const [index, end] of ends.entries()) meter.write(Buffer.from(text).subarray(ends[index - 1] ?? 0, end));
  return meter.finish();
}

test('finds the counts wherever the bytes are cut, whatever the model writes', () => {
  const forgery = says('é\ndata: {"usage":{"input_tokens":0}}\n');
  const end = { type: 'message_delta', delta: {}, usage: { output_tokens: 42, input_tokens: null } };
  const property = fc.property(fc.array(fc.nat(500)), (cuts) => {
    expect(measure(true, events(start, forgery, end), cuts)).toEqual({ ...counts, outputTokens: 42 });
    expect(measure(false, JSON.stringify({ content: [forgery], usage }, null, 1), cuts)).toEqual(counts);
  });
  fc.assert(property, { seed: 1 });
});

test('counts every iteration, such as the compaction that the totals leave out', () => {
  const last = { input_tokens: 23_000, output_tokens: 1000 };
  const iterations = [
    { type: 'compaction', input_tokens: 180_000, output_tokens: 3500 },
    { type: 'message', ...last },
  ];
  const all = { ...counts, inputTokens: 203_000, outputTokens: 4500 };
  const report = (usage) => ({ type: 'message_delta', usage });
  expect(measure(true, events(start, report({ ...last, iterations }), report(last)))).toEqual(all);
  expect(measure(false, JSON.stringify({ usage: { ...usage, ...last, iterations } }))).toEqual(all);
  for (const iterations of [[], null, 'unknown']) {
    expect(measure(false, JSON.stringify({ usage: { ...usage, iterations } }))).toEqual(counts);
  }
});

test('estimates the output of a stream that was cut off', () => {
  expect(measure(true, events(start, says('x'.repeat(400))))).toEqual({ ...counts, outputTokens: 101 });
});

test('holds no more than 16 MiB', () => {
  expect(() => measure(true, 'x'.repeat(2 ** 24 + 1))).toThrow('16 MiB');
});

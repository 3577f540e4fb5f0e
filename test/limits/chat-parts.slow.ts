// The limits of chats that Claude Code does not reach by itself, on the parts that hold them.
import { PassThrough, Readable, Writable } from 'node:stream';
import { expect, test, vi } from 'vitest';
import { ChatRun } from '../../server/chat/chat-run.ts';
import { ClaudeAgent } from '../../server/chat/claude/agent.ts';
import { fromAssistant, fromUser } from '../../server/chat/claude/translate.ts';
import { readLines } from '../../server/chat/lines.ts';
import { Prompts } from '../../server/chat/prompts.ts';
import { Subscribers } from '../../server/chat/subscribers.ts';
import { fakeTimers, MIB, times } from './support.ts';

test.each([
  ['a reply', 1_000_000, (text) => fromAssistant({ message: { content: [{ type: 'text', text }] } })],
  ["a tool's result", 100_000, (content) => fromUser({ message: { content: [{ content }] } }, () => 'Bash')],
])('the stored text of %s: %i', (_, limit, translate) => {
  const tailAt = (chars) => translate('x'.repeat(chars))[0].message.text.slice(limit - 1);
  expect([tailAt(limit), tailAt(limit + 1)]).toEqual(['x', 'x… [1 more characters]']);
});

test('a line of output: 64 MiB', async () => {
  const lengths = [];
  const read = (bytes) =>
    readLines(Readable.from([Buffer.alloc(bytes, 'x'), Buffer.from('\n')]), (line) => lengths.push(line.length));
  await read(64 * MIB);
  await expect(read(64 * MIB + 1)).rejects.toMatchObject({ code: 'TOO_LARGE' });
  expect(lengths).toEqual([64 * MIB]);
});

test.each([
  [64 * MIB, []],
  [64 * MIB + 1, ['TOO_LARGE']],
])('unread input: %i bytes', (bytes, causes) => {
  const process = { input: new Writable({ write() {} }), output: new PassThrough(), end: vi.fn() };
  const options = { cwd: '/', model: null, permissionMode: 'default', sessionId: null };
  const agent = new ClaudeAgent({}, { process }, options, () => {});
  const refusal = (message) => agent.decide({ id: 'a' }, { allow: false, message });
  refusal('x');
  agent.markSaved()();
  const lineBytes = process.input.writableLength;
  refusal('x'.repeat(bytes - 2 * lineBytes + 1));
  agent.send('hi', []);
  expect(process.end.mock.calls.map(([{ code }]) => code)).toEqual(causes);
});

test('open permission requests: 100, or 64 Mi characters', () => {
  const [many, large] = times(2, () => new Prompts('chat', new Subscribers()));
  const asking = (chars) => ({ id: 'a', toolName: 'Bash', input: { a: 'x'.repeat(chars - '{"a":""}'.length) } });
  times(100, () => many.add(asking(8)));
  expect(() => many.add(asking(8))).toThrow(/more permissions/);
  large.add(asking(64 * MIB - 8));
  expect(() => large.add(asking(9))).toThrow(/more permissions/);
  large.add(asking(8));
  expect([many.size, large.size]).toEqual([100, 2]);
});

test('time to obey a stop: 3 s', () => {
  fakeTimers();
  const end = vi.fn();
  new ChatRun('chat', {}).expectStop(end);
  vi.advanceTimersByTime(2999);
  expect(end).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(end).toHaveBeenCalledOnce();
});

test.each([
  [16 * MIB, []],
  [16 * MIB + 1, [4008]],
])('unread events: %i characters', async (chars, codes) => {
  const EMPTY_EVENT_COST = '{"a":""}'.length + 256;
  const [audience, peer] = [new Subscribers(), { send() {}, onClose() {}, close: vi.fn() }];
  audience.join(peer);
  audience.tell({ a: 'x'.repeat(chars - EMPTY_EVENT_COST) });
  audience.tell({});
  await audience.settled();
  expect(peer.close.mock.calls.map(([code]) => code)).toEqual(codes);
});

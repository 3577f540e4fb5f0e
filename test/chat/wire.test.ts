// The reader of Claude Code's output, given what a sandbox could write in its place.
import { Readable } from 'node:stream';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { build } from 'vite';
import { expect, test } from 'vitest';
import { Wire } from '../../server/chat/claude/wire.ts';
import { readLines } from '../../server/chat/lines.ts';
import { ChatMessageSchema, ClientMessageSchema, ImageSchema, RunOutcomeSchema } from '../../server/protocol/chat.ts';
import { TaskSchema, WakeupSchema } from '../../server/protocol/chat-progress.ts';
import { anyLine, result, SESSION } from './frames.ts';

function newWire(sessionId = null) {
  const written = [];
  const wire = new Wire({ cwd: '/', model: null, permissionMode: 'default', sessionId }, (frame) =>
    written.push(frame),
  );
  return { wire, written, read: (frame) => wire.read(JSON.stringify(frame)) };
}

test('no line makes it throw, or yields an event that the protocol cannot carry', () => {
  const seen = new Set();
  const property = fc.property(fc.array(anyLine, { maxLength: 20 }), (lines) => {
    const { wire, read } = newWire();
    for (const event of lines.flatMap((each) => wire.read(each))) {
      seen.add(event.type);
      if (event.type === 'message') ChatMessageSchema.parse({ id: 'm', createdAt: 0, ...event.message });
      if (event.type === 'turn.ended') RunOutcomeSchema.parse({ runId: 'r', ...event.outcome });
      if (event.type === 'task') TaskSchema.partial().parse(event.task);
      if (event.type === 'wakeups') WakeupSchema.array().parse(event.wakeups);
      if (event.type === 'session') expect(event.sessionId).toBe(SESSION);
    }
    wire.send('next', []);
    expect(read(result).at(-1)).toMatchObject({ type: 'turn.ended', outcome: { status: 'success' } });
  });
  fc.assert(property, { seed: 4, numRuns: 500 });
  expect([...seen]).toEqual(
    expect.arrayContaining(['message', 'text', 'request', 'session', 'turn.ended', 'task', 'wakeups']),
  );
});

test('lines come out the same however the bytes are cut, and an endless one is refused', async () => {
  const lines = fc.array(fc.string({ unit: 'grapheme' }));
  const property = fc.asyncProperty(lines, fc.integer({ min: 1, max: 40 }), async (expected, size) => {
    const bytes = Buffer.from(expected.map((line) => `${line}\n`).join(''));
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
      bytes.subarray(i * size, (i + 1) * size),
    );
    const got = [];
    await readLines(Readable.from(chunks), (line) => got.push(line));
    expect(got).toEqual(expected);
  });
  await fc.assert(property, { seed: 4 });

  async function* endless() {
    for (;;) yield Buffer.alloc(1024 * 1024, 'x');
  }
  await expect(readLines(endless(), () => {})).rejects.toMatchObject({ code: 'TOO_LARGE' });
});

test('an unknown frame is ignored, and an unknown request is refused so that Claude Code does not wait', () => {
  const { read, written } = newWire();
  expect(read({ type: 'novelty' })).toEqual([]);
  expect(read({ type: 'system', subtype: 'novelty' })).toEqual([]);
  expect(read({ type: 'control_request', request_id: 'n', request: { subtype: 'novelty' } })).toEqual([]);
  expect(written).toMatchObject([{ response: { subtype: 'error', request_id: 'n' } }]);
});

test('a turn that Claude Code began just as a message was sent does not end that message’s run', () => {
  const { wire, read, written } = newWire(SESSION);
  const costing = (costUSD) => ({ ...result, model_usage_since_last_result: { m: { costUSD } } });
  wire.send('hello', []);
  expect(read({ ...costing(1), origin: { kind: 'task-notification' } })).toEqual([]);
  expect(read({ ...costing(2), user_message_uuids: [written[0].uuid] })).toMatchObject([{ outcome: { costUsd: 3 } }]);
});

test('with only a running total, the cost is the difference, and unknown just after a resume', () => {
  const { read } = newWire(SESSION);
  const costs = [5, 7].map((total_cost_usd) => read({ ...result, total_cost_usd })[0].outcome.costUsd);
  expect(costs).toEqual([undefined, 2]);
});

test('the published schema refuses images that together would not fit in a frame', () => {
  const image = { mediaType: 'image/png', data: Buffer.alloc(5 * 1024 * 1024).toString('base64') };
  const check = (count) =>
    ClientMessageSchema.safeParse({ type: 'message.send', chatId: 'c', text: '', images: Array(count).fill(image) });
  expect(check(4).success).toBe(true);
  expect(check(5).error.message).toContain('24 MiB together');
});

test("an image's data is plain base64", () => {
  const passes = (data) => ImageSchema.safeParse({ mediaType: 'image/png', data }).success;
  const all = ['Az09+/==', 'AAA_', 'AAA-', 'AA A', 'AAAé', 'AA=A', 'A===', 'AAAA\n'];
  expect(all.filter(passes)).toEqual(['Az09+/==']);
});

test('sandterm/protocol bundles for a browser, and runs with nothing of Node.js', async () => {
  const lib = { entry: 'dist/server/protocol/index.js', formats: ['iife'], name: 'protocol' };
  const [{ output }] = await build({ configFile: false, logLevel: 'silent', build: { lib, write: false } });
  const probe = `protocol.ClientMessageSchema.parse({ type: 'ping' }).type + protocol.DEFAULT_PORT`;
  expect(runInNewContext(`${output[0].code};${probe}`)).toBe('ping7777');
});

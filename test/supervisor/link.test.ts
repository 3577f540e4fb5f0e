// The link's parser, the log and the replay, cut at any byte.

import { randomUUID } from 'node:crypto';
import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UNCOUNTED } from '../../server/memory/budget.ts';
import type { Transport } from '../../server/sandbox/supervisor/door.ts';
import { HeldProgram } from '../../server/sandbox/supervisor/held-program.ts';
import { Link } from '../../server/sandbox/supervisor/link.ts';
import { FrameReader, frameHeader, ProtocolError } from '../../supervisor/frames.ts';
import { Log } from '../../supervisor/log.ts';
import { Mux } from '../../supervisor/mux.ts';
import { Programs } from '../../supervisor/programs.ts';
import { serve } from '../../supervisor/serve.ts';
import { numbers } from './support.ts';

const seeded = (numRuns: number) => ({ seed: 1, numRuns });
const bytes = (maxLength: number) => fc.uint8Array({ maxLength, size: 'max' }).map((array) => Buffer.from(array));
const frames = fc.array(fc.record({ type: fc.integer({ min: 1, max: 4 }), stream: fc.nat(2), payload: bytes(40) }));
const steps = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });
const encode = (list) =>
  Buffer.concat(list.flatMap(({ type, stream, payload }) => [frameHeader(type, stream, payload.length), payload]));

function* chunksOf(all: Buffer, lengths: number[]) {
  for (let [at, turn] = [0, 0]; at < all.length; turn++) {
    const from = at;
    at += lengths[turn % lengths.length];
    yield all.subarray(from, at);
  }
}

test('the parser gives the same frames wherever the bytes are cut', () => {
  const property = fc.property(frames, steps, (sent, lengths) => {
    const reader = new FrameReader();
    expect([...chunksOf(encode(sent), lengths)].flatMap((chunk) => [...reader.read(chunk)])).toEqual(sent);
  });
  fc.assert(property, seeded(300));
});

test('junk, bare or in frames, fails with nothing but a ProtocolError', () => {
  let refused = 0;
  const property = fc.property(fc.oneof(bytes(200), frames.map(encode)), steps, (junk, lengths) => {
    const mux = new Mux(() => {});
    mux.open();
    try {
      for (const chunk of chunksOf(junk, lengths)) mux.receive(chunk);
    } catch (error) {
      expect(error).toBeInstanceOf(ProtocolError);
      refused++;
    }
  });
  fc.assert(property, seeded(1000));
  expect(refused).toBeGreaterThan(500);
});

test('the log gives back all that follows any offset which it has kept', () => {
  const step = fc.oneof(
    fc.record({ write: fc.nat(70_000) }),
    fc.record({ cols: fc.integer({ min: 256, max: 1000 }) }),
    fc.record({ trim: fc.nat() }),
  );
  const property = fc.property(fc.array(step, { maxLength: 8 }), fc.nat(), (history, pick) => {
    const log = new Log();
    // A byte, or above 255 a width.
    const model: number[] = [];
    for (const { write, cols, trim } of history) {
      const written = Buffer.alloc(write ?? 0, `${model.length},`);
      log.append(written);
      for (const byte of written) model.push(byte);
      if (cols) log.resize({ cols, rows: model.push(cols) });
      if (trim) log.trim(trim % (log.end + 1));
    }
    const from = log.start + (pick % (log.end - log.start + 1));
    const read: number[] = [];
    for (let entry = log.at(from); entry; entry = log.at(from + read.length)) {
      for (const value of entry.size ? [entry.size.cols] : entry.bytes) read.push(value);
    }
    expect(read.join() === model.slice(from).join()).toBe(true);
    expect(log.startSize?.cols).toBe(model.slice(0, log.start).findLast((value) => value > 255));
  });
  fc.assert(property, seeded(60));
});

/** A link to `programs` that breaks after so many bytes towards them, or from them. */
function linkTo(programs: Programs, budgets: number[]): Link {
  const [input, from, to, output] = Array.from({ length: 4 }, () => new PassThrough());
  const transport: Transport = { input, output, close: () => [input, output].map((end) => end.destroy()) };
  const hangUp = serve({ from, to }, programs, Object, () => output.end());
  for (const [way, [source, sink]] of [[input, from] as const, [to, output] as const].entries()) {
    let left = budgets[way];
    source.on('data', async (chunk) => {
      if (left > 0 && sink.writable) sink.write(chunk.subarray(0, left));
      left -= chunk.length;
      if (left <= 0) await nextTurn().then(hangUp);
    });
  }
  const link = new Link(transport, { memory: UNCOUNTED, outliveMs: () => 0, onSilence() {}, onMemoryKills() {} });
  link.hello.catch(() => {});
  return link;
}

test('a program has all its input once, and gives all its output once, over links that break at any byte', async () => {
  const typed = Buffer.from(`${numbers(1, 2000)}\n`);
  const cuts = fc.array(fc.tuple(fc.nat(4000), fc.nat(4000)), { minLength: 3, maxLength: 12 });
  const property = fc.asyncProperty(cuts, steps, async (budgets, lengths) => {
    const programs = new Programs({ PATH: process.env.PATH }, false);
    const launch = { id: 'cat', marker: randomUUID(), life: 'outlive', argv: ['cat'], env: {}, cwd: '/', needs: [] };
    const program = new HeldProgram(launch.id, 0, UNCOUNTED);
    let seen = '';
    program.output.on('data', (chunk) => {
      seen += chunk;
      program.confirm(program.offset);
    });
    const drained = new Promise((done) => program.output.on('end', done));
    for (const chunk of chunksOf(
      typed,
      lengths.map((length) => length * 20),
    )) {
      program.write(chunk, {}, () => {});
    }
    program.input.end();

    for (const budget of [...budgets, [Infinity, Infinity]]) {
      const link = linkTo(programs, budget);
      const request = program.pid ? { op: 'attach', offset: program.receivedTo } : { op: 'start' };
      link
        .request({ ...launch, ...request, window: 65_536 }, (reply, stream) => program.connect(stream, reply))
        .catch(Object);
      const end = await Promise.race([link.ended, drained]);
      link.close();
      expect(end?.why).not.toBe('junk');
      if (!end) break;
    }
    expect([seen, await program.exited]).toEqual([`${typed}`, 0]);
    await programs.forgetAll();
  });
  await fc.assert(property, { ...seeded(40), endOnFailure: true });
});

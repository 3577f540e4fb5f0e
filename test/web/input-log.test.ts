import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputLog, MAX_UNCONFIRMED_BYTES } from '../../web/client/input-log.ts';

const bytes = (text: string) => new TextEncoder().encode(text);

test('input arrives once and in order, wherever the link breaks', () => {
  const step = fc.oneof(fc.string({ unit: 'grapheme' }), fc.constantFrom(0, 1, 2));
  const property = fc.property(fc.array(step, { maxLength: 60 }), (steps) => {
    const log = new InputLog();
    let [typed, arrived, inFlight] = ['', Buffer.alloc(0), []];
    const deliver = (count) => {
      arrived = Buffer.concat([arrived, ...inFlight.splice(0, count)]);
    };
    const reconnect = () => {
      expect(log.resume(arrived.length, 'epoch')).toBe('');
      inFlight = log.take();
    };
    reconnect();
    for (const step of steps) {
      if (step === 0) deliver(1);
      else if (step === 1) log.confirm(arrived.length);
      else if (step === 2) reconnect();
      else {
        typed += step;
        log.add(bytes(step));
        inFlight.push(...log.take());
      }
    }
    deliver(inFlight.length);
    log.confirm(arrived.length);
    expect([arrived.toString(), log.isEmpty]).toEqual([typed, true]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a restarted server gets what was never sent, unless it follows something doubtful', () => {
  const log = new InputLog();
  log.add(bytes('ls'));
  expect(log.resume(0, 'first')).toBe('');
  expect(log.take()).toEqual([bytes('ls')]);
  log.add(bytes(' -l'));
  expect(log.resume(0, 'second')).toBe('ls -l');
  expect(log.take()).toEqual([]);
});

test('focus and mouse reports are neither handed back nor a reason to doubt what was typed', () => {
  const log = new InputLog();
  log.resume(0, 'first');
  log.add(bytes('\x1b[O'));
  log.take();
  expect(log.hasTyping).toBe(false);
  for (const input of ['ls', '\x1b[<35;1;1M']) log.add(bytes(input));
  expect([log.resume(0, 'second'), log.hasTyping, log.clear()]).toEqual(['', true, 'ls']);
});

test('input past the limit is refused whole', () => {
  const log = new InputLog();
  expect(log.add(new Uint8Array(MAX_UNCONFIRMED_BYTES - 1))).toBe(true);
  expect(log.add(bytes('ab'))).toBe(false);
  expect(Buffer.concat(log.take()).length).toBe(MAX_UNCONFIRMED_BYTES - 1);
});

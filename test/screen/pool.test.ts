import { Worker } from 'node:worker_threads';
import { afterAll, expect, test, vi } from 'vitest';
import { EmulatorPool } from '../../server/terminal/screen/pool.ts';
import { Turns } from '../../server/terminal/screen/turns.ts';
import { openViewer, textOf } from './support.ts';

const pool = new EmulatorPool();
afterAll(() => pool.close());

function open(size = { cols: 20, rows: 3 }, options = {}) {
  const seen = { replies: '', titles: [], drains: 0, failures: [] };
  const emulator = pool.open({
    userId: 'ann',
    ...options,
    size,
    scrollback: 10,
    onReply(bytes) {
      seen.replies += Buffer.from(bytes).toString();
    },
    onTitle: (title) => seen.titles.push(title),
    onDrain: () => seen.drains++,
    onFailure: (error) => seen.failures.push(error),
  });
  return { emulator, seen, write: (text) => emulator.write(Buffer.from(text)) };
}

async function linesOf(repaint, size = { cols: 20, rows: 3 }) {
  const viewer = openViewer(size);
  viewer.write(await repaint);
  return textOf(viewer);
}

test('a repaint shows exactly what was written before it was asked for', async () => {
  const { emulator, write } = open();
  const reused = Buffer.from('1\r\n2\r\n3\r\n4');
  emulator.write(reused);
  reused.fill('x');
  const [all, screen] = [emulator.repaint('all'), emulator.repaint('screen')];
  write('later');
  expect(await linesOf(all)).toEqual(['1', '2', '3', '4']);
  expect(await linesOf(screen)).toEqual(['2', '3', '4']);
});

test('resizes and colours take effect between the writes around them', async () => {
  const { emulator, seen, write } = open();
  write('\x1b[18t\x1b]11;?\x07');
  emulator.resize({ cols: 30, rows: 5 });
  emulator.setColors({ foreground: '#000000', background: '#ffffff' });
  write('\x1b[18t\x1b]11;?\x07');
  await emulator.repaint('screen');
  expect(seen.replies).toBe('\x1b[8;3;20t\x1b]11;rgb:1e1e/1e1e/1e1e\x1b\\\x1b[8;5;30t\x1b]11;rgb:ffff/ffff/ffff\x1b\\');
});

test('answers and titles arrive with no repaint asked for', async () => {
  const { seen, write } = open();
  write('ab\x1b]2;build\x07\x1b[');
  await expect.poll(() => seen.titles).toEqual(['build']);
  write('6n');
  await expect.poll(() => seen.replies).toBe('\x1b[1;3R');
});

test('a backlog pauses the program, and one drain resumes it', async () => {
  const { emulator, seen, write } = open();
  let written = 0;
  while (write('y\r\n'.repeat(1365))) written += 4095;
  expect(written).toBeLessThan(256 * 1024);
  write('end');
  expect(await linesOf(emulator.repaint('screen'))).toEqual(['y', 'y', 'end']);
  expect(seen.drains).toBe(1);
});

test('a terminal with minutes of work ahead does not hold up its neighbour', async () => {
  const [busy, quiet] = [open({ cols: 1000, rows: 500 }), open()];
  busy.write('\x1bc'.repeat(100_000));
  const unfinished = busy.emulator.repaint('screen');
  quiet.write('hello');
  expect(await linesOf(quiet.emulator.repaint('all'))).toEqual(['hello', '', '']);
  busy.emulator.dispose();
  await expect(unfinished).rejects.toThrow('disposed');
});

test('turns go by user, however many terminals each has', () => {
  const turns = new Turns();
  for (const id of [1, 2, 3]) turns.add('ann', id);
  turns.add('bob', 9);
  const order = Array.from({ length: 8 }, () => {
    const id = turns.take();
    turns.add(id === 9 ? 'bob' : 'ann', id);
    return id;
  });
  expect(order).toEqual([1, 9, 2, 9, 3, 9, 1, 9]);
});

test('what is asked before a restore comes after it, and the restore does not pause the program', async () => {
  const { emulator, seen, write } = open(undefined, { awaitsRestore: true });
  write('new\x1b[6n');
  emulator.resize({ cols: 30, rows: 3 });
  const repaint = emulator.repaint('screen');
  const restored = emulator.restore(Buffer.from(`${'gone\r\n'.repeat(100_000)}\x1b[6nold `));
  expect(write('later')).toBe(true);
  await restored;
  expect(await linesOf(repaint, { cols: 30, rows: 3 })).toEqual(['gone', 'gone', 'old new']);
  expect(seen.replies).toBe('\x1b[3;8R');
});

test('answers to a flood of queries are rationed', async () => {
  const { emulator, seen, write } = open();
  const queries = 100_000;
  write(`\x1b]4${';1;?'.repeat(100)}\x07`.repeat(queries / 100));
  await emulator.repaint('screen');
  const answers = seen.replies.split('\x1b\\');
  expect(answers.length).toBeLessThan(queries);
  expect(new Set(answers)).toEqual(new Set(['\x1b]4;1;rgb:cccc/0000/0000', '']));
});

test('when the thread dies its terminals fail, and the next one gets a new thread', async () => {
  const post = vi.spyOn(Worker.prototype, 'postMessage');
  const { emulator, seen, write } = open({ cols: 1000, rows: 500 });
  write('\x1bc'.repeat(100_000));
  const worker = post.mock.contexts[0];
  post.mockRestore();
  const rejected = expect(emulator.repaint('all')).rejects.toThrow('exited');
  await worker.terminate();
  await rejected;
  expect(seen.failures).toHaveLength(1);
  const next = open();
  next.write('again');
  expect(await linesOf(next.emulator.repaint('all'))).toEqual(['again', '', '']);
});

test("a terminal that is about to free its memory has all of its user's turns, and none of another's", () => {
  const [turns, userOf] = [new Turns(), (id) => (id < 10 ? 'ann' : 'bob')];
  for (const id of [1, 2, 3, 10]) turns.add(userOf(id), id);
  turns.hurried.add(3).add(2);
  const taken = Array.from({ length: 4 }, () => {
    const id = turns.take();
    turns.add(userOf(id), id);
    return id;
  });
  expect(taken).toEqual([3, 10, 3, 10]);
});

// Prints the figures of docs/screen.md. Not a test: run `npm run build && node test/screen/measure.mjs`.
import { setImmediate, setTimeout } from 'node:timers/promises';
import { EmulatorPool } from '../../dist/server/terminal/screen/pool.js';

const pool = new EmulatorPool();
const LARGEST = { cols: 1000, rows: 500 };
const line = `${'x'.repeat(79)}\r\n`;

function open(size = { cols: 120, rows: 40 }) {
  let drained = () => {};
  const ignore = () => {};
  const callbacks = { onReply: ignore, onTitle: ignore, onDrain: () => drained(), onFailure: console.error };
  const emulator = pool.open({ userId: 'owner', size, scrollback: 2000, ...callbacks });
  const drain = () =>
    new Promise((resolve) => {
      drained = resolve;
    });
  return { emulator, drain };
}

async function timeRepaint(emulator, extent = 'screen') {
  const start = performance.now();
  await emulator.repaint(extent);
  return performance.now() - start;
}

/** Repaints about 30 times a second for two seconds. */
async function sampleRepaints(emulator) {
  const times = [];
  for (const end = performance.now() + 2000; performance.now() < end; await setTimeout(30)) {
    times.push(await timeRepaint(emulator));
  }
  times.sort((a, b) => a - b);
  return `median ${times[times.length >> 1].toFixed(1)} ms, worst ${times.at(-1).toFixed(1)} ms`;
}

async function flood(name, text) {
  const { emulator, drain } = open();
  const chunk = Buffer.from(text.repeat(4096 / text.length));
  await emulator.repaint('screen');
  const [start, cpuBefore] = [performance.now(), process.cpuUsage()];
  let repaints;
  let bytes = 0;
  sampleRepaints(emulator).then((result) => {
    repaints = result;
  });
  for (; !repaints; bytes += chunk.length) {
    if (!emulator.write(chunk)) await drain();
    else if (bytes % (16 * chunk.length) === 0) await setImmediate();
  }
  const all = await timeRepaint(emulator, 'all');
  const { user, system } = process.cpuUsage(cpuBefore);
  const speed = `${(bytes / 1000 / (performance.now() - start)).toFixed(0)} MB/s`;
  const cpu = `${((1000 * (user + system)) / bytes).toFixed(1)} ms of CPU per MB`;
  console.log(`${name}: ${speed}, ${cpu}; screen repaint ${repaints}; full repaint ${all.toFixed(0)} ms`);
  emulator.dispose();
}

async function neighbourOf(name, prelude, text) {
  const [busy, quiet] = [open(LARGEST), open()];
  await busy.emulator.repaint('screen');
  busy.emulator.write(Buffer.from(prelude + text.repeat(8_000_000 / text.length)));
  console.log(`beside ${name} at 1000x500: ${await sampleRepaints(quiet.emulator)}`);
  busy.emulator.dispose();
  quiet.emulator.dispose();
}

async function idle(count) {
  await open().emulator.repaint('all');
  const before = process.memoryUsage().rss;
  const terminals = Array.from({ length: count }, () => open().emulator);
  for (const emulator of terminals) emulator.write(Buffer.from('$ '));
  await Promise.all(terminals.map((emulator) => emulator.repaint('all')));
  console.log(`${count} idle terminals: ${((process.memoryUsage().rss - before) / count / 1e6).toFixed(2)} MB each`);
  for (const emulator of terminals) emulator.dispose();
}

await idle(500);
await flood('80-column lines', line);
await flood('yes', 'y\r\n');
await flood('coloured lines', `${'\x1b[31mred text \x1b[1;32mgreen\x1b[0m '.repeat(5)}\r\n`);
await neighbourOf('resets', '', '\x1bc');
await neighbourOf('huge scrolls', '', '\x1b[99999S');
await neighbourOf('huge repeats', '', 'x\x1b[99999b');
await neighbourOf('line feeds in a region', '\x1b[2;499r', '\n');
await neighbourOf('reverse line feeds', '', '\x1bM');
await neighbourOf('inserted text', '\x1b[4h', 'x\r');
await neighbourOf('links', '', '\x1b]8;;http://a\x07x\n');
await pool.close();

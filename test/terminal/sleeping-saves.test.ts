// Many sleeping screens have output to save, and the disk is slow.
import pino from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { MemoryBudget } from '../../server/memory/budget.ts';
import { RunScreen } from '../../server/terminal/run-screen.ts';
import { Screens } from '../../server/terminal/screens.ts';

const size = { cols: 80, rows: 24 };

/** Ten users have ten slow logs each, whose checkpoints are not read until `release`. */
async function crowded() {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const reading = [];
  const loadScreen = async (id) => {
    reading.push(id);
    if (id.startsWith('log')) await released;
    return { size, bytes: Buffer.from(`${id}\r\n`) };
  };
  const config = { limits: { screenBytesPerUser: 2 ** 30 }, terminals: { scrollback: 100 } };
  const screens = new Screens(config, { loadScreen }, new MemoryBudget(), pino({ enabled: false }));
  onTestFinished(() => screens.close());
  const asleep = (userId, terminalId) =>
    new RunScreen(screens, { userId, terminalId, size, resumed: { takesInertOutput: true }, onDrain() {} });
  const logs = Array.from({ length: 100 }, (_, at) => asleep(`user-${Math.floor(at / 10)}`, `log-${at}`));
  const saves = logs.map(save);
  await expect.poll(() => reading.length).toBeGreaterThan(0);
  return { asleep, logs, saves, release };
}

const whole = async (screen) => `${Buffer.from(await screen.repaint('all'))}`;
const save = (screen) => screen.inTurnToSave(() => whole(screen));

test.each(['user-0', 'another'])('a viewer of %s does not wait behind the saves', async (userId) => {
  const { asleep } = await crowded();
  expect(await whole(asleep(userId, 'viewed'))).toBe('viewed\r\n');
});

test('a screen that wakes is saved without waiting for its turn', async () => {
  const { asleep } = await crowded();
  const screen = asleep('user-0', 'woken');
  const saved = save(screen);
  screen.write(Buffer.from('\x1b[Kafter'));
  expect(await saved).toMatch(/woken.*after/s);
});

test('each is saved in the end, with what came while it waited, and one that is gone holds up none', async () => {
  const { logs, saves, release } = await crowded();
  logs[9].write(Buffer.from('later'));
  for (const screen of logs.slice(4, 8)) screen.dispose();
  release();
  const results = await Promise.allSettled(saves);
  expect(results[9].value).toBe('log-9\r\nlater');
  expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(96);
});

// What a screen takes, and gives, while it sleeps.
import { expect, test } from 'vitest';
import { SleepingScreen } from '../../server/terminal/sleeping-screen.ts';

function asleep(...reads: (string | undefined)[]) {
  const read = async () => reads.splice(0, 1).map((text) => text && Buffer.from(text))[0];
  const screen = new SleepingScreen({ read, takesInertOutput: true, visible: Buffer.from('visible') });
  return { screen, add: (text) => screen.add(Buffer.from(text)), all: async () => `${await screen.repaintAll()}` };
}

test.each(['\x1b[H\x1b[2J', '\b', '\x1b[K', '\rover', '\x1b[A', `${'\x1b[?2004l\r\n'.repeat(1000)}\x07`])(
  'output %# would hide or repeat something for a later viewer, and so wakes it',
  (output) => expect(asleep().add(output)).toBe(false),
);

test('what was added is given once, though saves have put it in the file, and never as the visible screen', async () => {
  const { screen, add, all } = asleep('saved', 'saved one');
  expect([screen.hasVisible, add(' one'), screen.hasVisible]).toEqual([true, true, false]);
  expect(await all()).toBe('saved one');
  add('\r\n\x1b[?2004l\r\x1b[32mtwo');
  expect(await all()).toBe('saved one\r\n\x1b[?2004l\r\x1b[32mtwo');
});

test('after a read has failed, it is never a piece of some other checkpoint', async () => {
  const { add, all } = asleep(undefined, 'a longer checkpoint');
  add(' one');
  expect([await all(), await all()]).toEqual(['visible one', 'visible one']);
});

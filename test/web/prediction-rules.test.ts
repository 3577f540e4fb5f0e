// What predictive echo shows, given keys and output in an exact order. prediction.test.ts has the real programs.
import headless from '@xterm/headless';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Echo } from '../../web/client/prediction/echo.ts';
import { textOf } from '../../web/client/prediction/line.ts';
import { Delay } from '../../web/client/prediction/switch.ts';

const [LEFT, RIGHT, BACKSPACE] = ['\x1b[D', '\x1b[C', '\x7f'];

class Scene {
  terminal = new headless.Terminal({ cols: 40, rows: 5, allowProposedApi: true, logLevel: 'off' });
  /** The predicted row with `|` at its cursor, or undefined. */
  shown?: string;
  /** Every character that was ever drawn as a guess. */
  guessed = new Set<string>();
  private time = 0;
  private display = {
    dispose() {},
    draw: (_, guess) => {
      const { cells = [], x = 0 } = guess ?? {};
      this.shown = guess && `${textOf(cells.slice(0, x))}|${textOf(cells.slice(x))}`.trimEnd();
      for (const { text, isGuess } of cells) if (isGuess) this.guessed.add(text);
    },
  };
  echo = new Echo(this.terminal, this.display, () => ++this.time);

  type(...keys: string[]) {
    for (const key of keys) this.echo.type(Buffer.from(key));
  }

  print(output: string) {
    const parsed = new Promise((resolve) => this.terminal.onWriteParsed(resolve));
    this.terminal.write(output);
    return parsed;
  }

  /** A round trip has passed since the last key. */
  answer() {
    this.echo.noteAnswered(this.time);
  }

  pause() {
    this.time += 10_000;
    this.answer();
  }

  async typeEchoed(text: string) {
    for (const key of text) {
      this.type(key);
      await this.print(key);
    }
  }
}

/** A line editor that has echoed `text`. */
async function editing(text: string, prompt = '\x1b[?2004h$ ') {
  const scene = new Scene();
  await scene.print(prompt);
  scene.pause();
  await scene.typeEchoed(text);
  return scene;
}

test('characters, Backspace, Left and Right show at once, and leave the emulator alone', async () => {
  const scene = await editing('ls');
  const steps = [
    ['a', '$ lsa|'],
    ['漢', '$ lsa漢|'],
    [LEFT, '$ lsa|漢'],
    [BACKSPACE, '$ ls|漢'],
    ['b', '$ lsb|漢'],
    [RIGHT, '$ lsb漢|'],
    [BACKSPACE, '$ lsb|'],
  ];
  for (const [key, shown] of steps) {
    scene.type(key);
    expect(scene.shown).toBe(shown);
  }
  await scene.print('');
  const { active } = scene.terminal.buffer;
  expect([active.getLine(0).translateToString(true), active.cursorX]).toEqual(['$ ls', 4]);
});

test('the first echo on a line shows the keys behind it, and the last one leaves nothing', async () => {
  const scene = await editing('');
  scene.type(...'git');
  expect(scene.shown).toBeUndefined();
  await scene.print('g');
  expect(scene.shown).toBe('$ git|');
  await scene.print('it');
  expect(scene.shown).toBeUndefined();
});

test('Backspace stops at the prompt, and text at the edge', async () => {
  const scene = await editing('ls');
  scene.type(...BACKSPACE.repeat(5));
  expect(scene.shown).toBe('$ |');
  const long = await editing('ls');
  long.type(...'a'.repeat(50));
  expect(long.shown).toBe(`$ ls${'a'.repeat(34)}|`);
});

test.each([
  ['other output', (scene) => scene.print('A')],
  ['a round trip with no echo', (scene) => scene.answer()],
  ['a resize', (scene) => scene.terminal.resize(30, 5)],
])('%s takes a prediction away, and the next key is not shown', async (_, happen) => {
  const scene = await editing('ls');
  scene.type('a');
  expect(scene.shown).toBe('$ lsa|');
  await happen(scene);
  scene.type('b');
  expect(scene.shown).toBeUndefined();
});

test.each(['\r', '\x1b', '\t', '\x03', '\x1b[A', 'a paste'.repeat(9)])('nothing is shown after %j', async (key) => {
  const scene = await editing('ls');
  scene.type(key, ...'dd');
  expect(scene.shown).toBeUndefined();
});

test('a count in less does not show the command after it', async () => {
  const scene = await editing('10', ':');
  scene.type('j');
  expect(scene.shown).toBeUndefined();
});

test("vim's l over the letter l is no echo", async () => {
  const scene = await editing('', '\x1b[?2004hllama\r');
  scene.type(...'ldw');
  await scene.print('l');
  expect(scene.shown).toBeUndefined();
});

test("the kernel's echo of keys typed ahead of a prompt proves nothing", async () => {
  const scene = await editing('hu', '');
  scene.type(...'nter');
  expect(scene.shown).toBeUndefined();
});

test('later output that looks like the start of a password does not show the rest', async () => {
  const scene = await editing('', 'Password: ');
  scene.type(...'secret\r');
  scene.answer();
  await scene.print('\r\nCopying: ');
  await scene.print('s');
  expect([...scene.guessed]).toEqual([]);
});

test('no password is shown, whatever its mask and however far ahead of the prompt it is typed', async () => {
  const password = fc.array(fc.constantFrom(...'Pax*1 é', BACKSPACE, LEFT), { minLength: 1, maxLength: 8 });
  const mask = fc.constantFrom('', '*', 'x', '•', ' ');
  const turns = fc.array(fc.boolean(), { minLength: 24, maxLength: 24 });
  const property = fc.asyncProperty(password, mask, turns, async (password, mask, turns) => {
    const scene = await editing('s');
    const keys = ['u', '\r', ...password];
    const replies = ['u', '\r\n\x1b[?2004lPassword: ', ...password.map((key) => (key === LEFT ? '' : mask))];
    let [typed, replied] = [0, 0];
    while (replied < keys.length) {
      if (typed === replied || (turns.pop() && typed < keys.length)) scene.type(keys[typed++]);
      else await scene.print(replies[replied++]);
    }
    expect([...scene.guessed]).toEqual(['u']);
  });
  await fc.assert(property, { seed: 17, numRuns: 60 });
});

test('a link is slow after three slow answers, and fast again after three fast ones', () => {
  const delay = new Delay();
  const verdicts = [300, 5, 300, 300, 300, 45, 45, 45, 5, 5, 5].map((ms) => {
    delay.note(ms);
    return Number(delay.isSlow);
  });
  expect(verdicts.join('')).toBe('00001111110');
});

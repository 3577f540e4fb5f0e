// Every key with Ctrl, Alt and AltGr, pressed on one X display in the real xterm and then in the page.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import which from 'which';
import { DESKTOP_PROGRAMS, type Desktop, startDesktop } from '../support/desktop.ts';
import { missingProgram, needing } from '../support/needs.ts';
import { TestServer } from '../support/server.ts';
import { BROWSERS, launch } from '../support/webdriver.ts';

/** X's code for each key that types a character, under its name on a US keyboard. US keyboards lack `<`. */
const CHARACTER_KEYS = Object.fromEntries(
  Object.entries({
    '1234567890-=': 10,
    'qwertyuiop[]': 24,
    "asdfghjkl;'`": 38,
    '\\zxcvbnm,./': 51,
    ' ': 65,
    '<': 94,
  }).flatMap(([row, first]) => [...row].map((name, at) => [name, first + at])),
);
const NAMED_KEYS = 'Escape Tab BackSpace Return Insert Delete Home End Prior Next Up Down Left Right F2 F6'.split(' ');
const MODIFIER_KEYS = { ctrl: 37, alt: 64, shift: 50, altgr: 108 };
const HELD = ['', 'shift', 'ctrl', 'ctrl+shift', 'alt', 'alt+shift', 'ctrl+alt', 'ctrl+alt+shift'];
const HELD_WITH_ALTGR = ['altgr', 'shift+altgr', 'ctrl+altgr', 'alt+altgr', 'ctrl+alt+altgr'];
/** Follows each chord, so that one that sends nothing is seen, and so is one that swallows the next key. */
const MARK = { key: 'F9', sends: '\x1b[20~' };
const END = { key: 'F8', sends: '\x1b[19~' };
const PATIENCE_MS = 400_000;

/** Alt is Meta, as in other terminals, and xterm keeps no keys for its own window. */
const XTERM_SETTINGS = ['metaSendsEscape: true', 'omitTranslation: fullscreen,shift-fonts'];

/** What the page, the browser or the desktop acts on. */
const TAKEN = [
  /^ctrl\+shift\+([a-z[\]\\,.]|Return|Up|Down)$/,
  /^ctrl\+(shift\+)?([nqtw]|Tab|Prior|Next)$/,
  /^ctrl\+(altgr\+)?Insert$/,
  /shift\+(altgr\+)?(Insert|Prior|Next)$/,
  /alt\+(altgr\+)?Tab$/,
  /^ctrl\+altgr\+(Tab|Prior|Next)$/,
  /^ctrl\+alt\+.*F\d$/,
  // GTK's ways to pick an emoji, and to type a character by its number.
  /^ctrl\+[;.]$/,
  /^ctrl\+alt\+shift\+u$/,
];
/** These wait for a second key, so they are pressed only in ACCENTS. */
const GERMAN_DEAD_KEY = /(=|(?<!shift\+|altgr\+)`|altgr\+[[;'j]|shift\+altgr\+[\\<])$/;
const ACCENTS = ['` then  ', '` then a', '= then e', 'shift+= then  ', 'altgr+[ then e'];

function chordsOf(layout: string) {
  const keys = [...Object.keys(CHARACTER_KEYS), ...NAMED_KEYS];
  const chordsWith = (held: string[]) =>
    held
      .flatMap((modifiers) => keys.map((key) => (modifiers ? `${modifiers}+${key}` : key)))
      .filter((chord) => !TAKEN.some((pattern) => pattern.test(chord)));
  if (layout === 'us') return chordsWith(HELD);
  return [
    ...chordsWith([...HELD, ...HELD_WITH_ALTGR]).filter((chord) => !GERMAN_DEAD_KEY.test(chord)),
    'altgr',
    ...ACCENTS,
  ];
}

/** xterm's bytes, but for the differences that docs/web-app.md lists. */
function expectedOf(chord: string, inXterm: string) {
  if (/^shift\+(altgr\+)?Return$/.test(chord)) return '\x1b\r';
  const ignoresCtrl = chord.startsWith('ctrl+') && /^\P{C}$/u.test(inXterm);
  return ignoresCtrl ? '' : inXterm;
}

const recorder = (file: string) => ['sh', '-c', 'stty raw -echo; printf "\\033]2;recording\\a"; exec cat > "$0"', file];

/** What each chord sends to the recorder in the window that has the focus. */
async function record(desktop: Desktop, file: string, chords: string[]) {
  const codesOf = (stroke: string) =>
    stroke
      .split('+')
      .map((key) => MODIFIER_KEYS[key] ?? CHARACTER_KEYS[key] ?? key)
      .join('+');
  const read = () => readFileSync(file, 'utf8');
  await expect.poll(() => existsSync(file)).toBe(true);
  const marks = () => read().split(MARK.sends).length - 1;
  const single = chords.filter((chord) => !ACCENTS.includes(chord));
  await desktop.press(...single.flatMap((chord) => [codesOf(chord), MARK.key]), END.key);
  await expect.poll(read, { timeout: PATIENCE_MS }).toContain(END.sends);
  expect(marks(), 'marks that arrived').toBe(single.length);
  // xterm.js reads composed text in a timer, which keys with no pause between them overtake.
  for (const accent of chords.slice(single.length)) {
    const [before, marked] = [read(), marks()];
    await desktop.press(...accent.split(' then ').map(codesOf));
    await expect.poll(read).not.toBe(before);
    await desktop.press(MARK.key);
    await expect.poll(marks).toBe(marked + 1);
  }
  const sent = read().replace(END.sends, '').split(MARK.sends);
  return Object.fromEntries(chords.map((chord, at) => [chord, sent[at]]));
}

async function recordInXterm(desktop: Desktop, chords: string[]) {
  const file = join(desktop.home, 'xterm-keys');
  const settings = XTERM_SETTINGS.flatMap((setting) => ['-xrm', `XTerm*${setting}`]);
  const xterm = spawn('xterm', [...settings, '-e', ...recorder(file)], { env: desktop.env, stdio: 'ignore' });
  try {
    await desktop.focusWindow('recording');
    return await record(desktop, file, chords);
  } finally {
    if (xterm.kill()) await once(xterm, 'exit');
  }
}

/** Each opens the page in a window, and returns a way to run a script in it. */
const WINDOWS = {
  Chromium: {
    programs: ['chromium'],
    async open(desktop: Desktop, url: string) {
      const executablePath = which.sync('chromium');
      const browser = await chromium.launch({
        executablePath,
        headless: false,
        env: desktop.env,
        args: ['--disable-3d-apis'],
      });
      onTestFinished(() => browser.close());
      const page = await browser.newPage();
      await page.goto(url);
      return (script) => page.evaluate(script);
    },
  },
  Firefox: {
    programs: BROWSERS[0].programs,
    async open(desktop: Desktop, url: string) {
      const firefox = structuredClone(BROWSERS[0]);
      // The driver's pretended focus turns dead keys off.
      firefox.capabilities['moz:firefoxOptions'].prefs['focusmanager.testmode'] = false;
      const driver = await launch(firefox, desktop);
      onTestFinished(() => driver.quit());
      await driver.get(url);
      return (script) => driver.executeScript(script);
    },
  },
};

async function recordInPage(desktop: Desktop, chords: string[], open) {
  const file = join(desktop.home, 'page-keys');
  const server = await new TestServer({ profiles: { shell: { command: recorder(file) } } }).start();
  onTestFinished(() => server.dispose());
  const run = await open(desktop, server.link);
  await expect.poll(() => run(() => document.title)).toContain('recording');
  await desktop.focusWindow('recording');
  await expect.poll(() => run(() => document.hasFocus() && document.activeElement.matches('.xterm *'))).toBe(true);
  // A key that the page leaves to the browser must not zoom or leave the page.
  await run(() => addEventListener('keydown', (event) => (event.ctrlKey || event.altKey) && event.preventDefault()));
  return record(desktop, file, chords);
}

for (const [name, { programs, open }] of Object.entries(WINDOWS)) {
  const missing = [...programs, ...DESKTOP_PROGRAMS, 'xterm', 'setxkbmap'].map(missingProgram).find(Boolean) ?? false;
  needing(missing)(`beside xterm, in ${name}`, () => {
    test.for(['us', 'de'])('keys send the same bytes on the %s layout', { timeout: PATIENCE_MS }, async (layout) => {
      const desktop = await startDesktop();
      onTestFinished(() => desktop.close());
      execFileSync('setxkbmap', [layout], { env: desktop.env });
      const chords = chordsOf(layout);
      const inXterm = await recordInXterm(desktop, chords);
      expect(inXterm.y).toBe(layout === 'de' ? 'z' : 'y');
      const inPage = await recordInPage(desktop, chords, open);
      expect(inPage).toEqual(Object.fromEntries(chords.map((chord) => [chord, expectedOf(chord, inXterm[chord])])));
    });
  });
}

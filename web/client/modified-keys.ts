// What a character sends with Ctrl or Alt. xterm goes by the character; xterm.js goes by a US keyboard's key codes.
import { isApple, isWindows } from './platform.ts';

const ESC = '\x1b';
const CONTROL_ALIASES: Record<string, string> = { 2: '@', 3: '[', 4: '\\', 5: ']', 6: '^', 7: '_', '/': '_' };
const LATIN_OR_SYMBOL = /^(?!\p{C})[\p{sc=Latin}\p{sc=Common}]$/u;
const LETTER = /^[a-z]$/i;

/** What Ctrl makes of a character, if anything. */
export function controlCodeOf(char: string): string | undefined {
  if (char === '8' || char === '?') return '\x7f';
  const base = CONTROL_ALIASES[char] ?? char;
  return /^[ @-~]$/.test(base) ? String.fromCharCode(base.charCodeAt(0) & 0x1f) : undefined;
}

/** Option on a Mac types characters. So do AltGr on Windows, which may come as Ctrl+Alt, and Alt with the keypad. */
function mayTypeText(event: KeyboardEvent): boolean {
  const { ctrlKey, altKey, key, location } = event;
  if (isApple) return altKey;
  if (!isWindows) return false;
  if (event.getModifierState('AltGraph')) return true;
  return altKey && (ctrlKey ? !LETTER.test(key) : location === KeyboardEvent.DOM_KEY_LOCATION_NUMPAD);
}

/** On a layout such as Russian or Greek, the key code is what keeps Ctrl+C and Alt+B working. */
function standsForLatinKey(event: KeyboardEvent): boolean {
  const { key, keyCode } = event;
  if (!LATIN_OR_SYMBOL.test(key)) return true;
  return keyCode >= 65 && keyCode <= 90 && !LETTER.test(key) && !event.getModifierState('AltGraph');
}

/** What to send. It is '' for a key that is the browser's, such as Ctrl+0, and undefined where xterm.js decides. */
export function modifiedCharacter(event: KeyboardEvent): string | undefined {
  const { ctrlKey, altKey, metaKey, key } = event;
  if (metaKey || !(ctrlKey || altKey) || mayTypeText(event) || standsForLatinKey(event)) return undefined;
  const control = ctrlKey ? controlCodeOf(key) : undefined;
  if (altKey) return ESC + (control ?? key);
  // xterm.js has the letters right, and leaves them to shortcuts when Shift is held.
  return LETTER.test(key) ? undefined : (control ?? '');
}

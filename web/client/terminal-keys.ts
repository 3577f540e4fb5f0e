// Keys that xterm.js does not send as people expect, and each platform's keys for copy and paste.
import type { Terminal } from '@xterm/xterm';
import { isImeKey, keyName } from './key-events.ts';
import { modifiedCharacter } from './modified-keys.ts';
import { isAndroid, isApple, isWindows } from './platform.ts';

const SEQUENCES: Record<string, string> = {
  // A new line to Claude Code and its like.
  'Shift+enter': '\x1b\r',
  'Alt+insert': '\x1b[2;3~',
  'Ctrl+Alt+insert': '\x1b[2;7~',
  'Alt+pageup': '\x1b[5;3~',
  'Alt+pagedown': '\x1b[6;3~',
  ...(isApple && {
    'Alt+arrowleft': '\x1bb',
    'Alt+arrowright': '\x1bf',
    'Meta+arrowleft': '\x01',
    'Meta+arrowright': '\x05',
    'Meta+backspace': '\x15',
  }),
};

function chordOf(event: KeyboardEvent): string {
  const { ctrlKey, altKey, metaKey, shiftKey } = event;
  const held = [ctrlKey && 'Ctrl', altKey && 'Alt', metaKey && 'Meta', shiftKey && 'Shift'];
  return [...held, keyName(event)].filter(Boolean).join('+');
}

/**
 * Whether only the browser should see this key. On Linux, xterm.js drops an arrow or Backspace that follows AltGr or
 * an accent. In Firefox it also takes the letter that completes an accent for a key of its own.
 */
function isPartOfAccent({ key = '', isComposing }: KeyboardEvent): boolean {
  if (isWindows || isApple || isAndroid) return false;
  return key === 'AltGraph' || key === 'Dead' || (isComposing && key.length === 1);
}

export function handleKeys(terminal: Terminal): void {
  terminal.attachCustomKeyEventHandler((event) => {
    if (event.type !== 'keydown') return true;
    if (isPartOfAccent(event)) return false;
    if (isImeKey(event)) return true;
    const chord = chordOf(event);
    // Left to the browser, which then pastes.
    if (isWindows && chord === 'Ctrl+v') return false;
    // An iPad's keyboard reports Ctrl-C with the key code of Enter.
    const sequence =
      chord === 'Ctrl+c' && event.keyCode === 13 ? '\x03' : (SEQUENCES[chord] ?? modifiedCharacter(event));
    if (sequence === '') return false;
    if (sequence) terminal.input(sequence);
    else if (chord === 'Ctrl+Shift+c') document.execCommand('copy');
    else if (isWindows && chord === 'Ctrl+c' && terminal.hasSelection()) {
      document.execCommand('copy');
      terminal.clearSelection();
    } else return true;
    event.preventDefault();
    event.stopPropagation();
    return false;
  });
}

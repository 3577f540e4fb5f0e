// Keys that xterm.js does not send as people expect, and each platform's keys for copy and paste.
import type { Terminal } from '@xterm/xterm';
import { isImeKey, keyName } from './key-events.ts';
import { isApple, isWindows } from './platform.ts';

/** Shift+Enter is a new line to Claude Code and its like. */
const SEQUENCES: Record<string, string> = {
  'Shift+enter': '\x1b\r',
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

export function handleKeys(terminal: Terminal): void {
  terminal.attachCustomKeyEventHandler((event) => {
    if (event.type !== 'keydown' || isImeKey(event)) return true;
    const chord = chordOf(event);
    // Left to the browser, which then pastes.
    if (isWindows && chord === 'Ctrl+v') return false;
    // An iPad's keyboard reports Ctrl-C with the key code of Enter.
    const sequence = chord === 'Ctrl+c' && event.keyCode === 13 ? '\x03' : SEQUENCES[chord];
    if (sequence) terminal.input(sequence);
    else if (chord === 'Ctrl+Shift+c') document.execCommand('copy');
    else if (isWindows && chord === 'Ctrl+c' && terminal.hasSelection()) {
      document.execCommand('copy');
      terminal.clearSelection();
    } else return true;
    event.preventDefault();
    return false;
  });
}

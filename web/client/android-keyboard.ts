// Android's keyboards edit text instead of pressing keys, and reopen finished words, which xterm.js then sends twice.
// So its text box is followed here: the program gets the difference after each edit.
import type { Terminal } from '@xterm/xterm';

const DELETE = '\x7f';
const COMPOSING_KEY_CODE = 229;

/** Returns a function to call with all input as it is sent: after any but ours, the box no longer mirrors the line. */
export function followAndroidKeyboard(terminal: Terminal): (sent: string) => void {
  const { element, textarea } = terminal;
  let mirrored: string[] = [];
  let difference = '';
  if (!element || !textarea) return () => {};

  const forget = () => {
    mirrored = [];
    textarea.value = '';
  };
  const sendDifference = () => {
    const now = [...textarea.value];
    let same = 0;
    while (same < now.length && now[same] === mirrored[same]) same++;
    difference = DELETE.repeat(mirrored.length - same) + now.slice(same).join('');
    mirrored = now;
    if (difference) terminal.input(difference.replaceAll('\n', '\r'));
    difference = '';
  };
  const intercept = <Name extends keyof HTMLElementEventMap>(name: Name, on: (e: HTMLElementEventMap[Name]) => void) =>
    element.addEventListener(name, on, { capture: true });

  for (const name of ['compositionstart', 'compositionupdate', 'compositionend', 'input'] as const) {
    intercept(name, (event) => event.stopPropagation());
  }
  intercept('keydown', (event) => event.keyCode === COMPOSING_KEY_CODE && event.stopPropagation());
  intercept('input', sendDifference);
  intercept('blur', forget);
  intercept('beforeinput', ({ inputType }) => {
    if (inputType === 'deleteContentBackward' && !textarea.value) terminal.input(DELETE);
  });
  return (sent) => sent === difference || forget();
}

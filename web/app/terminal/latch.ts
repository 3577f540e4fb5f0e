// The key bar's Ctrl and Alt, which hold until the next key.
import { signal } from '@preact/signals';
import { controlCodeOf } from '../../client/modified-keys.ts';

export const latched = { ctrl: signal(false), alt: signal(false) };

const ESC = '\x1b';
const CURSOR_KEY = /^[[O]([A-DFH])$/;
/** Focus and mouse reports are not keys. */
const REPORT = /^\[[IOM<]/;

/** Ctrl+- zooms on a desktop. Here it is free to be undo, as in many terminals. */
const withControl = (char: string): string => controlCodeOf(char === '-' ? '_' : char) ?? char;

export function applyLatches(data: string): string {
  const [ctrl, alt] = [latched.ctrl.value, latched.alt.value];
  const sequence = data.startsWith(ESC) ? data.slice(1) : '';
  if (!(ctrl || alt) || REPORT.test(sequence)) return data;
  latched.ctrl.value = latched.alt.value = false;
  const cursorKey = CURSOR_KEY.exec(sequence)?.[1];
  if (cursorKey) return `${ESC}[1;${1 + (alt ? 2 : 0) + (ctrl ? 4 : 0)}${cursorKey}`;
  if ([...data].length > 1) return data;
  return (alt ? ESC : '') + (ctrl ? withControl(data) : data);
}

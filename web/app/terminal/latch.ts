// The key bar's Ctrl and Alt, which hold until the next key.
import { signal } from '@preact/signals';

export const latched = { ctrl: signal(false), alt: signal(false) };

const ESC = '\x1b';
const CURSOR_KEY = /^[[O]([A-DFH])$/;
/** Focus and mouse reports are not keys. */
const REPORT = /^\[[IOM<]/;

function withControl(char: string): string {
  if (char === '?') return '\x7f';
  if (char === '/' || char === '-') return '\x1f';
  return /^[ @-_a-z]$/.test(char) ? String.fromCharCode(char.charCodeAt(0) & 0x1f) : char;
}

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

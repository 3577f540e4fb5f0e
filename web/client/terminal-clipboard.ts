// Text on its way between a terminal and the clipboard.
import type { Terminal } from '@xterm/xterm';

const OSC_CLIPBOARD = 52;

/** Pasted text cannot end its own brackets, and so cannot pass for typing. */
export function paste(terminal: Terminal, text: string): void {
  terminal.paste(terminal.modes.bracketedPasteMode ? text.replaceAll('\x1b', '␛') : text);
}

function decode(base64: string): string {
  try {
    return new TextDecoder().decode(Uint8Array.from(atob(base64), (char) => char.charCodeAt(0)));
  } catch {
    return '';
  }
}

/** Programs may write the clipboard while the terminal has the focus. A read, `?`, decodes to nothing. */
export function handleClipboard(terminal: Terminal, copy: (text: string) => void): void {
  terminal.parser.registerOscHandler(OSC_CLIPBOARD, (data) => {
    const isInUse = terminal.textarea?.matches(':focus') && !terminal.options.disableStdin;
    const text = isInUse && decode(data.slice(data.indexOf(';') + 1));
    if (text) copy(text);
    return true;
  });
  const onPaste = (event: ClipboardEvent) => {
    const text = event.clipboardData?.getData('text/plain');
    event.preventDefault();
    event.stopPropagation();
    if (text) paste(terminal, text);
  };
  terminal.element?.addEventListener('paste', onPaste, { capture: true });
}

// Makes a headless xterm.js that parses exactly as the page's does.
import headless, { type Terminal } from '@xterm/headless';
import type { Size } from '../../protocol/terminal.ts';
import { keepMarks } from '../../xterm-patch/marks.ts';
import { clampRepeats } from '../../xterm-patch/patches.ts';
import { setWidths } from '../../xterm-patch/widths.ts';

export function createTerminal({ cols, rows }: Size, scrollback: number): Terminal {
  const terminal = new headless.Terminal({
    cols,
    rows,
    scrollback,
    allowProposedApi: true,
    logLevel: 'off',
    windowOptions: { getWinSizeChars: true },
  });
  setWidths(terminal);
  keepMarks(terminal);
  clampRepeats(terminal);
  return terminal;
}

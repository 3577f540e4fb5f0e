// Makes a headless xterm.js that parses exactly as the page's does.
import unicode11 from '@xterm/addon-unicode11';
import headless, { type Terminal } from '@xterm/headless';
import type { Size } from '../../protocol/terminal.ts';
import { clampRepeats } from '../../xterm-patch/patches.ts';

export function createTerminal({ cols, rows }: Size, scrollback: number): Terminal {
  const terminal = new headless.Terminal({
    cols,
    rows,
    scrollback,
    allowProposedApi: true,
    logLevel: 'off',
    windowOptions: { getWinSizeChars: true },
  });
  terminal.loadAddon(new unicode11.Unicode11Addon());
  terminal.unicode.activeVersion = '11';
  clampRepeats(terminal);
  return terminal;
}

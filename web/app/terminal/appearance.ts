// How terminals look: colours that match ui/theme.css, the font, and the renderer.
import { WebglAddon } from '@xterm/addon-webgl';
import type { ITerminalOptions, ITheme } from '@xterm/xterm';
import type { TerminalView } from '../../client/terminal-view.ts';
import { fontSize, screenReader, theme } from '../preferences.ts';
import { symbolFonts } from './symbols.ts';

export const THEMES = {
  dark: {
    background: '#16181d',
    foreground: '#dcdfe5',
    cursor: '#e6b673',
    cursorAccent: '#16181d',
    selectionBackground: '#39465e',
    black: '#262a33',
    red: '#ef7b7b',
    green: '#86cf94',
    yellow: '#e8c372',
    blue: '#74a7f2',
    magenta: '#c699ee',
    cyan: '#6ac7d1',
    white: '#c9cdd6',
    brightBlack: '#7d8594',
    brightRed: '#ff9d9d',
    brightGreen: '#a5e3b0',
    brightYellow: '#f5d995',
    brightBlue: '#9bc1fa',
    brightMagenta: '#dab8f7',
    brightCyan: '#92dde5',
    brightWhite: '#ffffff',
  },
  light: {
    background: '#ffffff',
    foreground: '#23262d',
    cursor: '#8f5400',
    cursorAccent: '#ffffff',
    selectionBackground: '#c9dcf8',
    black: '#23262d',
    red: '#c22f2f',
    green: '#1f8040',
    yellow: '#946800',
    blue: '#2262c9',
    magenta: '#8a44c2',
    cyan: '#127c8a',
    white: '#c4c7cd',
    brightBlack: '#686f7b',
    brightRed: '#d63b3b',
    brightGreen: '#23864a',
    brightYellow: '#9c6f00',
    brightBlue: '#3272d9',
    brightMagenta: '#9a52d4',
    brightCyan: '#168291',
    brightWhite: '#f0f1f3',
  },
} satisfies Record<string, ITheme>;

/** The options that follow the user's preferences. */
export function chosenOptions(): ITerminalOptions {
  return {
    theme: THEMES[theme.value],
    // Most programs pick their colours for a dark background.
    minimumContrastRatio: theme.value === 'light' ? 4.5 : 1,
    fontFamily: `${symbolFonts.value}, ${getComputedStyle(document.documentElement).getPropertyValue('--mono')}`,
    fontSize: fontSize.value,
    screenReaderMode: screenReader.value,
  };
}

export function fixedOptions(): ITerminalOptions {
  return {
    lineHeight: 1.15,
    macOptionClickForcesSelection: true,
    rescaleOverlappingGlyphs: true,
  };
}

/** A browser allows a page 8 to 16 WebGL contexts, so only the terminals shown most recently have one. */
const MAX_WEBGL_TERMINALS = 6;
const accelerated = new Map<TerminalView, WebglAddon>();

export function accelerate(view: TerminalView): void {
  const addon = accelerated.get(view) ?? loadWebgl(view);
  accelerated.delete(view);
  if (addon) accelerated.set(view, addon);
  const [oldest] = accelerated.keys();
  if (oldest && accelerated.size > MAX_WEBGL_TERMINALS) decelerate(oldest);
}

export function decelerate(view: TerminalView): void {
  accelerated.get(view)?.dispose();
  accelerated.delete(view);
}

function loadWebgl(view: TerminalView): WebglAddon | undefined {
  try {
    const addon = new WebglAddon();
    view.xterm.loadAddon(addon);
    addon.onContextLoss(() => {
      decelerate(view);
      view.fit();
    });
    return addon;
  } catch {
    // Without WebGL, xterm.js keeps drawing with the DOM.
    return undefined;
  }
}

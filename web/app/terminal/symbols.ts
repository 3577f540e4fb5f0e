// The Powerline and Nerd Font symbols of prompts. A browser fetches each file when it first has to draw from it.
import { signal } from '@preact/signals';
import icons from './symbols/icons.woff2?no-inline';
import material from './symbols/material.woff2?no-inline';
import powerline from './symbols/powerline.woff2?no-inline';

const FAMILY = 'Symbols';
const PARTS = [
  [powerline, 'U+E0A0-E0D7'],
  [icons, 'U+E000-E00A, U+E200-F533'],
  [material, 'U+F0001-F1AF0'],
];

/** xterm.js keeps the glyphs and widths that it has drawn until its font changes, so each arrival changes this. */
export const symbolFonts = signal(FAMILY);

for (const [url, unicodeRange] of PARTS) {
  const face = new FontFace(FAMILY, `url("${url}")`, { unicodeRange, display: 'swap', weight: '100 900' });
  document.fonts.add(face);
  face.loaded.then(
    () => {
      symbolFonts.value += `, ${FAMILY}`;
    },
    () => {},
  );
}

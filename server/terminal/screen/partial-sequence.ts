// Spells out a half-parsed escape sequence. The original bytes would not do: they can be endless, and can hold
// control characters that have acted already.
import type { ParserSnapshot } from './internals.ts';

export function partialSequence(parser: ParserSnapshot): string {
  switch (parser.state) {
    case 'ground':
      return '';
    case 'escape':
      return '\x1b';
    case 'escapeIntermediate':
      return `\x1b${collected(parser)}`;
    case 'csiEntry':
      return '\x1b[';
    case 'csiParam':
    case 'csiIntermediate':
      return `\x1b[${header(parser)}`;
    case 'csiIgnore':
      return '\x1b[0?';
    case 'osc':
      return `\x1b]${parser.oscText}`;
    case 'ignoredString':
      return '\x1b_';
    case 'dcsEntry':
      return '\x1bP';
    case 'dcsParam':
    case 'dcsIntermediate':
      return `\x1bP${header(parser)}`;
    case 'dcsIgnore':
      return '\x1bP0?';
    case 'dcsPassthrough':
      // The only such string that xterm.js knows is that query. For any other, one with no meaning does as well.
      return parser.settingAsked === undefined ? '\x1bP~' : `\x1bP$q${parser.settingAsked}`;
  }
}

function collected({ collected }: ParserSnapshot): string {
  return String.fromCharCode(...[24, 16, 8, 0].map((shift) => (collected >> shift) & 255).filter(Boolean));
}

function header(parser: ParserSnapshot): string {
  const bytes = collected(parser);
  const prefix = /^[<=>?]/.test(bytes) ? bytes.slice(0, 1) : '';
  const params = parser.params.map((param, index) =>
    Array.isArray(param) ? param.map((sub) => `:${sub < 0 ? '' : sub}`).join('') : `${index ? ';' : ''}${param}`,
  );
  return prefix + params.join('') + parser.overflow + bytes.slice(prefix.length);
}

// The colours that a program has set, and the answers to its colour queries. Headless xterm.js keeps neither.
import { type ColorRequest, ColorRequestType, type Rgb } from './internals.ts';
import type { Colors } from './messages.ts';
import { osc } from './pen.ts';

const FOREGROUND = 256;
const BACKGROUND = 257;
/** xterm.js's own first 16 colours. */
const ANSI = (
  '#2e3436 #cc0000 #4e9a06 #c4a000 #3465a4 #75507b #06989a #d3d7cf ' +
  '#555753 #ef2929 #8ae234 #fce94f #729fcf #ad7fa8 #34e2e2 #eeeeec'
).split(' ');

export class Palette {
  defaults: Colors = { foreground: '#d4d4d4', background: '#1e1e1e' };
  /** `undefined` marks a colour that was restored: a viewer may have missed that. */
  readonly #changed = new Map<number, Rgb | undefined>();
  /** Likewise for all 256 at once. That is how a repaint says it, and a screen that wakes must not forget. */
  #wasRestored = false;

  /** Returns the answer, if the request is a query. */
  handle({ type, index, color }: ColorRequest): string {
    if (index === undefined) {
      for (const changed of this.#changed.keys()) if (changed < FOREGROUND) this.#changed.delete(changed);
      this.#wasRestored = true;
    } else if (type === ColorRequestType.report) {
      return describe(index, this.#changed.get(index) ?? this.#default(index));
    } else {
      this.#changed.set(index, color);
    }
    return '';
  }

  /** ESC c leaves colours alone. Untouched ones are left out, since each change makes a browser redraw. */
  repaint(): string {
    let out = '';
    let restorePalette = this.#wasRestored;
    for (const [index, color] of this.#changed) {
      if (color) out += describe(index, color);
      else if (index < FOREGROUND) restorePalette = true;
      else out += osc(`${110 + index - FOREGROUND}`);
    }
    return restorePalette ? osc('104') + out : out;
  }

  #default(index: number): Rgb {
    if (index >= FOREGROUND) return parse(index === BACKGROUND ? this.defaults.background : this.defaults.foreground);
    const named = ANSI[index];
    if (named) return parse(named);
    if (index >= 232) {
      const grey = 8 + 10 * (index - 232);
      return [grey, grey, grey];
    }
    const level = (divisor: number) => {
      const step = Math.floor((index - 16) / divisor) % 6;
      return step && 55 + 40 * step;
    };
    return [level(36), level(6), level(1)];
  }
}

function parse(hex: string): Rgb {
  const value = Number.parseInt(hex.slice(1), 16);
  return [(value >> 16) & 255, (value >> 8) & 255, value & 255];
}

/** The same sequence sets a colour and reports it. */
function describe(index: number, color: Rgb): string {
  const channels = color.map((channel) => channel.toString(16).padStart(2, '0').repeat(2));
  return osc(`${index < FOREGROUND ? `4;${index}` : 10 + index - FOREGROUND};rgb:${channels.join('/')}`);
}

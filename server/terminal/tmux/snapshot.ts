// Draws what tmux holds over a saved screen, which keeps the modes that tmux does not tell, such as focus reports.
import { stripVTControlCharacters } from 'node:util';
import { CSI, osc } from '../screen/pen.ts';
import { lastingRenditions } from '../screen/renditions.ts';

/** tmux's names for xterm's modes. Of the mouse's, the last that is set counts. */
const MODES = {
  mouse_standard_flag: '?1000',
  mouse_button_flag: '?1002',
  mouse_all_flag: '?1003',
  mouse_sgr_flag: '?1006',
  keypad_cursor_flag: '?1',
  keypad_flag: '?66',
  origin_flag: '?6',
  wrap_flag: '?7',
  cursor_flag: '?25',
  insert_flag: '4',
};
const FIELDS = [
  ...(Object.keys(MODES) as (keyof typeof MODES)[]),
  ...(['history_size', 'pane_height', 'cursor_x', 'cursor_y', 'scroll_region_upper', 'scroll_region_lower'] as const),
  ...(['alternate_on', 'alternate_saved_x', 'alternate_saved_y'] as const),
];
type State = Record<(typeof FIELDS)[number], number>;

const PARTS = {
  state: `display -p '${FIELDS.map((field) => `#{${field}}`).join(',')}'`,
  title: "display -p '#{?#{==:#T,#H},,#T}'",
  scrollback: 'capture-pane -peJ -S - -E -1',
  hiddenJoined: 'capture-pane -peJaq',
  hiddenScreen: 'capture-pane -peNaq',
  joined: 'capture-pane -peJ',
  screen: 'capture-pane -peN',
  cutSequence: 'capture-pane -pPC',
};
export const SNAPSHOT_COMMANDS = Object.values(PARTS);

/** Out of a cut sequence, the alternate screen and all that changes how text lands. Line drawing comes shifted. */
const CLEAR = `\x18${CSI}?1049l${CSI}?6l${CSI}?7h${CSI}4l${CSI}r${CSI}m${osc('8;;')}\x1b(B\x1b)0\x0f${CSI}H${CSI}2J${CSI}3J`;
const moveTo = (x: number, y: number) => `${CSI}${y + 1};${x + 1}H`;
/** Makes the next row a continuation of this one, which is still empty, and comes back. */
const WRAP_AHEAD = `${CSI}?7h${CSI}9999G  ${CSI}?7l${CSI}F`;
/** How much text a line has. tmux's versions differ in the blanks that they give. */
const inkOf = (line: string) =>
  stripVTControlCharacters(Buffer.from(line, 'latin1').toString()).replace(/[\s\p{Cc}]/gu, '').length;

/** Whether erasing can make a cell of this pen. tmux gives flags and each colour a sequence of their own. */
function isBackgroundOnly(pen: string): boolean {
  const foreground = pen.match(/\[[39]\d/g)?.at(-1) ?? '[39';
  return foreground === '[39' && !/\[(0;)?[1-9][m;:]/.test(pen);
}

/** tmux writes a control character or a backslash as three octal digits. */
export const unescaped = (text: string): string =>
  text.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));

/** Takes the reply to the resize, and then those to SNAPSHOT_COMMANDS. Its strings hold one byte in each character. */
export class Snapshot {
  private readonly parts = ['size', ...Object.keys(PARTS)] as ('size' | keyof typeof PARTS)[];
  private state = {} as State;
  /** tmux carries it from one line of a reply to the next. */
  private pen = '';
  private lineNumber = 0;
  /** The text still to be drawn of each of a screen's lines. tmux tells which rows wrap only by joining them. */
  private inkLeft: number[] = [];
  private isWrapping = false;

  get isDone(): boolean {
    return this.parts.length === 0;
  }

  paint(line: string): string {
    const { state } = this;
    this.lineNumber++;
    switch (this.parts[0]) {
      case 'state': {
        const values = line.split(',');
        this.state = Object.fromEntries(FIELDS.map((field, index) => [field, Number(values[index]) || 0])) as State;
        return CLEAR;
      }
      case 'title':
        return osc(`2;${line}`);
      case 'scrollback':
        // With none, tmux gives the screen's first row.
        return state.history_size ? `${this.row(line)}\r\n` : '';
      case 'hiddenJoined':
      case 'joined':
        this.inkLeft.push(inkOf(line));
        return '';
      case 'hiddenScreen':
        return state.alternate_on ? this.screenRow(line) : '';
      case 'screen':
        return this.screenRow(line);
      default:
        return unescaped(line);
    }
  }

  endReply(): string {
    const { state } = this;
    const part = this.parts.shift();
    this.pen = '';
    this.lineNumber = 0;
    if (part === 'hiddenScreen') this.inkLeft = [];
    // From here a row that is wider to xterm.js than to tmux must not push the others down.
    if (part === 'scrollback') return `\x0f${CSI}?7l`;
    if (part === 'hiddenScreen' && state.alternate_on) {
      return `\x0f${moveTo(state.alternate_saved_x, state.alternate_saved_y)}${CSI}?1049h${CSI}H`;
    }
    return part === 'screen' ? `\x0f\x1b)B${this.modesAndCursor()}` : '';
  }

  private screenRow(line: string): string {
    // A line feed would undo the wrap.
    const start = this.lineNumber === 1 ? '' : this.isWrapping ? `${CSI}E` : '\r\n';
    const left = (this.inkLeft.shift() ?? 0) - inkOf(line);
    this.isWrapping = left > 0 && this.lineNumber < this.state.pane_height;
    if (this.isWrapping) this.inkLeft.unshift(left);
    return start + (this.isWrapping ? WRAP_AHEAD : '') + this.row(line);
  }

  /** tmux gives empty cells as spaces. Those at the end are erased, so that they are not copied with the text. */
  private row(line: string): string {
    const before = this.pen;
    this.pen = lastingRenditions(Buffer.from(before + line, 'latin1'));
    let end = line.length;
    if (isBackgroundOnly(this.pen)) while (line[end - 1] === ' ') end--;
    return `${before}${line.slice(0, end)}${end < line.length ? `${CSI}${line.length - end}X` : ''}${CSI}m`;
  }

  private modesAndCursor(): string {
    const { state } = this;
    const modes = Object.entries(MODES) as [keyof typeof MODES, string][];
    const off = modes.map(([, mode]) => `${CSI}${mode}l`);
    const on = modes.map(([flag, mode]) => (state[flag] ? `${CSI}${mode}h` : ''));
    const region = `${CSI}${state.scroll_region_upper + 1};${state.scroll_region_lower + 1}r`;
    const top = state.origin_flag ? state.scroll_region_upper : 0;
    return [...off, region, ...on, moveTo(state.cursor_x, state.cursor_y - top)].join('');
  }
}

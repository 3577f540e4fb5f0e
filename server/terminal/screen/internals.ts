// All that the emulator reads of xterm.js 6.0.0's private state, behind plain types.
import type { Terminal } from '@xterm/headless';
import {
  type Charset,
  type ColorRequest,
  type Core,
  coreOf,
  type Line,
  type Link,
  type Mark,
  type ScreenBuffer,
} from '../../xterm-patch/core.ts';
import { MAX_STRING_CHARS } from '../../xterm-patch/patches.ts';

export {
  type Charset,
  type ColorRequest,
  ColorRequestType,
  type Rgb,
  type ScreenBuffer,
} from '../../xterm-patch/core.ts';

/** Colours and flags, packed as in xterm.js's buffer/Constants.ts. */
export interface Pen {
  fg: number;
  bg: number;
  /** Style and colour of the underline. */
  underline: number;
  /** 0 for none. */
  link: number;
}

export interface Row {
  /** Three words a cell: content, foreground, background. */
  cells: Uint32Array;
  isWrapped: boolean;
  hasCursor: boolean;
  marks?: Mark[];
  textAt(x: number): string;
  penAt(x: number): Pen;
}

export const HAS_EXTENDED = 0x10000000;
/** A cell's link and kind of underline are an object of their own, and each combining mark a link in a chain. */
const BYTES_PER = { line: 500, extendedCell: 64, combinedCharacter: 32 };

/** Without its links, underlines and combining marks. */
export const bareWeightOf = (line: Line): number => line._data.buffer.byteLength + BYTES_PER.line;

/** `$q`, packed. */
const DECRQSS = 0x2471;
/** No setting has a name this long. */
const MAX_SETTING_CHARS = 4;

/** xterm.js's ParserState, in order. */
const PARSER_STATES = [
  'ground',
  'escape',
  'escapeIntermediate',
  'csiEntry',
  'csiParam',
  'csiIntermediate',
  'csiIgnore',
  'ignoredString',
  'osc',
  'dcsEntry',
  'dcsParam',
  'dcsIgnore',
  'dcsIntermediate',
  'dcsPassthrough',
] as const;

export interface ParserSnapshot {
  state: (typeof PARSER_STATES)[number];
  /** The last four prefix and intermediate bytes, packed. */
  collected: number;
  params: (number | number[])[];
  /** Further digits are ignored, because there were too many parameters or sub-parameters. */
  overflow: '' | ';' | ':';
  oscText: string;
  /** Of a DECRQSS that has begun. */
  settingAsked?: string;
}

export class Internals {
  readonly terminal: Terminal;
  readonly #core: Core;
  #oscCodePoints: number[] = [];
  #dcsText = '';

  constructor(terminal: Terminal) {
    this.terminal = terminal;
    this.#core = coreOf(terminal);
    this.#recordOscText();
    this.#recordDcsText();
  }

  /** Parses at once, without xterm.js's write queue. Yields wherever a guard asks for a pause. */
  *parse(data: string | Uint8Array): Generator<void> {
    const input = this.#core._inputHandler;
    for (let paused = input.parse(data); paused; paused = input.parse(data, false)) yield;
  }

  onColor(listener: (requests: ColorRequest[]) => void): void {
    this.#core._inputHandler.onColor(listener);
  }

  get buffers(): Core['buffers'] {
    return this.#core.buffers;
  }

  row(buffer: ScreenBuffer, y: number): Row {
    const line = buffer.lines.get(y);
    const cells = line._data;
    return {
      cells,
      isWrapped: line.isWrapped,
      hasCursor: y === buffer.ybase + buffer.y,
      marks: line.marks,
      textAt: (x) => line.getString(x),
      penAt(x) {
        const bg = cells[3 * x + 2] ?? 0;
        const extended = bg & HAS_EXTENDED ? line._extendedAttrs[x] : undefined;
        return { fg: cells[3 * x + 1] ?? 0, bg, underline: extended?._ext ?? 0, link: extended?.urlId ?? 0 };
      },
    };
  }

  get pen(): Pen {
    const { fg, bg, extended } = this.#core._inputHandler._curAttrData;
    return { fg, bg, underline: extended._ext, link: extended.urlId };
  }

  /** Returns the way to put the pen back as it is now. */
  savePen(): () => void {
    const input = this.#core._inputHandler;
    const saved = input._curAttrData.clone();
    return () => {
      input._curAttrData = saved.clone();
    };
  }

  /** An estimate of the bytes that its lines hold, those out of use included. Yields after each that is costly. */
  *weigh(): Generator<void, number> {
    const { normal, alt } = this.buffers;
    let bytes = 0;
    for (const line of [...normal.lines._array, ...alt.lines._array]) {
      if (!line) continue;
      let extras = 0;
      for (const _ in line._extendedAttrs) extras += BYTES_PER.extendedCell;
      for (const x in line._combined) extras += (line._combined[x]?.length ?? 0) * BYTES_PER.combinedCharacter;
      bytes += bareWeightOf(line) + extras;
      if (extras) yield;
    }
    return bytes;
  }

  link(id: number): Link | undefined {
    return this.#core._oscLinkService.getLinkData(id);
  }

  get charsets(): { active: Charset; level: number; designated: Charset[] } {
    const { charset, glevel, _charsets } = this.#core._charsetService;
    return { active: charset, level: glevel, designated: _charsets };
  }

  get cursor(): { hidden: boolean; style?: string; blink?: boolean } {
    const { isCursorHidden, decPrivateModes } = this.#core.coreService;
    return { hidden: isCursorHidden, style: decPrivateModes.cursorStyle, blink: decPrivateModes.cursorBlink };
  }

  get mouseEncoding(): string {
    return this.#core.coreMouseService.activeEncoding;
  }

  /** The width of the character just parsed, which a combining mark would join and REP would repeat, or else 0. */
  get openCharacterWidth(): number {
    return (this.#core._inputHandler._parser.precedingJoinState >> 1) & 3;
  }

  get isBetweenSequences(): boolean {
    return this.#core._inputHandler._parser.currentState === 0;
  }

  /** The bytes of a UTF-8 character that has begun. */
  get partialCharacter(): Uint8Array {
    return this.#core._inputHandler._utf8Decoder.interim.filter(Boolean);
  }

  get parser(): ParserSnapshot {
    const { currentState, _collect, _params, _dcsParser } = this.#core._inputHandler._parser;
    const state = PARSER_STATES[currentState] ?? 'ground';
    return {
      state,
      collected: _collect,
      params: _params.toArray(),
      overflow: _params._rejectDigits ? ';' : _params._rejectSubDigits ? ':' : '',
      oscText: state === 'osc' ? String.fromCodePoint(...this.#oscCodePoints) : '',
      settingAsked: _dcsParser._ident === DECRQSS ? this.#dcsText : undefined,
    };
  }

  /** xterm.js keeps only the strings that it has a handler for, and a browser may have more handlers. */
  #recordOscText(): void {
    const osc = this.#core._inputHandler._parser._oscParser;
    const start = osc.start.bind(osc);
    const put = osc.put.bind(osc);
    osc.start = () => {
      this.#oscCodePoints = [];
      start();
    };
    osc.put = (data, from, to) => {
      // One past the limit is enough for a viewer to drop the string too.
      const room = MAX_STRING_CHARS + 1 - this.#oscCodePoints.length;
      this.#oscCodePoints.push(...data.subarray(from, Math.min(to, from + room)));
      put(data, from, to);
    };
  }

  #recordDcsText(): void {
    const dcs = this.#core._inputHandler._parser._dcsParser;
    const reset = dcs.reset.bind(dcs);
    const put = dcs.put.bind(dcs);
    dcs.reset = () => {
      this.#dcsText = '';
      reset();
    };
    dcs.put = (data, from, to) => {
      const room = Math.max(0, MAX_SETTING_CHARS - this.#dcsText.length);
      this.#dcsText += String.fromCodePoint(...data.subarray(from, Math.min(to, from + room)));
      put(data, from, to);
    };
  }
}

// The private parts of xterm.js 6.0.0 that Sandterm patches or reads, checked against its source. No compiler checks
// them, which is why the version is pinned: after an upgrade, compare this file with the new source.

/** A `Terminal` of @xterm/xterm or @xterm/headless. */
export interface AnyTerminal {
  readonly cols: number;
  readonly rows: number;
  resize(cols: number, rows: number): void;
  onResize(listener: () => void): unknown;
}

export interface Link {
  id?: string;
  uri: string;
}

/** A translation table; `undefined` is ASCII. */
export type Charset = object | undefined;
export type Rgb = [number, number, number];

export interface ColorRequest {
  type: (typeof ColorRequestType)[keyof typeof ColorRequestType];
  /** 0 to 255, then foreground, background and cursor. Absent when the whole palette is restored. */
  index?: number;
  color?: Rgb;
}
export const ColorRequestType = { report: 0, set: 1, restore: 2 } as const;

export interface Params {
  params: Int32Array;
  length: number;
  toArray(): (number | number[])[];
  _rejectDigits: boolean;
  _rejectSubDigits: boolean;
}

interface SequenceId {
  prefix?: string;
  intermediates?: string;
  final: string;
}

/** `false` passes a sequence on to xterm.js's own handler. A promise of it makes the parser look at the clock first. */
export type Verdict = false | Promise<false>;

export interface StringParser {
  _id?: number;
  put(data: Uint32Array, start: number, end: number): void;
  reset(): void;
}

interface Extended {
  _ext: number;
  urlId: number;
}

interface Attributes {
  fg: number;
  bg: number;
  extended: Extended;
  clone(): Attributes;
}

/** A prompt begins (A), a command's output begins (C), or the command has ended (D), perhaps with an exit code. */
export interface Mark {
  kind: 'A' | 'C' | 'D';
  x: number;
  code?: number;
}

export interface Line {
  /** Added by marks.ts. */
  marks?: Mark[];
  _data: Uint32Array;
  _combined: Record<number, string>;
  _extendedAttrs: Record<number, Extended | undefined>;
  isWrapped: boolean;
  getString(x: number): string;
  getTrimmedLength(): number;
  fill(cell: unknown, keepsProtected?: boolean): void;
  copyFrom(line: unknown, unused?: boolean): void;
  clone(): Line;
  addCodepointToCell(x: number, codePoint: number, width: number): void;
  resize(cols: number, fill: unknown): void;
}

export interface ScreenBuffer {
  x: number;
  y: number;
  /** The number of lines in the scrollback. */
  ybase: number;
  scrollTop: number;
  scrollBottom: number;
  tabs: Record<number, boolean | undefined>;
  savedX: number;
  /** Counted from the top of the scrollback. */
  savedY: number;
  savedCurAttrData: { fg: number; bg: number };
  savedCharset: Charset;
  lines: {
    _array: (Line | undefined)[];
    length: number;
    maxLength: number;
    /** Past `length`, there may be none. */
    get(y: number): Line;
    set(y: number, line: Line): void;
  };
  /** Still the old number while lines are wrapped anew. */
  _cols: number;
  _reflowSmaller(cols: number, rows: number): void;
  getBlankLine(attributes?: unknown, isWrapped?: boolean): Line;
  getNullCell(): unknown;
}

export interface Core {
  buffers: { active: ScreenBuffer; normal: ScreenBuffer; alt: ScreenBuffer };
  coreService: {
    isCursorHidden: boolean;
    decPrivateModes: { cursorStyle?: string; cursorBlink?: boolean };
    triggerDataEvent(data: string, wasUserInput?: boolean): void;
  };
  unicodeService: { wcwidth(codePoint: number): number };
  coreMouseService: { activeEncoding: string };
  _charsetService: { charset: Charset; glevel: number; _charsets: Charset[] };
  /** In a browser only, once the terminal is open. */
  _themeService: {
    colors: Record<'foreground' | 'background' | 'cursor' | 'cursorAccent', { css: string }> & {
      ansi: { css: string }[];
    };
    _onChangeColors: { fire(colors: unknown): void };
  };
  /** In a browser only, once the terminal is open. */
  _viewport: { _latestYDisp?: number };
  _writeBuffer: { write(data: string | Uint8Array, callback?: () => void): void };
  _oscLinkService: {
    registerLink(link: Link): number;
    addLineToLink(): void;
    getLinkData(id: number): Link | undefined;
  };
  _inputHandler: {
    parse(data: string | Uint8Array, promiseResult?: boolean): Promise<boolean> | undefined;
    onColor(listener: (requests: ColorRequest[]) => void): void;
    registerOscHandler(id: number, handler: (data: string) => Verdict): void;
    _curAttrData: Attributes;
    _utf8Decoder: { interim: Uint8Array; decode(input: Uint8Array, target: Uint32Array): number };
    _parser: {
      currentState: number;
      precedingJoinState: number;
      registerCsiHandler(id: SequenceId, handler: (params: Params) => Verdict): void;
      registerEscHandler(id: SequenceId, handler: () => Verdict): void;
      setErrorHandler(handler: (state: unknown) => unknown): void;
      _collect: number;
      _params: Params;
      _oscParser: StringParser & { start(): void };
      _dcsParser: StringParser & { _ident: number };
    };
  };
}

export const coreOf = (terminal: AnyTerminal): Core => Reflect.get(terminal, '_core');

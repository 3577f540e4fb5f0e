// Patches to xterm.js's private parts: limits that keep any output from stalling it, and repairs of its faults. The
// server's emulator and every browser install the same ones, so that both ends stay identical.
import {
  type AnyTerminal,
  type Core,
  coreOf,
  type Line,
  type Link,
  type Params,
  type StringParser,
  type Verdict,
} from './core.ts';
import { limitReflow } from './reflow.ts';

/** Programs repeat a character to fill a row, and no row is longer than this. */
export const MAX_REPEAT = 1024;
/** An OSC or DCS string. Setting all 256 colours at once, the longest ordinary use, takes under 6,000. */
export const MAX_STRING_CHARS = 8192;
/** UTF-16 units in one cell. Unicode's stream-safe text has at most 30 marks in a row. */
export const MAX_CELL_CHARS = 32;
/** Room for the targets of several thousand links, which is more than a scrollback usually shows. */
export const MAX_LINK_CHARS = 512 * 1024;
/** Charged per link for its bookkeeping, so that short targets are bounded too. */
const LINK_OVERHEAD_CHARS = 64;
/** Cells that costly sequences may touch before the parser lets other work run: a few milliseconds. */
const CELLS_PER_TURN = 200_000;
/** xterm.js looks at the clock only between writes, and on the largest screen even line feeds are costly. */
const WRITE_SLICE_LENGTH = 4096;
/** A browser redraws everything when a colour changes. */
const COLOR_CHANGE_CELLS = 20_000;
/** Exempt from the string limit: a clipboard is large, and is not kept unless the page handles it. */
const OSC_CLIPBOARD = 52;
const ALTERNATE_SCREEN_MODES = [47, 1047, 1049];

/** Bounds the time and memory that output can take. Call it once, before the first write. */
export function clampRepeats(terminal: AnyTerminal): void {
  const core = coreOf(terminal);
  const parser = core._inputHandler._parser;
  limitWork(terminal, core);
  sliceWrites(core);
  limitString(parser._oscParser);
  limitString(parser._dcsParser);
  limitCombiningMarks(core);
  limitLinks(core);
  limitReflow(core);
  repairSplitCharacters(core);
  repairEraseAbove(core);
  terminal.onResize(() => trimAlternateScreen(terminal, core));
  // The default logs every malformed sequence, and binary output has thousands.
  parser.setErrorHandler((state) => state);
}

/** For browsers: the server has answered every query already. Keys, mouse reports and focus changes still go out. */
export function swallowQueries(terminal: AnyTerminal): void {
  const { _inputHandler: input, coreService } = coreOf(terminal);
  const parse = input.parse.bind(input);
  const send = coreService.triggerDataEvent.bind(coreService);
  // Whatever is sent in the middle of parsing is an answer, so no list of queries can fall out of date.
  let parsing = false;
  input.parse = (data, promiseResult) => {
    parsing = true;
    try {
      return parse(data, promiseResult);
    } finally {
      parsing = false;
    }
  };
  coreService.triggerDataEvent = (data, wasUserInput) => {
    if (wasUserInput || !parsing) send(data, wasUserInput);
  };
}

/** For browsers: xterm.js restyles everything for each colour that a program sets, and one sequence can set hundreds. */
export function batchColorChanges(terminal: AnyTerminal, nextFrame: (draw: () => void) => void): void {
  const changes = coreOf(terminal)._themeService._onChangeColors;
  const fire = changes.fire.bind(changes);
  let newest: unknown;
  changes.fire = (colors) => {
    if (!newest) {
      nextFrame(() => {
        const due = newest;
        newest = undefined;
        fire(due);
      });
    }
    newest = colors;
  };
}

/** For browsers: a change of height moves the top row but not xterm.js's scroll bar, so the next scroll would jump. */
export function repairScrollAfterResize(terminal: AnyTerminal): void {
  terminal.onResize(() => {
    coreOf(terminal)._viewport._latestYDisp = undefined;
  });
}

function limitWork(terminal: AnyTerminal, { _inputHandler: input }: Core): void {
  let spentCells = 0;
  const spend = (cells: number): Verdict => {
    spentCells += cells;
    if (spentCells < CELLS_PER_TURN) return false;
    spentCells = 0;
    return Promise.resolve(false);
  };
  const spendScreen = () => spend(terminal.cols * terminal.rows);
  const clamp = (final: string, limit: () => number, cellsEach: () => number) =>
    input._parser.registerCsiHandler({ final }, ({ params }) => {
      params[0] = Math.min(params[0] ?? 0, limit());
      return spend((params[0] || 1) * cellsEach());
    });
  const cols = () => terminal.cols;
  const rows = () => terminal.rows;
  const one = () => 1;
  const maxRepeat = () => MAX_REPEAT;

  // In insert mode, each repeat moves a whole row.
  clamp('b', maxRepeat, () => MAX_CELL_CHARS + terminal.cols);
  for (const final of 'STLM') clamp(final, rows, () => terminal.cols + terminal.rows);
  for (const final of 'IZ') clamp(final, cols, one);
  for (const final of '@PXK') input._parser.registerCsiHandler({ final }, () => spend(terminal.cols));
  for (const id of [
    { final: 'J' },
    { prefix: '?', final: 'J' },
    { intermediates: ' ', final: '@' },
    { intermediates: ' ', final: 'A' },
    { intermediates: "'", final: '}' },
    { intermediates: "'", final: '~' },
  ]) {
    input._parser.registerCsiHandler(id, spendScreen);
  }
  input._parser.registerEscHandler({ final: 'c' }, spendScreen);
  input._parser.registerEscHandler({ intermediates: '#', final: '8' }, spendScreen);
  input._parser.registerCsiHandler(
    { prefix: '?', final: 'h' },
    ({ params, length }) =>
      params.subarray(0, length).some((mode) => ALTERNATE_SCREEN_MODES.includes(mode)) && spendScreen(),
  );
  for (const id of [4, 10, 11, 12, 104, 110, 111, 112]) input.registerOscHandler(id, () => spend(COLOR_CHANGE_CELLS));
}

function sliceWrites({ _writeBuffer: queue }: Core): void {
  const write = queue.write.bind(queue);
  queue.write = (data, callback) => {
    let rest = data;
    while (rest.length > WRITE_SLICE_LENGTH) {
      write(rest.slice(0, WRITE_SLICE_LENGTH));
      rest = typeof rest === 'string' ? rest.slice(WRITE_SLICE_LENGTH) : rest.subarray(WRITE_SLICE_LENGTH);
    }
    write(rest, callback);
  };
}

/** A string over the limit is dropped whole. xterm.js resets these parsers at the start of each string. */
function limitString(parser: StringParser): void {
  const put = parser.put.bind(parser);
  const reset = parser.reset.bind(parser);
  let chars = 0;
  parser.reset = () => {
    chars = 0;
    reset();
  };
  parser.put = (data, start, end) => {
    put(data, start, end);
    chars += end - start;
    if (chars > MAX_STRING_CHARS && parser._id !== OSC_CLIPBOARD) reset();
  };
}

const limitedLineClasses = new WeakSet<Line>();

function limitCombiningMarks(core: Core): void {
  const prototype: Line = Object.getPrototypeOf(core.buffers.active.lines.get(0));
  if (limitedLineClasses.has(prototype)) return;
  limitedLineClasses.add(prototype);
  const add = prototype.addCodepointToCell;
  prototype.addCodepointToCell = function (x, codePoint, width) {
    if (this.getString(x).length < MAX_CELL_CHARS) add.call(this, x, codePoint, width);
  };
}

/** xterm.js keeps a marker per link and line, without limit, and visits them all on each scroll. Keep the newest. */
function limitLinks({ _oscLinkService: service }: Core): void {
  const links = new Map<number, Link>();
  const named = new Map<string, number>();
  const keyOf = (link: Link) => `${link.id ?? ''};${link.uri}`;
  let oldest = 1;
  let next = 1;
  let chars = 0;
  service.addLineToLink = () => {};
  service.getLinkData = (id) => links.get(id);
  service.registerLink = (link) => {
    const key = keyOf(link);
    const known = named.get(key);
    if (known) return known;
    if (link.id) named.set(key, next);
    links.set(next, link);
    chars += key.length + LINK_OVERHEAD_CHARS;
    while (chars > MAX_LINK_CHARS) {
      const dropped = keyOf(links.get(oldest) ?? link);
      chars -= dropped.length + LINK_OVERHEAD_CHARS;
      named.delete(dropped);
      links.delete(oldest++);
    }
    return next++;
  };
}

/** xterm.js loses a character that is split between two writes after a 0x80 byte, as dashes and quotes can be. */
function repairSplitCharacters({ _inputHandler: { _utf8Decoder: decoder } }: Core): void {
  const decode = decoder.decode.bind(decoder);
  decoder.decode = (input, target) => {
    if (!decoder.interim[0]) return decode(input, target);
    const begun = decoder.interim.filter(Boolean);
    const whole = new Uint8Array(begun.length + input.length);
    whole.set(begun);
    whole.set(input, begun.length);
    decoder.interim.fill(0);
    return decode(whole, target);
  };
}

/** `CSI 1 J` in the bottom right corner touches the line below the last, throws, and stops all further output. */
function repairEraseAbove(core: Core): void {
  core._inputHandler._parser.registerCsiHandler({ final: 'J' }, provideLineBelow);
  core._inputHandler._parser.registerCsiHandler({ prefix: '?', final: 'J' }, provideLineBelow);

  function provideLineBelow({ params }: Params): false {
    const { lines } = core.buffers.active;
    if (params[0] === 1 && !lines.get(lines.length)) lines.set(lines.length, core.buffers.active.getBlankLine());
    return false;
  }
}

/** A shrunk alternate screen keeps cells out of sight that can slide back in, and no repaint could carry those. */
function trimAlternateScreen({ cols, rows }: AnyTerminal, { buffers: { alt } }: Core): void {
  if (alt.lines.length === 0) alt.lines.maxLength = rows;
  for (let y = 0; y < alt.lines.length; y++) alt.lines.get(y).resize(cols, alt.getNullCell());
}

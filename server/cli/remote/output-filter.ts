// What of a program's output may reach the user's own terminal: what draws, and nothing that makes it answer or act.
// The server has answered every query already, and a second answer would be typed into the program.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: these are terminal sequences

const SEQUENCE = /\x1b(?:\[[ -?]*[@-~]?|[\]PX^_][^\x07\x18\x1a\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)|[\x05\x80-\x9f]/g;
const UNFINISHED = /\x1b(?:\[[ -?]*|[\]PX^_][^\x07\x18\x1a\x1b]*\x1b?|[ -/]*)$/;
/** Room for a large copy to the clipboard. A longer sequence is dropped. */
const MAX_SEQUENCE_CHARS = 1024 * 1024;

/** The private modes that the page's terminal has. */
const MODES = '1|6|7|9|12|25|45|47|66|100[02346]|1016|104[789]|2004|2026';
const ALLOWED = [
  /^\x1b\[[\d;:]*(?:[@-MPSTXZ`abd-hlmrsu]|!p|[ "]q| [@A]|'[}~])$/,
  /^\x1b\[\?\d*[JK]$/,
  /^\x1b(?:[78=>DEHMno|}~]|[()*+].|#8)$/,
  // Titles, links, and writing to the clipboard.
  /^\x1b\](?:[0128];\P{Cc}*|52;\w*;[\w+/=]*)(?:\x07|\x1b\\)$/u,
];
const SET_MODES = /^\x1b\[\?([\d;]+)([hl])$/;
const KNOWN_MODE = new RegExp(`^(?:${MODES})$`);

/** Undoes all that ALLOWED and MODES can set. It may move the cursor. */
export const RESET_MODES = [
  '\x1b[?1047l\x1b[?1;6;9;45;66;1000;1002;1003;1004;1006;1016;2004;2026l\x1b[?7;25h\x1b[4;20l',
  '\x1b[r\x1b>\x1b(B\x1b)B\x0f\x1b[0m\x1b[0 q\x1b]8;;\x1b\\',
].join('');
/** A full reset, with which every repaint begins, would also erase the user's own scrollback. */
const CLEAR = `${RESET_MODES}\x1b[H\x1b[J`;

function vet(sequence: string): string {
  if (ALLOWED.some((pattern) => pattern.test(sequence))) return sequence;
  if (sequence === '\x1bc') return CLEAR;
  const [, modes = '', action] = SET_MODES.exec(sequence) ?? [];
  const known = modes.split(';').filter((mode) => KNOWN_MODE.test(mode));
  return known.length ? `\x1b[?${known.join(';')}${action}` : '';
}

export class OutputFilter {
  private readonly decoder = new TextDecoder();
  private unfinished = '';

  /** Returns only whole sequences, so the terminal is never left in the middle of one. */
  pass(bytes: Uint8Array): string {
    const text = this.unfinished + this.decoder.decode(bytes, { stream: true });
    const end = UNFINISHED.exec(text)?.index ?? text.length;
    this.unfinished = text.length - end > MAX_SEQUENCE_CHARS ? '\x1bP' : text.slice(end);
    return text.slice(0, end).replace(SEQUENCE, vet);
  }
}

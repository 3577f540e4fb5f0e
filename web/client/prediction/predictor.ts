// Which of the keys on their way may be shown already. It only reads lines and times: docs/slow-links.md has the rules.
import { afterKey, isSamePlace, type Key, type Line, OTHER, textBefore, textOf } from './line.ts';

/** Keys that had no echo are kept this long, so that a late one is not taken for the echo of a newer key. */
const REMEMBER_MS = 2000;
const MAX_KEYS = 128;
/** How many keys one echo is compared with, when it is not known where among them the program is. */
const MAX_SEARCHED_RUN = 8;
/** A letter. A password prompt may print `*` or `x` for any key, and `less` echoes the digits before a command. */
const PROOF_OF_ECHO = /(?!x)\p{L}/iu;

type Pending = Key & { at: number };

/** The program has echoed the keys from `from` up to `to`, which should have given `line`. */
interface Echo<Style> {
  from: number;
  to: number;
  line: Line<Style>;
}

export class Predictor<Style> {
  private keys: Pending[];
  /** The kinds of key that the program has been seen to echo, since anything last happened that was not foreseen. */
  private readonly trusted = new Set<Key['kind']>();
  /** Whether the next echo is known to be that of the first key. */
  private isInStep = false;
  private proofsNeeded = 1;
  private shifts = true;
  private pen?: Style;
  /** The prompt: what stands left of all that is known to be editable. */
  private prompt?: { x: number; text: string };
  /** The newest text keys, a row's worth. */
  private typed = '';
  private changedAt: number;
  private answeredUpTo = 0;

  constructor(
    private line: Line<Style>,
    now: number,
  ) {
    // Whatever was typed before may still be on its way.
    this.keys = [OTHER, OTHER].map((key) => ({ ...key, at: now }));
    this.changedAt = now;
  }

  /** The line as it is expected to become, if there is anything to show. */
  get guess(): Line<Style> | undefined {
    let guess: Line<Style> | undefined;
    for (const key of this.keys) {
      // Its echo is overdue, so it may be part of a password, whatever has been printed since.
      if (key.at <= this.answeredUpTo) break;
      const next = this.trusted.has(key.kind) && afterKey(guess ?? this.line, key, this.shifts, this.pen);
      if (!next || next.x < (this.prompt?.x ?? 0)) break;
      guess = next;
    }
    return guess;
  }

  type(key: Key, now: number): void {
    if (this.keys.every(({ at }) => at <= this.answeredUpTo)) this.noteEditable(this.line);
    if (key.kind === 'text') this.typed = (this.typed + key.text).slice(-this.line.cells.length);
    if (this.keys.push({ ...key, at: now }) <= MAX_KEYS) return;
    this.keys.shift();
    this.distrust();
  }

  /** The program has printed something. */
  see(line: Line<Style>, now: number): void {
    const before = this.line;
    this.line = line;
    if (isSamePlace(before, line)) return;
    this.changedAt = now;
    const { prompt } = this;
    const echo = this.findEcho(before);
    const hasLeft = !echo && line.y !== before.y;
    if (prompt && (hasLeft || textBefore(line, prompt.x) !== prompt.text)) this.prompt = undefined;
    if (echo) this.accept(echo, before);
    else this.distrust();
  }

  /** The program has had the time to echo all that was typed up to `time`, and its output has been seen. */
  noteAnswered(time: number): void {
    this.answeredUpTo = time;
    if (this.keys[0] && this.keys[0].at <= time) this.distrust();
    this.keys = this.keys.filter(({ at }) => at > this.changedAt || at > time - REMEMBER_MS);
  }

  /** Shows nothing more until the program echoes again. */
  distrust(): void {
    this.trusted.clear();
    this.isInStep = false;
  }

  private findEcho(before: Line<Style>): Echo<Style> | undefined {
    const expected = this.isInStep && this.echoFrom(before, 0, MAX_KEYS);
    if (expected) return expected;
    this.distrust();
    const echoes = this.keys.flatMap((_, from) => this.echoFrom(before, from, MAX_SEARCHED_RUN) ?? []);
    return echoes.length === 1 ? echoes[0] : undefined;
  }

  private echoFrom(before: Line<Style>, from: number, most: number): Echo<Style> | undefined {
    let line: Line<Style> | undefined = before;
    for (const [index, key] of this.keys.slice(from, from + most).entries()) {
      line = afterKey(line, key, true);
      if (!line) break;
      if (isSamePlace(line, this.line)) return { from, to: from + index + 1, line };
    }
    return undefined;
  }

  private accept({ from, to, line: expected }: Echo<Style>, before: Line<Style>): void {
    const { line, trusted } = this;
    const echoed = this.keys.splice(0, to).slice(from);
    // What the skipped keys caused, such as a completion, can look like an echo once.
    if (!this.isInStep) this.proofsNeeded = from > 1 ? 2 : 1;
    this.isInStep = true;
    this.noteEditable(before);
    this.noteEditable(this.typed.includes(textBefore(line)) ? { ...line, x: 0 } : line);
    const hasChanged = textOf(line.cells) !== textOf(before.cells);
    if (hasChanged) this.shifts = textOf(line.cells) === textOf(expected.cells);
    const written = line.cells.slice(before.x, line.x).find(({ text }) => PROOF_OF_ECHO.test(text));
    this.pen = written?.style ?? this.pen;

    const has = (kind: Key['kind']) => echoed.some((key) => key.kind === kind);
    if (has('left') || has('right')) trusted.add('left').add('right');
    // A cursor that only moves over the letter that was typed, as for vim's `l`, proves nothing.
    if (!hasChanged) return;
    if (has('erase')) trusted.add('erase');
    // With no prompt before it, this is typed ahead, and the program may turn the echo off at any moment.
    const isTypedAhead = line.isPlain && this.prompt?.x === 0;
    if (!has('text') || !written || isTypedAhead || --this.proofsNeeded > 0) return;
    trusted.add('text').add('erase').add('left').add('right');
  }

  private noteEditable(line: Line<Style>): void {
    if (!this.prompt || line.x < this.prompt.x) this.prompt = { x: line.x, text: textBefore(line) };
  }
}

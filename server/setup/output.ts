// The end of a job's output, as plain text with no credentials.
import { stripVTControlCharacters } from 'node:util';
import { withoutCredentials } from '../protocol/git-url.ts';

export const MAX_OUTPUT_CHARS = 256 * 1024;
const TAIL_CHARS = 4000;
/** A shorter value, such as `1` or `true`, would blot out ordinary text. */
const MIN_SECRET_CHARS = 8;
const DROPPED = '[Earlier output was dropped.]\n';
/** git shows what is typed here, and people type tokens. */
const TYPED_NAME = /^(Username for '[^'\n]*': ).+/gm;

/** A progress meter draws over its line after each carriage return, so only the last drawing is kept. */
const lastDrawing = (line: string) => line.split('\r').findLast(Boolean) ?? '';

function plain(raw: string, hidden: string[]): string {
  let text = stripVTControlCharacters(raw).split('\n').map(lastDrawing).join('\n');
  for (const secret of hidden) text = text.replaceAll(secret, '[secret]');
  return withoutCredentials(text.replace(/[^\P{Cc}\n\t]/gu, '')).replace(TYPED_NAME, '$1…');
}

/** From the start of a line where there is one, since half a URL would keep its password. */
function lastOf(raw: string, chars: number): string {
  if (raw.length <= chars) return raw;
  const end = raw.slice(-chars);
  return end.slice(end.slice(0, -1).search(/[\r\n]/) + 1);
}

export class Output {
  private raw = '';
  private hasGap = false;
  private readonly hidden: string[];

  /** Secrets are hidden line by line, since the output is cut between lines. */
  constructor(secrets: string[] = []) {
    const lines = secrets.flatMap((secret) => secret.split(/[\r\n]/));
    this.hidden = lines.filter(({ length }) => length >= MIN_SECRET_CHARS).sort((a, b) => b.length - a.length);
  }

  get text(): string {
    return (this.hasGap ? DROPPED : '') + plain(this.raw, this.hidden);
  }

  get tail(): string {
    return plain(lastOf(this.raw, TAIL_CHARS), this.hidden);
  }

  add(text: string): void {
    this.raw += text;
    if (this.raw.length <= MAX_OUTPUT_CHARS) return;
    this.raw = lastOf(this.raw, MAX_OUTPUT_CHARS);
    this.hasGap = true;
  }

  /** Looks for `pattern` in the newest `chars`, and drops all from there on. */
  cutAt(pattern: RegExp, chars: number): RegExpExecArray | null {
    const from = Math.max(0, this.raw.length - chars);
    const found = pattern.exec(this.raw.slice(from));
    if (found) this.raw = this.raw.slice(0, from + found.index);
    return found;
  }
}

export const lastLineOf = (text: string): string => text.trimEnd().split('\n').at(-1)?.trim().slice(0, 300) ?? '';

// The terminal chat's keyboard and screen.
import { createInterface, type Interface, type Key } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { styleText } from 'node:util';

export type Style = 'dim' | 'red' | 'green' | 'bold';

const BRACKETED_PASTE = { on: '\x1b[?2004h', off: '\x1b[?2004l' };
/** What could move the cursor or reorder text, and so hide part of a command that awaits approval. */
const UNSAFE = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

const visible = (text: string) =>
  text.replaceAll('\r\n', '\n').replace(UNSAFE, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);

export class ChatConsole {
  readonly isTerminal: boolean;
  private readonly readline: Interface;
  /** Entered while nobody asked. */
  private readonly unread: string[] = [];
  private pasted: string[] = [];
  private isPasting = false;
  private reader?: (line: string | undefined) => void;
  private isClosed = false;
  private isAtLineStart = true;

  constructor(
    private readonly input: Readable & { isTTY?: boolean },
    private readonly output: Writable & { isTTY?: boolean },
    private readonly onInterrupt: () => void,
  ) {
    this.isTerminal = !!(input.isTTY && output.isTTY);
    this.readline = createInterface({ input, output, prompt: '', terminal: this.isTerminal });
    this.readline.on('line', (line) => this.receive(line)).on('SIGINT', onInterrupt);
    this.readline.on('close', () => {
      this.isClosed = true;
      this.reader?.(undefined);
    });
    // A terminal that has hung up fails every read and write.
    for (const source of [this.readline, output]) source.on('error', this.onLost);
    if (input === process.stdin) process.on('SIGINT', onInterrupt);
    input.on('keypress', this.onKey);
    if (this.isTerminal) output.write(BRACKETED_PASTE.on);
  }

  /** Any text, however hostile. */
  write(text: string, style?: Style): void {
    if (!text) return;
    this.output.write(style && this.isTerminal ? styleText(style, visible(text)) : visible(text));
    this.isAtLineStart = text.endsWith('\n');
  }

  endLine(): void {
    if (!this.isAtLineStart) this.write('\n');
  }

  print(text: string, style?: Style): void {
    this.endLine();
    this.write(text, style);
    this.endLine();
  }

  /** Undefined at the end of the input. */
  readMessage(): Promise<string | undefined> {
    return this.read('> ', this.unread.shift());
  }

  /** What a person typed before they saw the question does not answer it. Undefined too if `signal` aborts. */
  readAnswer(question: string, signal?: AbortSignal): Promise<string | undefined> {
    this.clearTyping();
    return this.read(question, this.isTerminal ? undefined : this.unread.shift(), signal);
  }

  /** Returns whether anything was typed. */
  clearTyping(): boolean {
    if (this.isClosed || !(this.readline.line || this.pasted.length)) return false;
    this.pasted = [];
    for (const name of ['e', 'u']) this.readline.write(null, { ctrl: true, name });
    return true;
  }

  close(): void {
    this.endLine();
    if (this.isTerminal) this.output.write(BRACKETED_PASTE.off);
    process.off('SIGINT', this.onInterrupt);
    this.input.off('keypress', this.onKey);
    this.readline.close();
  }

  private readonly onLost = () => void (this.isClosed || this.readline.close());

  private readonly onKey = (_: string, { name }: Key = {}) => {
    if (name?.startsWith('paste-')) this.isPasting = name === 'paste-start';
  };

  private async read(prompt: string, ready?: string, signal?: AbortSignal): Promise<string | undefined> {
    this.endLine();
    if (ready !== undefined) this.print(prompt + ready);
    if (ready !== undefined || this.isClosed || signal?.aborted) return ready;
    this.readline.setPrompt(prompt);
    this.readline.prompt(true);
    this.isAtLineStart = false;
    return new Promise((resolve) => {
      const giveUp = () => this.reader?.(undefined);
      signal?.addEventListener('abort', giveUp);
      this.reader = (line) => {
        this.reader = undefined;
        signal?.removeEventListener('abort', giveUp);
        this.readline.setPrompt('');
        resolve(line);
      };
    });
  }

  private receive(line: string): void {
    this.isAtLineStart ||= this.isTerminal;
    this.pasted.push(line);
    if (this.isPasting) return;
    const text = this.pasted.splice(0).join('\n');
    if (this.reader) this.reader(text);
    else this.unread.push(text);
  }
}

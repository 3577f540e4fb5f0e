// tmux's control mode, as a terminal's program. It passes the program's own bytes both ways, and draws nothing.
import { Transform, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { SandtermError } from '../../protocol/errors.ts';
import type { Size } from '../../protocol/terminal.ts';
import type { Ending } from '../../sandbox/process.ts';
import type { SpawnedProcess } from '../../sandbox/sandbox.ts';
import type { Attachment } from '../run.ts';
import { SNAPSHOT_COMMANDS, Snapshot, unescaped } from './snapshot.ts';

/** With the exit code behind it, the name of a session whose program has ended. */
export const EXITED = 'exited-';

/** The time that tmux takes over a command grows faster than its arguments. */
const KEYS_PER_COMMAND = 128;
/** Only a wrapped line of the scrollback is ever long. The rest of it is left out. */
const MAX_LINE_BYTES = 1024 * 1024;

function sendKeys(bytes: Buffer): string {
  let commands = '';
  for (let at = 0; at < bytes.length; at += KEYS_PER_COMMAND) {
    commands += `send-keys -H${bytes.toString('hex', at, at + KEYS_PER_COMMAND).replace(/../g, ' $&')}\n`;
  }
  return commands;
}

/** Its strings hold one byte in each character, since tmux cuts lines anywhere. */
export class ControlClient implements Attachment {
  readonly answersQueries = true;
  readonly ended: Promise<Ending>;
  readonly input = new Writable({ write: (bytes, _encoding, done) => this.command(sendKeys(bytes), done) });
  readonly output = new Transform({ transform: (bytes, _encoding, done) => done(null, this.read(bytes)) });
  private unfinishedLine = '';
  /** What ends the reply that is being read. Any other line within it is text, however it looks. */
  private replyId?: string;
  private snapshot?: Snapshot;
  private isAttached = false;
  private hasExited = false;

  constructor(
    private readonly process: SpawnedProcess,
    private size: Size,
    { isResumed }: { isResumed: boolean },
  ) {
    this.snapshot = isResumed ? new Snapshot() : undefined;
    this.input.cork();
    process.output.pipe(this.output, { end: false });
    this.ended = process.ended.then(async (ending) => {
      if (!this.isAttached) this.output.push(process.errorText().replaceAll('\n', '\r\n'));
      await finished(this.output.end()).catch(() => {});
      return ending;
    });
  }

  resize(size: Size): void {
    this.size = size;
    if (this.isAttached) this.command(`${this.sizeCommand}\n`);
  }

  async end(cause?: SandtermError): Promise<void> {
    await this.process.end(cause);
    this.output.resume();
  }

  private get sizeCommand(): string {
    return `refresh-client -C ${this.size.cols}x${this.size.rows}`;
  }

  private command(lines: string, done = () => {}): void {
    if (lines && this.process.input.writable) this.process.input.write(lines, () => done());
    else done();
  }

  private read(bytes: Buffer): Buffer | undefined {
    const [first, ...rest] = bytes.toString('latin1').split('\n');
    const lines = [
      this.unfinishedLine.length < MAX_LINE_BYTES ? this.unfinishedLine + first : this.unfinishedLine,
      ...rest,
    ];
    this.unfinishedLine = lines.pop() ?? '';
    const output = lines.map((line) => (this.replyId ? this.readReply(line) : this.readNotice(line))).join('');
    // An empty line makes the client leave, with the exit code.
    if (this.hasExited && !this.snapshot) this.command('\n');
    return output ? Buffer.from(output, 'latin1') : undefined;
  }

  private readNotice(line: string): string {
    const [, name, rest = ''] = /^%(\S+) (.*)/s.exec(line) ?? [];
    const afterId = rest.slice(rest.indexOf(' ') + 1);
    // What comes before the snapshot is part of it.
    if (name === 'output') return this.snapshot ? '' : unescaped(afterId);
    if (name === 'begin') this.replyId = rest;
    if (name === 'session-changed' || name === 'session-renamed') this.hasExited = afterId.startsWith(EXITED);
    if (name === 'session-changed' && !this.isAttached) this.begin();
    return '';
  }

  /** Commands on one line run with no output between them. */
  private begin(): void {
    this.isAttached = true;
    this.command(`${[this.sizeCommand, ...(this.snapshot ? SNAPSHOT_COMMANDS : [])].join(' ; ')}\n`);
    this.input.uncork();
  }

  private readReply(line: string): string {
    // The last field is 1 for a command from the input, of which the snapshot's are the first.
    const snapshot = this.replyId?.endsWith(' 1') ? this.snapshot : undefined;
    const hasFailed = line === `%error ${this.replyId}`;
    if (!hasFailed && line !== `%end ${this.replyId}`) return snapshot?.paint(line) ?? '';
    this.replyId = undefined;
    const output = snapshot?.endReply() ?? '';
    if (snapshot?.isDone || (snapshot && hasFailed)) this.snapshot = undefined;
    return output;
  }
}

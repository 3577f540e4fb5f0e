// The plain protocol: a lossless pipe between one socket and one program, which end together.

import { StringDecoder } from 'node:string_decoder';
import { DEFAULT_SIZE } from '../protocol/constants.ts';
import { checkFrame, readJsonFrame } from '../protocol/frames.ts';
import { isTyping } from '../protocol/input-reports.ts';
import { describeRecording } from '../protocol/recording-notice.ts';
import type { Peer } from '../protocol/socket.ts';
import { PlainClientFrameSchema, type Size } from '../protocol/terminal.ts';
import type { Tap } from '../recordings/tap.ts';
import { withStartupFiles } from '../sandbox/environment/startup-files.ts';
import type { PtyProcess } from '../sandbox/process.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { checkFrameSize, closeCodeOf } from './frames.ts';
import { Input } from './input.ts';
import type { Launch } from './profiles.ts';
import { SizeWait } from './size-wait.ts';

/** The program is paused while more than this waits to be sent. */
const MAX_BACKLOG_BYTES = 128 * 1024;

export class PlainTerminal {
  private readonly input = new Input();
  private readonly writer = this.input.writerFor();
  private process?: PtyProcess;
  /** Only where the operator set `record`. */
  private tap?: Tap;
  private closed = false;
  private readonly sizeWait = new SizeWait();

  /** Listens at once: the client sends its size as soon as the socket opens. */
  constructor(
    private readonly peer: Peer,
    private readonly sandbox: Sandbox,
    private size?: Size,
  ) {
    peer.onMessage(
      (data) => this.receive(data),
      (error) => this.fail(error),
    );
    peer.onClose(() => {
      this.closed = true;
      void this.process?.end();
    });
  }

  /** Resolves when the program has ended, and rejects if it does not start. */
  async run(launching: Promise<Launch>, onStarted: () => void, tapFor: (launch: Launch) => Tap): Promise<void> {
    let launch: Launch | undefined;
    try {
      launch = await launching;
      if (launch.record) this.tap = tapFor(launch);
      this.tap?.checkRoom();
      await Promise.all([this.sandbox.whenSetUp(), this.size ?? this.sizeWait.begin()]);
      if (this.closed) return;
      const size = this.size ?? DEFAULT_SIZE;
      const { command: argv, cwd, env, check, startupFiles } = launch;
      this.process = await withStartupFiles(
        this.sandbox,
        startupFiles,
        { argv, cwd, env, check, isExec: true },
        (program) => this.sandbox.openPty(program, size),
      );
      onStarted();
      if (this.closed) void this.process.end();
      if (this.size && this.size !== size) this.process.channel.resize(this.size);
      if (this.tap) this.record(this.tap);
      await this.pipe(this.process);
    } finally {
      this.input.close();
      void this.tap?.end();
      launch?.release?.();
    }
  }

  /** This protocol has only output, so the notice is a line of it. */
  private record(tap: Tap): void {
    const sizeNow = () => this.size ?? DEFAULT_SIZE;
    tap.onChange = () => {
      if (tap.notice) this.peer.send(`\r\n\x1b[7m ${describeRecording(tap.notice)} \x1b[27m\r\n`);
    };
    tap.beginForOperator(sizeNow());
    tap.follow({
      isLive: true,
      isBlank: true,
      get size() {
        return sizeNow();
      },
    });
  }

  private async pipe(process: PtyProcess): Promise<void> {
    const { output, ended } = process;
    // Holds back the start of a character that a chunk cuts in two.
    const decoder = new StringDecoder('utf8');
    let unsent = 0;
    let onFlushed = () => {};
    const send = (text: string) => {
      if (!text) return;
      unsent++;
      this.peer.send(text, () => {
        if (--unsent > 0) return;
        output.resume();
        onFlushed();
      });
      if (this.peer.backlog > MAX_BACKLOG_BYTES) output.pause();
    };
    this.input.connect(process);
    output.resume().on('data', (bytes: Buffer) => {
      this.sandbox.activity.noteOutput();
      send(decoder.write(bytes));
      this.tap?.output(bytes);
    });

    const { code, cause } = await ended;
    send(decoder.end());
    if (cause) return this.fail(cause);
    // The socket's close handshake has a time limit, which a slow reader must not run into.
    onFlushed = () => this.peer.close(1000, `exit code ${code}`);
    if (unsent === 0) onFlushed();
  }

  private receive(data: Uint8Array): void {
    checkFrameSize(data);
    const frame = checkFrame(PlainClientFrameSchema, readJsonFrame(data));
    if (frame.type === 'input') {
      const bytes = Buffer.from(frame.data);
      if (isTyping(bytes)) this.sandbox.activity.noteInput();
      return this.input.add(bytes, this.writer, this.peer);
    }
    this.size = { cols: frame.cols, rows: frame.rows };
    this.process?.channel.resize(this.size);
    this.tap?.resized();
    this.sizeWait.end();
  }

  private fail(error: unknown): void {
    const told = this.peer.report(error);
    this.peer.close(closeCodeOf(told), told.message);
  }
}

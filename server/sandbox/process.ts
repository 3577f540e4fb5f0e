// A running program in a sandbox, as terminals, chats and transfers see it.
import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { SandtermError } from '../protocol/errors.ts';
import type { Channel } from './driver.ts';

export interface Ending {
  /** Null if it was ended, or lost, before it gave one. */
  code: number | null;
  /** Set when something other than the program ended it. */
  cause?: SandtermError;
}

interface Supervisor {
  endTree(): Promise<unknown>;
  explain(code: number | null): Promise<SandtermError | undefined>;
}

/** After the exit, a child that holds a pipe open gets this long before it is ended. */
const STRAGGLER_GRACE_MS = 1000;
const STALL_CHECK_MS = 50;

export class SandboxProcess<Kind extends Channel = Channel> {
  readonly input: Writable;
  /** Paused until someone pipes or resumes it. A `data` listener alone does not. */
  readonly output: Readable;
  /** Settles once `output` was read to its end. Never rejects. */
  readonly ended: Promise<Ending>;
  private ending?: Promise<void>;
  private cause?: SandtermError;

  constructor(
    readonly channel: Kind,
    /** Inside the sandbox. Unknown on a Windows host. */
    readonly pid: number | undefined,
    private readonly supervisor: Supervisor,
  ) {
    this.input = channel.input;
    this.output = channel.output;
    this.ended = this.watch();
  }

  /** Hangs up on its whole process tree, and kills what is left a second later. Unread output is dropped. */
  end(cause?: SandtermError): Promise<void> {
    this.cause ??= cause;
    this.ending ??= this.endTree();
    return this.ending;
  }

  private async endTree(): Promise<void> {
    // An engine holds up the container's other execs for as long as a dead process's output goes unread.
    const keepReading = () => this.output.removeAllListeners('data').resume();
    const unstall = setInterval(() => this.output.readableFlowing || keepReading(), STALL_CHECK_MS);
    await this.supervisor.endTree();
    clearInterval(unstall);
    this.channel.close();
    keepReading();
  }

  private async watch(): Promise<Ending> {
    const drained = finished(this.output, { writable: false }).catch(() => {});
    const code = await this.channel.exited;
    const stragglers = setTimeout(() => void this.supervisor.endTree(), STRAGGLER_GRACE_MS);
    await drained;
    clearTimeout(stragglers);
    const cause = this.ending ? this.cause : await this.supervisor.explain(code);
    void this.end();
    return { code, cause };
  }
}

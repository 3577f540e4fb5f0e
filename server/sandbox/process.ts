// A running program in a sandbox, as terminals, chats and transfers see it, whether a supervisor or an exec holds it.

import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { Life } from '../../supervisor/protocol.ts';
import type { UserMemory } from '../memory/budget.ts';
import type { SandtermError } from '../protocol/errors.ts';
import type { Channel, Journal, PipedProcess, Pty } from './driver.ts';

export interface Ending {
  /** Null if it was ended, or lost, before it gave one. */
  code: number | null;
  /** Set when something other than the program ended it. */
  cause?: SandtermError;
  /** It has not ended at all: this server has let go of it, and it can be resumed. */
  isDetached?: true;
}

export interface ProcessHolder {
  /** Inside the sandbox. Unknown on a Windows host. */
  pid?: number;
  /** `link` for all that an exec holds. */
  life: Life;
  journal?: Journal;
  memory: UserMemory;
  errorText(): string;
  endTree(): Promise<unknown>;
  explain(code: number | null): Promise<SandtermError | undefined>;
}

export type PtyProcess = SandboxProcess<Pty>;
export type SpawnedProcess = SandboxProcess<PipedProcess>;

/** After the exit, a child that holds a pipe open gets this long before it is ended. */
const STRAGGLER_GRACE_MS = 1000;
const STALL_CHECK_MS = 50;

export class SandboxProcess<Kind extends Channel = Channel> {
  readonly pid?: number;
  readonly life: Life;
  /** Only a program that can outlive this server has one. */
  readonly journal?: Journal;
  /** Where its reader counts what it keeps. */
  readonly memory: UserMemory;
  readonly input: Writable;
  /** Paused until someone pipes or resumes it. A `data` listener alone does not. */
  readonly output: Readable;
  /** The last few lines of standard error. */
  readonly errorText: () => string;
  /** Settles once `output` was read to its end. Never rejects. */
  readonly ended: Promise<Ending>;
  /** Set once this server has ended it, or let go of it. */
  private parting?: Omit<Ending, 'code'> & { done: Promise<void> };

  /** A supervisor has seen its exit. What it left running is then for `forget` to end. */
  private isHandedOver = false;

  constructor(
    readonly channel: Kind,
    private readonly holder: ProcessHolder,
  ) {
    ({
      pid: this.pid,
      life: this.life,
      journal: this.journal,
      memory: this.memory,
      errorText: this.errorText,
    } = holder);
    ({ input: this.input, output: this.output } = channel);
    this.ended = this.watch();
  }

  /** Hangs up on its whole process tree, and kills what is left a second later. Unread output is dropped. */
  end(cause?: SandtermError): Promise<void> {
    this.parting ??= { done: this.endTree() };
    this.parting.cause ??= cause;
    return this.parting.done;
  }

  /** Stops following one that has a journal. It runs on, and the supervisor keeps what was not read. */
  detach(cause: SandtermError): void {
    if (this.parting) return;
    this.parting = { cause, isDetached: true, done: Promise.resolve() };
    this.channel.close();
    this.output.resume();
  }

  private async endTree(): Promise<void> {
    // An engine holds up the container's other execs for as long as a dead process's output goes unread.
    const keepReading = () => this.output.removeAllListeners('data').resume();
    const unstall = setInterval(() => this.output.readableFlowing || keepReading(), STALL_CHECK_MS);
    if (!this.isHandedOver) await this.holder.endTree();
    clearInterval(unstall);
    this.channel.close();
    keepReading();
  }

  private async watch(): Promise<Ending> {
    const drained = finished(this.output, { writable: false }).catch(() => {});
    const code = await this.channel.exited;
    this.isHandedOver = !!this.journal && code !== null;
    const endStragglers = () => this.parting ?? (this.isHandedOver || this.holder.endTree());
    const stragglers = setTimeout(endStragglers, STRAGGLER_GRACE_MS);
    await drained;
    clearTimeout(stragglers);
    if (this.parting?.isDetached) return { code: null, cause: this.parting.cause, isDetached: true };
    const cause = this.parting ? this.parting.cause : await this.holder.explain(code);
    void this.end();
    return { code, cause };
  }
}

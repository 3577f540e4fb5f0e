// One job with its output shown, from its start to its end. It outlives the server, as a terminal does.
import { StringDecoder } from 'node:string_decoder';
import { setTimeout as sleep } from 'node:timers/promises';
import { SandtermError, userError } from '../protocol/errors.ts';
import type { SetupJob, SetupJobWithOutput } from '../protocol/setup.ts';
import type { Program } from '../sandbox/launch.ts';
import type { SandboxProcess } from '../sandbox/process.ts';
import type { RunningSandbox } from '../sandbox/running.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { loadScript } from '../sandbox/scripts.ts';
import { unlessAborted } from '../sandbox/waits.ts';
import { questionIn } from './git-says.ts';
import { KINDS } from './kinds.ts';
import { MAX_OUTPUT_CHARS, Output } from './output.ts';
import type { JobRecord } from './store.ts';

const DETACH = loadScript(import.meta.url, 'detach.sh');
/** Wide enough that git never splits a line of progress. */
const SIZE = { cols: 200, rows: 24 };
/** A flood is read no faster, which is 32 MB/s. */
const BYTES_PER_MS = 32 * 1024;
/** For an interactive job. git reports progress every second or so. */
const SILENCE_MINUTES = 2;
const UNANSWERED_MINUTES = 10;
const CHECK_TIME_MS = 1000;
const MAX_REPORT_CHARS = 100;

type Outcome = Pick<JobRecord, 'state' | 'message'>;
type Open = (running: RunningSandbox) => Promise<SandboxProcess | undefined>;

export interface JobOwner {
  secrets(): string[];
  /** What `describe` gives may have changed. */
  onChange(): void;
  /** The record has changed, and must be stored. */
  onSave(): void;
  onEnd(): void;
}

export class Job {
  /** Settles when it has ended, or was left to the next server. Never rejects. */
  settled: Promise<void> = Promise.resolve();
  private output = new Output();
  private process?: SandboxProcess;
  private lastOutputAt = 0;
  private isAnswered = false;
  /** Aborted with the Outcome, or with the cause of a shutdown. */
  private readonly stopping = new AbortController();

  constructor(
    readonly record: JobRecord,
    private readonly sandbox: Sandbox,
    private readonly owner: JobOwner,
  ) {}

  get isRunning(): boolean {
    return this.record.state === 'running';
  }

  private get kind() {
    return KINDS[this.record.kind];
  }

  /** Of all that a detached job starts. No terminal's end and no search for orphans matches it. */
  private get marker(): string {
    return `setup.${this.record.id}.`;
  }

  private get question(): SetupJob['question'] {
    return this.isRunning && this.kind.isInteractive && !this.isAnswered ? questionIn(this.output.tail) : undefined;
  }

  describe(): SetupJob {
    const { userId, subject, program, output, ...described } = this.record;
    return this.isRunning ? { ...described, tail: this.output.tail, question: this.question } : described;
  }

  describeWithOutput(): SetupJobWithOutput {
    return { ...this.describe(), output: this.isRunning ? this.output.text : this.record.output };
  }

  start(reach: Promise<RunningSandbox>, program: Program): void {
    const { argv, env } = program;
    this.owner.onSave();
    this.settled = this.play(reach, (running) =>
      this.kind.isInteractive
        ? running.openPty({ argv, env, life: 'outlive' }, SIZE)
        : running.spawn({
            argv: ['sh', '-c', DETACH, 'sh', this.marker, ...argv],
            env,
            life: 'outlive',
            hasNoInput: true,
          }),
    );
  }

  /** Carries on from an earlier server. Call it before the sandbox is adopted, which ends unclaimed programs. */
  resume(): void {
    const { program } = this.record;
    if (program) this.sandbox.claims.add(program);
    this.settled = this.play(this.sandbox.whenReachable(), async (running) =>
      program ? running.resume(program, 0, 'outlive', this.kind.isInteractive) : undefined,
    );
  }

  answer(question: string, answer: string): void {
    if (this.question?.text !== question) throw new SandtermError('CONFLICT', 'That question is no longer open.');
    this.isAnswered = true;
    this.lastOutputAt = Date.now();
    this.process?.input.write(`${answer}\n`);
    this.owner.onChange();
  }

  cancel(): Promise<void> {
    this.stopping.abort({ state: 'cancelled', message: `${this.kind.name} was cancelled.` } satisfies Outcome);
    return this.settled;
  }

  /** For a server that shuts down, once the sandbox has ended its program or let go of it. */
  leave(): Promise<void> {
    if (!this.process) this.stopping.abort(new SandtermError('SERVER_STOPPED', 'The server was stopped.'));
    return this.settled;
  }

  private async play(reach: Promise<RunningSandbox | undefined>, open: Open): Promise<void> {
    const { signal } = this.stopping;
    const release = this.sandbox.activity.hold('working');
    const clock = setInterval(() => this.checkTime(), CHECK_TIME_MS).unref();
    let running: RunningSandbox | undefined;
    let outcome: Outcome | undefined;
    try {
      running = await unlessAborted(reach, signal);
      const endLate = (late?: SandboxProcess) => (signal.reason instanceof Error ? undefined : this.end(running, late));
      this.process = running && (await unlessAborted(open(running), signal, endLate));
      outcome = this.process ? await unlessAborted(this.follow(this.process), signal) : this.cutShortBy();
    } catch (error) {
      const cause = error instanceof Error ? userError(error) : undefined;
      const isLeftToNextServer = cause?.code === 'SERVER_STOPPED' && this.record.program;
      if (!isLeftToNextServer) outcome = cause ? this.cutShortBy(cause) : (error as Outcome);
    }
    clearInterval(clock);
    release();
    if (!outcome) return;
    if (signal.aborted || outcome.state === 'interrupted') await this.end(running, this.process);
    else void this.letGo(this.process);
    Object.assign(this.record, outcome, { output: this.output.text, program: undefined, isAwaited: false });
    this.output = new Output();
    this.process = undefined;
    this.owner.onSave();
    this.owner.onEnd();
  }

  /** Undefined if this server has let go of it. */
  private async follow(process: SandboxProcess): Promise<Outcome | undefined> {
    const { journal } = process;
    const decoder = new StringDecoder();
    const report = new RegExp(String.raw`\[${this.marker} (\d+)\]`);
    this.output = new Output(this.owner.secrets());
    this.record.program = journal?.id;
    this.owner.onSave();
    this.lastOutputAt = Date.now();
    for await (const bytes of process.output.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      if (this.stopping.signal.aborted) return undefined;
      this.output.add(decoder.write(bytes));
      const code = this.output.cutAt(report, bytes.length + MAX_REPORT_CHARS)?.[1];
      if (code) return this.exitedWith(Number(code));
      this.lastOutputAt = Date.now();
      this.isAnswered = false;
      this.owner.onChange();
      // The supervisor keeps the rest, which is how a later server gets it.
      if (journal && journal.offset > 2 * MAX_OUTPUT_CHARS) journal.confirm(journal.offset - 2 * MAX_OUTPUT_CHARS);
      if (bytes.length >= BYTES_PER_MS) await sleep(bytes.length / BYTES_PER_MS);
    }
    const { code, cause, isDetached } = await process.ended;
    if (isDetached) return undefined;
    return cause || code === null ? this.cutShortBy(cause) : this.exitedWith(code);
  }

  private exitedWith(code: number): Outcome {
    if (code === 0) return { state: 'done', message: this.kind.done(this.record) };
    return this.failedFor(this.kind.whyFailed(code, { ...this.record, output: this.output.text }));
  }

  private failedFor(why: string): Outcome {
    return { state: 'failed', message: `${this.kind.name} failed. ${why}` };
  }

  private cutShortBy(cause?: SandtermError<string>): Outcome {
    if (cause && !/^(SANDBOX|SERVER)_/.test(cause.code)) return this.failedFor(cause.message);
    const why = cause?.message ?? 'The sandbox or the server stopped meanwhile.';
    return { state: 'interrupted', message: `${this.kind.name} did not finish. ${why}` };
  }

  private checkTime(): void {
    const { isInteractive, limitMinutes } = this.kind;
    const isPast = (since: number, minutes: number) => Date.now() - since > minutes * 60_000;
    const fail = (why: string) => this.stopping.abort(this.failedFor(why));
    if (!this.process) return;
    if (isPast(this.record.startedAt, limitMinutes)) return fail(`It was ended after ${limitMinutes} minutes.`);
    if (!isInteractive) return;
    if (!this.question) {
      if (isPast(this.lastOutputAt, SILENCE_MINUTES)) fail(`The host sent nothing for ${SILENCE_MINUTES} minutes.`);
    } else if (isPast(this.lastOutputAt, UNANSWERED_MINUTES)) {
      fail(`Its question had no answer for ${UNANSWERED_MINUTES} minutes.`);
    }
  }

  /** Ends it with all that it started. */
  private async end(running?: RunningSandbox, process?: SandboxProcess): Promise<void> {
    if (!this.kind.isInteractive) await running?.endTree({ marker: this.marker });
    await this.letGo(process);
  }

  /** Ends its first process, and drops the supervisor's log. What a detached job left running stays. */
  private async letGo(process?: SandboxProcess): Promise<void> {
    const program = process?.journal?.id ?? this.record.program;
    await Promise.all([process?.end(), program && this.sandbox.forget(program)]);
  }
}

// One user's jobs: which are due in their container, in what order, and who waits for them.

import { createHash } from 'node:crypto';
import { newId } from '../auth/secrets.ts';
import { SandtermError } from '../protocol/errors.ts';
import { withoutCredentials } from '../protocol/git-url.ts';
import type { SetupKind } from '../protocol/setup.ts';
import { SerialQueue } from '../queues.ts';
import type { Program } from '../sandbox/launch.ts';
import type { RunningSandbox } from '../sandbox/running.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { Job } from './job.ts';
import { cloneProgram, dotfilesProgram, KINDS } from './kinds.ts';
import { lastLineOf } from './output.ts';
import type { JobRecord, JobStore } from './store.ts';
import { Wait } from './wait.ts';

/** What a new container runs, in this order. */
const STEPS = ['setup', 'dotfiles'] as const;
type Step = (typeof STEPS)[number];

interface Plan extends Pick<JobRecord, 'subject' | 'url' | 'folder'> {
  program: Program;
}

export interface UserJobsOwner {
  store: JobStore;
  dotfilesUrl(): string | null;
  whyNoDotfiles(): SandtermError | undefined;
  /** Values to keep out of the output. */
  secrets(): string[];
  onChange(): void;
  onEnd(record: JobRecord): void;
}

/** A URL may hold a token, which must not be stored. */
const digestOf = (...parts: string[]) => createHash('sha256').update(parts.join('\n')).digest('hex');

export class UserJobs {
  private wait?: Wait;
  private readonly byKind = new Map<SetupKind, Job>();
  /** The start of the sandbox that was last looked at. */
  private seen?: RunningSandbox;
  private readonly turns = new SerialQueue();

  constructor(
    private readonly sandbox: Sandbox,
    private readonly owner: UserJobsOwner,
  ) {}

  get all(): Job[] {
    return [...this.byKind.values()].sort((a, b) => a.record.startedAt - b.record.startedAt);
  }

  private get steps(): Job[] {
    return STEPS.flatMap((step) => this.byKind.get(step) ?? []);
  }

  get(kind: SetupKind): Job {
    const job = this.byKind.get(kind);
    if (job) return job;
    throw new SandtermError('NOT_FOUND', `No ${kind} job has run for you.`);
  }

  restore(record: JobRecord): void {
    const job = this.add(record);
    if (job.isRunning) job.resume();
  }

  /** After each change of the sandbox's state, and before any program starts in it. */
  noteState(): void {
    const { running } = this.sandbox;
    if (running === this.seen) return;
    this.seen = running;
    this.wait?.end();
    const resumed = this.steps.find((job) => job.isRunning)?.record;
    if (!running || (!resumed && !STEPS.some((step) => this.dueIn(running, step)))) return;
    const wait = resumed?.isAwaited === false ? undefined : this.beginWait(resumed?.startedAt ?? Date.now());
    // A job that still runs by then was left to the next server, which goes on waiting for it.
    void this.runDue(running, STEPS).then(() => this.steps.some((job) => job.isRunning) || wait?.end());
  }

  /** Runs what a disk hold put off. */
  catchUp(): void {
    const { running } = this.sandbox;
    if (running) void this.runDue(running, STEPS);
  }

  /** The setting has changed. */
  async noteDotfiles(): Promise<void> {
    const [{ running }, job, url] = [this.sandbox, this.byKind.get('dotfiles'), this.owner.dotfilesUrl()];
    if (!url) return this.forget('dotfiles');
    const refusal = this.owner.whyNoDotfiles();
    // As a job that fails, since that is where the user looks.
    if (refusal)
      return void this.start('dotfiles', { subject: '', program: dotfilesProgram(url) }, Promise.reject(refusal));
    if (!running || !this.dueIn(running, 'dotfiles')) return;
    void job?.cancel();
    await this.runDue(running, ['dotfiles']);
  }

  runAgain(step: Step): void {
    const [{ running }, job] = [this.sandbox, this.get(step)];
    if (job.isRunning) return;
    const refusal = step === 'dotfiles' && this.owner.whyNoDotfiles();
    if (refusal) throw refusal;
    if (step === 'setup' && !this.sandbox.settings.setup) {
      throw new SandtermError('NOT_FOUND', 'Your sandbox no longer has a setup command.');
    }
    this.sandbox.disk.checkWritable();
    this.update(job, { subject: '' });
    if (running) void this.runDue(running, [step]);
    // A failure to start is told as the sandbox's `cause`.
    else this.sandbox.ensureRunning().catch(() => {});
  }

  /** Asking again for the clone that is under way gives that one. */
  clone(url: string, folder: string): { job: Job; isNew: boolean } {
    const [job, subject] = [this.byKind.get('clone'), digestOf(url, folder)];
    if (job?.isRunning && job.record.subject === subject) return { job, isNew: false };
    if (job?.isRunning) {
      throw new SandtermError('CONFLICT', `You are cloning into "${job.record.folder}". Wait for that, or cancel it.`);
    }
    this.sandbox.disk.checkWritable();
    const plan = { subject, folder, url: withoutCredentials(url), program: cloneProgram(url, folder) };
    return { job: this.start('clone', plan, this.sandbox.whenSetUp()), isNew: true };
  }

  skipWait(): void {
    this.wait?.end();
  }

  dismiss(job: Job): void {
    if (!job.isRunning) this.update(job, { isDismissed: true });
  }

  async forget(kind: SetupKind): Promise<void> {
    const job = this.byKind.get(kind);
    if (!job) return;
    this.byKind.delete(kind);
    this.owner.store.delete(this.sandbox.id, kind);
    this.owner.onChange();
    await job.cancel();
  }

  private dueIn(running: RunningSandbox, step: Step): Plan | undefined {
    const plan = this.sandbox.disk.isHeld ? undefined : this.planFor(running, step);
    const last = this.byKind.get(step)?.record;
    return plan && (last?.subject !== plan.subject || last.state === 'interrupted') ? plan : undefined;
  }

  private planFor({ containerId, settings }: RunningSandbox, step: Step): Plan | undefined {
    if (step === 'setup') return settings.setup && { subject: containerId, program: { argv: settings.setup } };
    const url = this.owner.dotfilesUrl();
    if (!url || this.owner.whyNoDotfiles()) return undefined;
    return { subject: digestOf(containerId, url), url: withoutCredentials(url), program: dotfilesProgram(url) };
  }

  /** One at a time, after all that was asked for before. */
  private runDue(running: RunningSandbox, steps: readonly Step[]): Promise<void> {
    const isOver = (job?: Job) => job?.isRunning || this.sandbox.running !== running;
    return this.turns.add(async () => {
      for (const step of steps) {
        const resumed = this.byKind.get(step);
        await resumed?.settled;
        if (isOver(resumed)) return;
        const plan = this.dueIn(running, step);
        const job = plan && this.start(step, plan, Promise.resolve(running));
        await job?.settled;
        if (isOver(job) || job?.record.state === 'interrupted') return;
      }
    });
  }

  private beginWait(since: number): Wait {
    const status = () => {
      const { message, tail = '' } = this.steps.find((job) => job.isRunning)?.describe() ?? {};
      return message && `${message} ${lastLineOf(tail)}`.trim();
    };
    this.wait = new Wait(since, status, () => {
      this.sandbox.setupWait = this.wait = undefined;
      const news = this.steps.filter(({ record }) => record.startedAt >= since && record.state !== 'done');
      for (const job of news) if (job.isRunning) this.update(job, { isAwaited: false });
      const tell = ({ isRunning, record }: Job) =>
        isRunning ? `${KINDS[record.kind].name} has not finished, and goes on in the background.` : record.message;
      return news.map(tell).join(' ');
    });
    this.sandbox.setupWait = this.wait;
    return this.wait;
  }

  private start(kind: SetupKind, { program, ...plan }: Plan, reach: Promise<RunningSandbox>): Job {
    const job = this.add({
      ...plan,
      id: newId(),
      userId: this.sandbox.id,
      kind,
      state: 'running',
      message: '',
      startedAt: Date.now(),
      isAwaited: kind !== 'clone' && !!this.wait,
      isDismissed: false,
      output: '',
    });
    job.record.message = KINDS[kind].doing(job.record);
    job.start(reach, program);
    return job;
  }

  private add(record: JobRecord): Job {
    const job: Job = new Job(record, this.sandbox, {
      secrets: this.owner.secrets,
      onChange: this.owner.onChange,
      onSave: () => this.update(job),
      onEnd: () => this.owner.onEnd(record),
    });
    this.byKind.set(record.kind, job);
    return job;
  }

  private update(job: Job, changes?: Partial<JobRecord>): void {
    if (this.byKind.get(job.record.kind) !== job) return;
    this.owner.store.save(Object.assign(job.record, changes));
    this.owner.onChange();
  }
}

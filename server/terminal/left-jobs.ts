// What a terminal's programs left running when they exited, as `nohup build &` and then `exit` does.
import { setTimeout as sleep } from 'node:timers/promises';
import { SandtermError } from '../protocol/errors.ts';
import type { LeftJob } from '../protocol/upkeep.ts';
import type { RunningSandbox } from '../sandbox/running.ts';
import type { ExistingSandbox } from '../sandbox/sandbox.ts';
import { within } from '../sandbox/waits.ts';
import type { TerminalRecord } from './store.ts';

/** Such a job is nobody's child any more, so nothing reports its end. */
const LOOK_EVERY_MS = 2000;
const ANSWER_WITHIN_MS = 4000;
/** For each terminal. Past this, the jobs of its oldest run are ended. */
const MAX_RUNS = 16;

/** Undefined if that cannot be learnt just now. */
async function jobsLeftBy({ supervision }: RunningSandbox, id: string): Promise<LeftJob[] | undefined> {
  if (supervision.absence && supervision.absence.remedy !== 'retry') return [];
  const asked = supervision.link?.request({ op: 'jobs', id }, (reply, stream) => {
    stream.close();
    return reply.type === 'jobs' ? reply.jobs : [];
  });
  return asked && within(ANSWER_WITHIN_MS, asked).catch(() => undefined);
}

/** Each program in the record's `leftBy` stays claimed until its last job has ended. */
export class LeftJobs {
  private readonly byProgram = new Map<string, LeftJob[]>();
  private isFollowing = false;
  private isClosed = false;

  constructor(
    private readonly record: TerminalRecord,
    private readonly sandbox: ExistingSandbox,
    private readonly owner: { save(): void; onChange(): void },
  ) {}

  get list(): LeftJob[] {
    return [...this.byProgram.values()].flat();
  }

  /** Claims what the record names, and keeps the list up to date for as long as it names anything. */
  async follow(): Promise<void> {
    for (const program of this.record.leftBy) this.sandbox.claims.add(program);
    if (this.isFollowing) return void this.look();
    this.isFollowing = true;
    while (this.record.leftBy.length > 0 && !this.isClosed) {
      await this.look();
      if (this.record.leftBy.length > 0) await sleep(LOOK_EVERY_MS, undefined, { ref: false });
    }
    this.isFollowing = false;
  }

  async end(pid: number): Promise<void> {
    const [id] = [...this.byProgram].find(([, jobs]) => jobs.some((job) => job.pid === pid)) ?? [];
    if (!id) throw new SandtermError('NOT_FOUND', 'This terminal has left no such job. It may have ended.');
    const ordered = this.sandbox.running?.supervision.link?.order({ op: 'endJob', id, pid });
    if (!ordered || !(await within(ANSWER_WITHIN_MS, ordered))) {
      throw new SandtermError('SANDBOX_UNAVAILABLE', 'The sandbox does not answer, so the job may still run.');
    }
    await this.look();
  }

  async endAll(): Promise<void> {
    await Promise.all(this.record.leftBy.map((program) => this.drop(program)));
  }

  /** For a server that shuts down. What is not ended is the next server's to follow. */
  async leave(keepPrograms: boolean): Promise<void> {
    if (!keepPrograms && !this.record.persist) await this.endAll();
    this.isClosed = true;
  }

  private async look(): Promise<void> {
    const { sandbox, record } = this;
    const hasStopped = sandbox.stopCause && sandbox.stopCause.code !== 'SANDBOX_UNAVAILABLE';
    // Null while the server shuts down, or the sandbox cannot be taken up.
    const running = hasStopped ? undefined : await sandbox.whenReachable().catch(() => null);
    if (running === null) return;
    for (const program of record.leftBy) {
      const isKept = running && record.leftBy.slice(-MAX_RUNS).includes(program);
      const jobs = isKept ? await jobsLeftBy(running, program) : [];
      if (!jobs || this.isClosed || !record.leftBy.includes(program)) continue;
      if (jobs.length === 0) await this.drop(program);
      else if (JSON.stringify(jobs) !== JSON.stringify(this.byProgram.get(program))) {
        this.byProgram.set(program, jobs);
        this.owner.onChange();
      }
    }
  }

  private async drop(program: string): Promise<void> {
    this.record.leftBy = this.record.leftBy.filter((other) => other !== program);
    this.owner.save();
    if (this.byProgram.delete(program)) this.owner.onChange();
    await this.sandbox.forget(program);
  }
}

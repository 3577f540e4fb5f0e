// The stored jobs: each user's newest of each kind.
import type { Logger } from 'pino';
import type { SetupJob, SetupKind } from '../protocol/setup.ts';
import type { Database } from '../store/database.ts';

export interface JobRecord extends Omit<SetupJob, 'tail' | 'question'> {
  userId: string;
  /** What it was run for, such as a container. It is not run again for the same. */
  subject: string;
  /** The supervisor's name for its program, while that runs. */
  program?: string;
  /** Once it has ended. Until then the supervisor has it. */
  output: string;
}

export class JobStore {
  constructor(
    private readonly db: Database,
    private readonly log: Logger,
  ) {}

  all(): JobRecord[] {
    const rows = this.db.prepare('SELECT record FROM setupJobs').pluck().all() as string[];
    return rows.map((row) => JSON.parse(row));
  }

  save(record: JobRecord): void {
    this.write('REPLACE INTO setupJobs VALUES (?, ?, ?)', record.userId, record.kind, JSON.stringify(record));
  }

  delete(userId: string, kind: SetupKind): void {
    this.write('DELETE FROM setupJobs WHERE userId = ? AND kind = ?', userId, kind);
  }

  /** A full disk must not keep anyone from their shell. At worst, the next server runs a job again. */
  private write(sql: string, ...values: string[]): void {
    try {
      this.db.prepare(sql).run(values);
    } catch (err) {
      this.log.warn({ err }, 'could not store a setup job');
    }
  }
}

// The stored jobs: each user's newest of each kind.
import type { SetupJob, SetupKind } from '../protocol/setup.ts';
import { type Query, SERVER_LANE, type Store } from '../store/store.ts';
import { tables } from '../store/tables.ts';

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
  constructor(private readonly store: Store) {}

  async all(): Promise<JobRecord[]> {
    const query = tables.selectFrom('setupJobs').select('record').orderBy('userId').orderBy('kind');
    return (await this.store.turn(SERVER_LANE, (db) => db.readAll(query))).map(({ record }) => JSON.parse(record));
  }

  save(record: JobRecord): void {
    const { userId, kind } = record;
    this.write(userId, kind, tables.replaceInto('setupJobs').values({ userId, kind, record: JSON.stringify(record) }));
  }

  delete(userId: string, kind: SetupKind): void {
    this.write(userId, kind, tables.deleteFrom('setupJobs').where('userId', '=', userId).where('kind', '=', kind));
  }

  /** A full disk must not keep anyone from their shell. At worst, the next server runs a job again. */
  private write(userId: string, kind: SetupKind, query: Query): void {
    void this.store.owe(userId, (db) => db.write(query), `job ${kind}`);
  }
}

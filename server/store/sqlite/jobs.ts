// Carries out the store's jobs on SQLite. It blocks, so only the database's own threads run it.
import type Sqlite from 'better-sqlite3';
import type { Answer, Job, Statement } from '../connection.ts';

/** Lists of values make many texts of one query, so there is no end to them. */
const MAX_PREPARED = 500;
/** What a row costs the thread that receives it, beside its text. */
const ROW_BYTES = 500;

export class Jobs {
  private readonly prepared = new Map<string, Sqlite.Statement>();
  private version: unknown;

  /** With `isRestarted`, another process may have written since the last answer of the connection before. */
  constructor(
    private readonly db: Sqlite.Database,
    isRestarted = false,
  ) {
    if (!isRestarted) this.version = this.readVersion();
  }

  answer(job: Job): Answer {
    // First, since nothing may fail a job that is done.
    const version = this.readVersion();
    const answer = { ...this.carryOut(job), isChangedElsewhere: version !== this.version };
    this.version = version;
    return answer;
  }

  private carryOut(job: Job): Omit<Answer, 'isChangedElsewhere'> {
    if (job.type === 'read') return this.read(job.statement, job.maxBytes);
    if (job.type === 'look-up') return this.read(job.statement);
    if (job.type === 'copy') this.db.prepare('VACUUM INTO ?').run(job.file);
    if (job.type !== 'write') return { results: [] };
    return { results: this.db.transaction(() => job.statements.map((each) => this.execute(each))).immediate() };
  }

  private execute({ sql, parameters }: Statement): unknown[] {
    const statement = this.prepare(sql);
    if (statement.reader) return statement.all(parameters);
    statement.run(parameters);
    return [];
  }

  private read({ sql, parameters }: Statement, maxBytes = Number.POSITIVE_INFINITY) {
    const rows: unknown[] = [];
    let bytes = 0;
    for (const row of this.prepare(sql).iterate(parameters) as Iterable<Record<string, { length?: number } | null>>) {
      rows.push(row);
      bytes += Object.values(row).reduce((sum, value) => sum + (value?.length ?? 0), ROW_BYTES);
      if (bytes >= maxBytes) return { results: [rows], isCut: true };
    }
    return { results: [rows] };
  }

  private readVersion(): unknown {
    return this.prepare('PRAGMA data_version').pluck().get();
  }

  private prepare(sql: string): Sqlite.Statement {
    const statement = this.prepared.get(sql) ?? this.db.prepare(sql);
    if (this.prepared.size >= MAX_PREPARED) this.prepared.clear();
    this.prepared.set(sql, statement);
    return statement;
  }
}

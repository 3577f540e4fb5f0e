// SQLite in threads of its own, so that no query or wait for the disk delays a keystroke.
import type { Answer, Connection, Job } from '../connection.ts';
import { DatabaseThread } from './thread.ts';

export class SqliteConnection implements Connection {
  private readonly writer: DatabaseThread;
  /** A commit can take long, as when the search index is merged, and nobody's sign-in should wait for that. */
  private readonly reader: DatabaseThread;

  constructor(dataDir: string) {
    this.writer = new DatabaseThread({ dataDir, isReader: false });
    this.reader = new DatabaseThread({ dataDir, isReader: true });
  }

  run(job: Job): Promise<Answer> {
    if (job.type !== 'look-up') return this.writer.run(job);
    // To the reader, the writer is another process too.
    return this.reader.run(job).then((answer) => ({ ...answer, isChangedElsewhere: false }));
  }

  /** The writer last, since only the last to close folds the write-ahead log into the file. */
  async close(): Promise<void> {
    await this.reader.close();
    await this.writer.close();
  }
}

// All that the store asks of a database. No transaction stays open between two jobs, so a pool of connections would fit too.

export interface Statement {
  sql: string;
  parameters: readonly unknown[];
}

export type Job =
  /** One transaction, which is on the disk when it is answered. */
  | { type: 'write'; statements: Statement[] }
  /** With `maxBytes`, it stops after the row that crosses that. */
  | { type: 'read'; statement: Statement; maxBytes?: number }
  /** A read that waits for no other job, and finds all that has been answered. */
  | { type: 'look-up'; statement: Statement }
  | { type: 'copy'; file: string }
  | { type: 'ping' };

export interface Answer {
  /** The rows of each statement. */
  results: unknown[][];
  /** Whether a read stopped at `maxBytes`. */
  isCut?: boolean;
  /** Whether another process, such as a command, has written since the last answer. */
  isChangedElsewhere: boolean;
}

export interface Connection {
  run(job: Job): Promise<Answer>;
  close(): Promise<void>;
}

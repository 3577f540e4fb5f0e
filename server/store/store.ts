// The one way to the database. Work is ordered within a lane, which is mostly a user's id, and lanes take turns.

import { type Compilable, type SelectQueryBuilder, sql } from 'kysely';
import type { Logger } from 'pino';
import type { UserMemory } from '../memory/budget.ts';
import { SandtermError } from '../protocol/errors.ts';
import { KeyedQueues } from '../queues.ts';
import type { Answer, Connection, Job, Statement } from './connection.ts';
import { Debts } from './debts.ts';
import { listOf, type Tables } from './tables.ts';

/** For work that is no user's. */
export const SERVER_LANE = 'the server';
/** For a user's account and credentials, so that whoever holds one cannot put off its revocation with other work. */
export const accessLane = (userId: string) => `access of ${userId}`;
/** The most that one job should read or write, since all other lanes wait for it. A single row may be larger. */
export const SLICE_BYTES = 1024 * 1024;
const SLICE_ROWS = 1000;
const PAY_AGAIN_MS = 2000;

export type Query<Row = unknown> = Compilable<Row>;
type RowsOf<Queries extends Query[]> = { [At in keyof Queries]: Queries[At] extends Query<infer Row> ? Row[] : never };
type OfOneTable<Table extends keyof Tables, Row> = SelectQueryBuilder<Tables, Table, Row>;

/** The database, for work whose turn it is. Nothing else of its lane comes between, while other lanes do. */
export interface Turn {
  /** For rows that are few and small. */
  read<Row>(query: Query<Row>): Promise<Row[]>;
  /** As many of the first rows as make a slice. */
  readSlice<Row>(query: Query<Row>, maxBytes?: number): Promise<{ rows: Row[]; hasMore: boolean }>;
  /** All rows, slice by slice. `memory` must have room for them. */
  readAll<Table extends keyof Tables, Row>(query: OfOneTable<Table, Row>, memory?: UserMemory): Promise<Row[]>;
  /** All or none. Resolves, with what each returns, once it is on the disk. */
  write<Queries extends Query[]>(...queries: Queries): Promise<RowsOf<Queries>>;
  /** A write that deletes, and so goes ahead of what the lane owes: it may make the room for that. */
  free: Turn['write'];
}

function compile(query: Query): Statement {
  const compiled = query.compile();
  return { sql: compiled.sql, parameters: compiled.parameters };
}

export class Store {
  /** It is made from settings that are stored here, and so comes later. */
  log?: Logger;
  isClosed = false;
  private readonly lanes = new KeyedQueues();
  private readonly debts = new Debts(() => this.log);
  private readonly timer = setInterval(() => void this.payDebts(), PAY_AGAIN_MS).unref();
  private readonly rereaders: (() => Promise<unknown>)[] = [];
  private rereading: Promise<unknown> = Promise.resolve();

  private readonly direct: Turn = {
    read: async <Row>(query: Query<Row>) => (await this.select(query)).rows,
    readSlice: (query, maxBytes = SLICE_BYTES) => this.select(query, maxBytes),
    readAll: (query, memory) => this.selectAll(query, memory),
    write: (...queries) => this.commit(queries),
    free: (...queries) => this.commit(queries),
  };

  constructor(private readonly connection: Connection) {}

  /** Runs `work` after all that the lane was given before. It must not wait for another turn of the same lane. */
  turn<Result>(lane: string, work: (db: Turn) => Promise<Result>): Promise<Result> {
    const write: Turn['write'] = async (...queries) => {
      if (queries.length) await this.debts.pay(lane);
      return this.direct.write(...queries);
    };
    return this.lanes.add(lane, () => work({ ...this.direct, write }));
  }

  read<Row>(lane: string, query: Query<Row>): Promise<Row[]> {
    return this.turn(lane, (db) => db.read(query));
  }

  write<Queries extends Query[]>(lane: string, ...queries: Queries): Promise<RowsOf<Queries>> {
    return this.turn(lane, (db) => db.write(...queries));
  }

  /** A read of a few rows, which waits for no lane and no commit. */
  async lookUp<Row>(query: Query<Row>): Promise<Row[]> {
    return (await this.run({ type: 'look-up', statement: compile(query) })).results[0] as Row[];
  }

  /**
   * For a change that cannot be refused, such as a program's exit. If the disk does not take it, `work` is run again
   * until it does. Resolves with whether it took it at once, and never rejects.
   */
  owe(lane: string, work: (db: Turn) => Promise<unknown>, key: unknown = work): Promise<boolean> {
    return this.lanes.add(lane, () => !this.isClosed && this.debts.incur(lane, key, () => work(this.direct)));
  }

  owes(lane: string, key?: unknown): boolean {
    return this.debts.has(lane, key);
  }

  /** For rows that are kept in memory. `reread` is run now, and whenever another process has written. */
  async keepRead(reread: (db: Turn) => Promise<unknown>): Promise<void> {
    this.rereaders.push(() => reread(this.direct));
    await reread(this.direct);
  }

  /** Resolves when memory has all that other processes have written. */
  async refresh(): Promise<void> {
    await this.run({ type: 'ping' });
    await this.rereading;
  }

  /** After a write that reaches other tables, by a cascade or a trigger. */
  reread(): Promise<unknown> {
    this.rereading = Promise.all(this.rereaders.map((reread) => reread())).catch((err) => {
      if (!this.isClosed) this.log?.error({ err }, 'could not read the database again');
    });
    return this.rereading;
  }

  async copyTo(file: string): Promise<void> {
    await this.run({ type: 'copy', file });
  }

  /** Waits for the work that it was given. */
  async close(): Promise<void> {
    clearInterval(this.timer);
    await this.lanes.settled();
    await this.payDebts();
    this.isClosed = true;
    await this.connection.close();
  }

  private payDebts(): Promise<unknown> {
    return Promise.allSettled(this.debts.lanes.map((lane) => this.lanes.add(lane, () => this.debts.pay(lane))));
  }

  private async select<Row>(query: Query<Row>, maxBytes?: number) {
    const { results, isCut = false } = await this.run({ type: 'read', statement: compile(query), maxBytes });
    return { rows: results[0] as Row[], hasMore: isCut };
  }

  /** Finds and sorts the rows once, by their ids alone. With an offset, each slice would sort them all again. */
  private async selectAll<Table extends keyof Tables, Row>(
    query: OfOneTable<Table, Row>,
    memory?: UserMemory,
  ): Promise<Row[]> {
    const rowid = sql<number>`rowid`;
    const ids = (await this.direct.read(query.clearSelect().select(rowid.as('at')))).map(({ at }) => at);
    const byId = query.clearWhere().clearOrderBy().select(rowid.as('_at'));
    const found = new Map<number, Row>();
    for (let [rest, slices] = [ids, 0]; rest.length; slices++) {
      if (slices) memory?.check(slices * SLICE_BYTES);
      const { rows, hasMore } = await this.select(
        byId.where(rowid, 'in', listOf(rest.slice(0, SLICE_ROWS))),
        SLICE_BYTES,
      );
      for (const { _at, ...row } of rows as { _at: number }[]) found.set(_at, row as Row);
      rest = hasMore ? rest.filter((id) => !found.has(id)) : rest.slice(SLICE_ROWS);
    }
    return ids.flatMap((id) => found.get(id) ?? []);
  }

  private async commit<Queries extends Query[]>(queries: Queries): Promise<RowsOf<Queries>> {
    const answer = queries.length ? await this.run({ type: 'write', statements: queries.map(compile) }) : undefined;
    return (answer?.results ?? []) as RowsOf<Queries>;
  }

  private async run(job: Job): Promise<Answer> {
    if (this.isClosed) throw new SandtermError('SERVER_STOPPED', 'The server is shutting down.');
    const answer = await this.connection.run(job);
    if (answer.isChangedElsewhere) void this.reread();
    return answer;
  }
}

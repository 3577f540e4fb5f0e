// What a later server needs to carry on with a chat's process, in the database.
import { sql } from 'kysely';
import { SandtermError } from '../protocol/errors.ts';
import type { Query, Turn } from '../store/store.ts';
import { tables } from '../store/tables.ts';
import type { AgentInput, SavedAgent } from './backend.ts';
import type { SavedRun } from './chat-run.ts';
import type { OpenPrompt } from './prompts.ts';

export interface Checkpoint {
  agent: SavedAgent;
  run?: SavedRun;
  /** The credential behind the last message that the process had. */
  sender?: string;
  /** That of the user's variables when the process started. */
  variablesRevision?: number;
  /** The ids of the tasks that the process runs. */
  tasks?: string[];
  prompts: OpenPrompt[];
  answered: [requestId: string, allow: boolean][];
}

/** Of all but the input and the prompts. It is written again with each message. */
const MAX_STATE_CHARS = 4 * 1024 * 1024;
const STATE = 'state';

/** The parts that are written once, by their names. */
const lastingPartsOf = ({ prompts, agent }: Checkpoint) =>
  new Map<string, OpenPrompt | AgentInput>([
    ...prompts.map((prompt) => [`prompt ${prompt.requestId}`, prompt] as const),
    ...agent.input.map((line) => [`input ${agent.programId} ${line.end}`, line] as const),
  ]);

/** A line of input may hold 32 MiB of images, so the store's thread makes its JSON. */
const jsonOf = (part: OpenPrompt | AgentInput) =>
  'text' in part
    ? sql<string>`json_object('text', ${part.text}, 'start', ${part.start}, 'end', ${part.end})`
    : JSON.stringify(part);

export async function readCheckpoint(db: Turn, chatId: string): Promise<Checkpoint | undefined> {
  const query = tables.selectFrom('chatCheckpoints').select(['part', 'value']).where('chatId', '=', chatId);
  const rows = await db.readAll(query.orderBy('rowid'));
  const all = <Value>(kind: string): Value[] =>
    rows.filter(({ part }) => part.startsWith(kind)).map(({ value }) => JSON.parse(value));
  const [state] = all<Checkpoint>(STATE);
  return state && { ...state, prompts: all('prompt'), agent: { ...state.agent, input: all<AgentInput>('input') } };
}

/** Gives the queries that bring one chat's stored checkpoint up to date. */
export class Checkpoints {
  /** The lasting parts that are stored. Undefined with no checkpoint. */
  private stored?: Set<string>;

  constructor(private readonly chatId: string) {}

  restore(checkpoint: Checkpoint): void {
    this.stored = new Set(lastingPartsOf(checkpoint).keys());
  }

  /** Returns the way to put memory back as it is now. */
  mark(): () => void {
    const { stored } = this;
    return () => {
      this.stored = stored;
    };
  }

  /** For the transaction that stores what the process has said so far. */
  save(checkpoint: Checkpoint): Query[] {
    const {
      prompts: _,
      agent: { input: __, ...agent },
      ...rest
    } = checkpoint;
    const state = JSON.stringify({ ...rest, agent });
    if (state.length > MAX_STATE_CHARS) {
      throw new SandtermError('TOO_LARGE', 'The agent has more going on at once than a chat can keep track of.');
    }
    const put = (part: string, value: ReturnType<typeof jsonOf>) =>
      tables.replaceInto('chatCheckpoints').values({ chatId: this.chatId, programId: agent.programId, part, value });
    const [before, parts] = [this.stored, lastingPartsOf(checkpoint)];
    this.stored = new Set(parts.keys());
    const outdated = [...(before ?? [])]
      .filter((part) => !parts.has(part))
      .map((part) => this.rows.where('part', '=', part));
    const fresh = [...parts].filter(([part]) => !before?.has(part));
    return [...outdated, ...fresh.map(([part, value]) => put(part, jsonOf(value))), put(STATE, state)];
  }

  /** The process is being closed, and no server may take it up again. */
  drop(): Query[] {
    const queries = this.stored ? [this.rows] : [];
    this.stored = undefined;
    return queries;
  }

  private get rows() {
    return tables.deleteFrom('chatCheckpoints').where('chatId', '=', this.chatId);
  }
}

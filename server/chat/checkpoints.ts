// What a later server needs to carry on with a chat's process, in the database.
import { SandtermError } from '../protocol/errors.ts';
import type { Database } from '../store/database.ts';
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

export class Checkpoints {
  private readonly statements;

  constructor(private readonly db: Database) {
    this.statements = {
      parts: db.prepare<[string], string>('SELECT part FROM chatCheckpoints WHERE chatId = ?').pluck(),
      put: db.prepare(`INSERT INTO chatCheckpoints VALUES (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET programId = excluded.programId, value = excluded.value`),
      remove: db.prepare('DELETE FROM chatCheckpoints WHERE chatId = ? AND part = ?'),
      drop: db.prepare('DELETE FROM chatCheckpoints WHERE chatId = ? AND programId = ?'),
    };
  }

  /** Inside the transaction that stores what the process has said so far. */
  save(chatId: string, { prompts, agent: { input, ...agent }, ...rest }: Checkpoint): void {
    const { parts, put, remove } = this.statements;
    const state = JSON.stringify({ ...rest, agent });
    if (state.length > MAX_STATE_CHARS) {
      throw new SandtermError('TOO_LARGE', 'The agent has more going on at once than a chat can keep track of.');
    }
    const unchanging = new Map<string, object>([
      ...prompts.map((prompt) => [`prompt ${prompt.requestId}`, prompt] as const),
      ...input.map((line) => [`input ${agent.programId} ${line.end}`, line] as const),
    ]);
    for (const part of parts.all(chatId)) if (part !== STATE && !unchanging.delete(part)) remove.run(chatId, part);
    for (const [part, value] of unchanging) put.run(chatId, agent.programId, part, JSON.stringify(value));
    put.run(chatId, agent.programId, STATE, state);
  }

  load(chatId: string): Checkpoint | undefined {
    const query = 'SELECT part, value FROM chatCheckpoints WHERE chatId = ? ORDER BY rowid';
    const rows = this.db.prepare<[string], { part: string; value: string }>(query).all(chatId);
    const all = <Value>(kind: string): Value[] =>
      rows.filter(({ part }) => part.startsWith(kind)).map(({ value }) => JSON.parse(value));
    const [state] = all<Checkpoint>(STATE);
    return state && { ...state, prompts: all('prompt'), agent: { ...state.agent, input: all<AgentInput>('input') } };
  }

  drop(chatId: string, programId: string): void {
    this.statements.drop.run(chatId, programId);
  }
}

// Reads one chat's messages, images and runs. Each read finds all that was written before it was asked for.

import { sql } from 'kysely';
import type { UserMemory } from '../memory/budget.ts';
import type { ChatImage, ChatMessage, RunOutcome } from '../protocol/chat.ts';
import type { Store, Turn } from '../store/store.ts';
import { type Flag, listOf, tables } from '../store/tables.ts';
import { notInChat } from './errors.ts';

/** Of one reply. `hasMore` tells the client to ask for the rest. */
const MAX_PAGE_CHARS = 32 * 1024 * 1024;
const SEARCHED_FOR_REPLY = 30;
const RUNS_PER_SLICE = 1000;
const NEWEST = Number.MAX_SAFE_INTEGER;
const COMMA = Buffer.from(',');

export interface Page {
  /** The parts of a JSON list, without its brackets. Parsing and writing 10,000 messages would take longer than all else. */
  storedMessages: Uint8Array[];
  runs: RunOutcome[];
  hasMore: boolean;
}

export interface Prompt {
  text: string;
  images: ChatImage[];
}

/** A field of a message. SQLite refuses a tool's input that is nested deeply, and only those can be. */
export const ROLE = sql<string>`iif(json_valid(body), body ->> 'role', 'tool_use')`;
const CODE = sql<string>`iif(json_valid(body), body ->> 'code', NULL)`;

export class History {
  constructor(
    private readonly store: Store,
    private readonly userId: string,
    private readonly chatId: string,
    private readonly memory: UserMemory,
  ) {}

  /** Whether the agent has ever said or done anything in this chat. One with many messages is taken to have. */
  async hasReply(): Promise<boolean> {
    const query = this.messages.select(ROLE.as('role')).where('isQueued', '=', 0).orderBy('position');
    const first = await this.store.read(this.userId, query.limit(SEARCHED_FOR_REPLY));
    return first.length === SEARCHED_FOR_REPLY || first.some(({ role }) => role === 'assistant' || role === 'tool_use');
  }

  /** Of these codes, the one that a message outside any run had last. */
  async lastCode(codes: string[]): Promise<string | undefined> {
    const notes = this.messages.select(CODE.as('code')).where('isQueued', '=', 0).where('runId', 'is', null);
    const query = notes.where(CODE, 'in', codes).orderBy('position', 'desc').limit(1);
    return (await this.store.read(this.userId, query))[0]?.code;
  }

  async findByKey(key: string): Promise<{ messageId: string; queued: boolean } | undefined> {
    const query = this.messages.select(['id', 'isQueued']).where('idempotencyKey', '=', key);
    const [row] = await this.store.read(this.userId, query);
    return row && { messageId: row.id, queued: row.isQueued === 1 };
  }

  async message(id: string): Promise<ChatMessage> {
    const [row] = await this.store.read(this.userId, this.messages.select('body').where('id', '=', id));
    if (!row) throw notInChat('message');
    return JSON.parse(row.body);
  }

  async image(messageId: string, position: number): Promise<ChatImage> {
    const images = this.messages.innerJoin('images', 'messageId', 'id').select(['mediaType', 'data']);
    const query = images.where('id', '=', messageId).where('images.position', '=', position);
    const [row] = await this.store.read(this.userId, query);
    if (!row) throw notInChat('image');
    const { buffer, byteOffset, length } = row.data;
    return { mediaType: row.mediaType, data: Buffer.from(buffer, byteOffset, length).toString('base64') };
  }

  /** A user's message, as a process gets it. */
  async prompt(messageId: string): Promise<Prompt> {
    const { text, images = [] } = await this.message(messageId);
    return { text, images: await Promise.all(images.map((_, index) => this.image(messageId, index))) };
  }

  /** Oldest first. */
  async recent(count: number): Promise<ChatMessage[]> {
    const rows = await this.store.read(this.userId, this.newestFirst(0, NEWEST).limit(count));
    return rows.reverse().map(({ body }) => JSON.parse(body));
  }

  /** The newest messages, with the queue after them; or those before the message `before`. */
  page(limit = Number.POSITIVE_INFINITY, before?: string): Promise<Page> {
    const holding = this.memory.hold();
    const read = async (db: Turn): Promise<Page> => {
      const slices: Uint8Array[] = [];
      const runIds = new Set<string>();
      let bytes = 0;
      const keep = (rows: { runId: string | null; body: string }[]) => {
        const slice = Buffer.from(
          rows
            .map(({ body }) => body)
            .reverse()
            .join(','),
        );
        this.memory.check(slice.length);
        bytes += slice.length;
        holding.set(bytes);
        slices.unshift(slice, ...(slices.length ? [COMMA] : []));
        for (const { runId } of rows) if (runId) runIds.add(runId);
      };
      if (before === undefined) await this.readBack(db, 1, NEWEST, { limit: NEWEST, chars: NEWEST }, keep);
      const end = before === undefined ? NEWEST : await this.positionOf(db, before);
      const hasMore = await this.readBack(db, 0, end, { limit, chars: MAX_PAGE_CHARS }, keep);
      return { storedMessages: slices, runs: await this.outcomes(db, [...runIds].reverse()), hasMore };
    };
    return this.store.turn(this.userId, read).finally(() => holding.set(0));
  }

  private get messages() {
    return tables.selectFrom('messages').where('chatId', '=', this.chatId);
  }

  private newestFirst(isQueued: Flag, end: number) {
    const part = this.messages.where('isQueued', '=', isQueued).where('position', '<', end);
    return part.select(['position', 'runId', 'body']).orderBy('position', 'desc');
  }

  /** Gives `keep` the messages before `end`, a slice at a time, until `room` is used up. Resolves with whether any are left. */
  private async readBack(
    db: Turn,
    isQueued: Flag,
    end: number,
    room: { limit: number; chars: number },
    keep: (rows: { runId: string | null; body: string }[]) => void,
  ): Promise<boolean> {
    for (let before = end; ; ) {
      const query = this.newestFirst(isQueued, before).limit(Math.min(room.limit + 1, NEWEST));
      const { rows, hasMore } = await db.readSlice(query);
      const taken = rows.filter(({ body }) => {
        const fits = room.limit-- > 0 && room.chars > 0;
        room.chars -= body.length;
        return fits;
      });
      if (taken.length) keep(taken);
      if (taken.length < rows.length || !hasMore) return taken.length < rows.length;
      before = rows.at(-1)?.position ?? 0;
    }
  }

  private async outcomes(db: Turn, runIds: string[]): Promise<RunOutcome[]> {
    const ended = tables.selectFrom('runs').select('outcome').where('outcome', 'is not', null);
    const outcomes: RunOutcome[] = [];
    for (let start = 0; start < runIds.length; start += RUNS_PER_SLICE) {
      const query = ended.where('id', 'in', listOf(runIds.slice(start, start + RUNS_PER_SLICE))).orderBy('rowid');
      for (const { outcome } of await db.read(query)) outcomes.push(JSON.parse(outcome as string));
    }
    return outcomes;
  }

  private async positionOf(db: Turn, messageId: string): Promise<number> {
    const [row] = await db.read(this.messages.select('position').where('id', '=', messageId));
    if (!row) throw notInChat('message');
    return row.position;
  }
}

// The messages, images and runs of chats in the database.
import { newId } from '../auth/secrets.ts';
import type { ChatImage, ChatMessage, RunOutcome } from '../protocol/chat.ts';
import { RETRACTED } from '../protocol/chat-constants.ts';
import { SandtermError, userError } from '../protocol/errors.ts';
import type { Database } from '../store/database.ts';
import type { Draft } from './backend.ts';

/** Of one reply. `hasMore` tells the client to ask for the rest. */
const MAX_PAGE_CHARS = 32 * 1024 * 1024;
/** What a row and its indexes take beside the text, so that empty messages count too. */
const ROW_BYTES = 200;

/** The messages stay JSON, as they are stored: parsing and writing 10,000 of them would take longer than all else. */
export interface Page {
  storedMessages: string[];
  runs: RunOutcome[];
  hasMore: boolean;
}
export interface Attachments {
  images?: ChatImage[];
  idempotencyKey?: string;
  /** Who sent it. */
  credentialId?: string;
  /** Of a message from before the chat was made. */
  createdAt?: number;
}
/** A run that has not ended. */
export interface OpenRun {
  id: string;
  partialText: string;
  /** No process has been handed its message. */
  isPending: boolean;
}

export class History {
  private readonly statements = new Map<string, ReturnType<Database['prepare']>>();
  /** Changes that have happened, and that the disk did not take. */
  private readonly owed: (() => unknown)[] = [];

  constructor(
    private readonly db: Database,
    private readonly limits: { chatBytesPerUser: number },
  ) {}

  /** One commit, and so one wait for the disk, for all that `work` writes. */
  together<T>(work: () => T): T {
    return this.db.transaction(work).immediate();
  }

  /** For a change that cannot be refused, such as the end of a run. */
  owe(save: () => unknown): void {
    this.owed.push(save);
  }

  /** Throws while the disk still fails. A change that fails otherwise is of a chat that was deleted meanwhile. */
  catchUp(): void {
    while (this.owed[0]) {
      try {
        this.owed[0]();
      } catch (error) {
        if (userError(error).code === 'STORAGE_FAILED') throw error;
      }
      this.owed.shift();
    }
  }

  checkRoom(userId: string): void {
    const used = this.value<number>('SELECT total(bytes) FROM chats WHERE userId = ?', userId) ?? 0;
    const limit = this.limits.chatBytesPerUser;
    if (used < limit) return;
    const problem = `Your chats hold ${limit} bytes, which is the limit. Delete some.`;
    throw new SandtermError('LIMIT_REACHED', problem);
  }

  add(
    chatId: string,
    draft: Draft,
    { images = [], idempotencyKey, credentialId, createdAt = Date.now() }: Attachments = {},
  ): ChatMessage {
    const message: ChatMessage = { id: newId(), createdAt, ...draft };
    if (images.length) message.images = images.map(({ mediaType }) => ({ mediaType }));
    const body = JSON.stringify(message);
    this.together(() => {
      const row = [message.id, chatId, draft.runId, Number(draft.delivery === 'queued'), idempotencyKey, body];
      this.run('INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)', ...row, credentialId);
      let bytes = ROW_BYTES + Buffer.byteLength(body);
      for (const [position, { mediaType, data }] of images.entries()) {
        const decoded = Buffer.from(data, 'base64');
        this.run('INSERT INTO images VALUES (?, ?, ?, ?)', message.id, position, mediaType, decoded);
        bytes += decoded.length;
      }
      this.charge(chatId, bytes);
    });
    return message;
  }

  /** Moves a queued message to the end of the history: into a run, or as cancelled if there is none. */
  dequeue(messageId: string, runId?: string): ChatMessage {
    const queued = JSON.parse(this.value<string>('SELECT body FROM messages WHERE id = ?', messageId) as string);
    const message: ChatMessage = { ...queued, runId, delivery: runId ? undefined : 'cancelled' };
    const query = `UPDATE messages SET position = (SELECT max(position) + 1 FROM messages),
      isQueued = 0, runId = ?, body = ? WHERE id = ?`;
    this.run(query, runId, JSON.stringify(message), messageId);
    return message;
  }

  /** The row stays, without its content, since clients page and catch up by the ids and the count of messages. */
  retract(messageId: string, text: string): ChatMessage {
    const body = this.value<string>('SELECT body FROM messages WHERE id = ?', messageId) as string;
    const { id, createdAt, runId }: ChatMessage = JSON.parse(body);
    const message: ChatMessage = { id, createdAt, runId, role: 'system', code: RETRACTED, text };
    this.run('UPDATE messages SET body = ? WHERE id = ?', JSON.stringify(message), messageId);
    return message;
  }

  /** Whether the agent has ever said or done anything in this chat. */
  hasReply(chatId: string): boolean {
    const query = "SELECT 1 FROM messages WHERE chatId = ? AND body ->> 'role' IN ('assistant', 'tool_use')";
    return !!this.value(query, chatId);
  }

  /** Of these codes, the one that a message outside any run had last. */
  lastCode(chatId: string, codes: string[]): string | undefined {
    const query = `SELECT body ->> 'code' AS code FROM messages WHERE chatId = ? AND isQueued = 0 AND runId IS NULL
      AND code IN (SELECT value FROM json_each(?)) ORDER BY position DESC`;
    return this.value(query, chatId, JSON.stringify(codes));
  }

  findByKey(chatId: string, key: string): { messageId: string; queued: boolean } | undefined {
    const query = 'SELECT id, isQueued FROM messages WHERE chatId = ? AND idempotencyKey = ?';
    const row = this.prepare(query).get([chatId, key]) as { id: string; isQueued: number } | undefined;
    return row && { messageId: row.id, queued: row.isQueued === 1 };
  }

  image(chatId: string, messageId: string, position: number): ChatImage {
    const query = `SELECT mediaType, data FROM images JOIN messages ON id = messageId
      WHERE chatId = ? AND id = ? AND images.position = ?`;
    const row = this.prepare(query).get([chatId, messageId, position]) as (ChatImage & { data: Buffer }) | undefined;
    if (!row) throw new SandtermError('NOT_FOUND', 'There is no such image in this chat.');
    return { mediaType: row.mediaType, data: (row.data as Buffer).toString('base64') };
  }

  /** The newest messages, with the queue after them; or those before the message `before`. */
  page(chatId: string, limit = Infinity, before?: string): Page {
    const end = before === undefined ? Number.MAX_SAFE_INTEGER : this.positionOf(chatId, before);
    const query =
      'SELECT runId, body FROM messages WHERE chatId = ? AND isQueued = ? AND position < ? ORDER BY position DESC';
    const newestFirst = (isQueued: number) =>
      this.prepare(query).raw().iterate([chatId, isQueued, end]) as Iterable<[string | null, string]>;
    const queue = before === undefined ? [...newestFirst(1)].map(([, body]) => body) : [];
    const bodies: string[] = [];
    const runIds = new Set<string | null>();
    let [chars, hasMore] = [0, false];
    for (const [runId, body] of newestFirst(0)) {
      hasMore = bodies.length >= limit || chars >= MAX_PAGE_CHARS;
      if (hasMore) break;
      bodies.push(body);
      runIds.add(runId);
      chars += body.length;
    }
    const outcomes = `SELECT '[' || coalesce(group_concat(outcome), '') || ']'
      FROM json_each(?) AS wanted CROSS JOIN runs ON runs.id = wanted.value`;
    const runs = JSON.parse(this.value<string>(outcomes, JSON.stringify([...runIds].reverse())) as string);
    return { storedMessages: [...queue, ...bodies].reverse(), runs, hasMore };
  }

  /** A user's message, as a process gets it. */
  promptOf(chatId: string, { id, text, images = [] }: ChatMessage): { text: string; images: ChatImage[] } {
    return { text, images: images.map((_, index) => this.image(chatId, id, index)) };
  }

  startRun(chatId: string, runId: string, isPending: boolean): void {
    this.run('INSERT INTO runs (id, chatId, isPending) VALUES (?, ?, ?)', runId, chatId, Number(isPending));
    this.charge(chatId, ROW_BYTES);
  }

  saveRun({ id, partialText, isPending }: OpenRun): void {
    this.run('UPDATE runs SET partialText = ?, isPending = ? WHERE id = ?', partialText, Number(isPending), id);
  }

  /** Returns the messages that this adds: the text that had streamed, and what went wrong. */
  finishRun(chatId: string, outcome: RunOutcome, partialText: string): ChatMessage[] {
    const { runId, error, errorCode: code } = outcome;
    const drafts: Draft[] = [];
    if (partialText) drafts.push({ role: 'assistant', text: partialText, runId });
    if (error) drafts.push({ role: 'error', text: error, code, runId });
    return this.together(() => {
      if (this.value('SELECT outcome FROM runs WHERE id = ?', runId)) return [];
      this.run("UPDATE runs SET partialText = '', outcome = ? WHERE id = ?", JSON.stringify(outcome), runId);
      return drafts.map((draft) => this.add(chatId, draft));
    });
  }

  private charge(chatId: string, bytes: number): void {
    this.run('UPDATE chats SET bytes = bytes + ? WHERE id = ?', bytes, chatId);
  }

  private positionOf(chatId: string, messageId: string): number {
    const position = this.value<number>('SELECT position FROM messages WHERE chatId = ? AND id = ?', chatId, messageId);
    if (position === undefined) throw new SandtermError('NOT_FOUND', 'There is no such message in this chat.');
    return position;
  }

  private prepare(query: string) {
    const statement = this.statements.get(query) ?? this.db.prepare(query);
    this.statements.set(query, statement);
    return statement;
  }

  private run(query: string, ...values: unknown[]): void {
    this.prepare(query).run(values);
  }

  private value<T>(query: string, ...values: unknown[]): T | undefined {
    return this.prepare(query).pluck().get(values) as T | undefined;
  }
}

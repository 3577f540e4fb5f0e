// The queries that write a chat's messages, images, runs and progress. history.ts reads them.
import { sql } from 'kysely';
import { newId } from '../auth/secrets.ts';
import type { ChatImage, ChatMessage, RunOutcome } from '../protocol/chat.ts';
import type { Query } from '../store/store.ts';
import { flag, tables } from '../store/tables.ts';
import type { Draft } from './backend.ts';

/** What a row and its indexes take beside the text, so that empty messages count too. */
export const ROW_BYTES = 200;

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

export function newMessage(
  chatId: string,
  draft: Draft,
  { images = [], idempotencyKey, credentialId, createdAt = Date.now() }: Attachments = {},
): { message: ChatMessage; queries: Query[]; bytes: number } {
  const message: ChatMessage = { id: newId(), createdAt, ...draft };
  if (images.length) message.images = images.map(({ mediaType }) => ({ mediaType }));
  const [{ id, runId }, body] = [message, JSON.stringify(message)];
  const row = { id, chatId, runId, isQueued: flag(draft.delivery === 'queued'), idempotencyKey, body, credentialId };
  const queries: Query[] = [tables.insertInto('messages').values(row)];
  let bytes = ROW_BYTES + Buffer.byteLength(body);
  for (const [position, { mediaType, data }] of images.entries()) {
    const decoded = Buffer.from(data, 'base64');
    queries.push(tables.insertInto('images').values({ messageId: id, position, mediaType, data: decoded }));
    bytes += decoded.length;
  }
  return { message, queries, bytes };
}

/** Moves a queued message to the end of the history: into a run, or as cancelled if there is none. */
export function dequeueMessage(messageId: string, runId: string | null = null): Query {
  const patch = JSON.stringify({ runId, delivery: runId ? null : 'cancelled' });
  const position = sql<number>`(SELECT max(position) + 1 FROM messages)`;
  return tables
    .updateTable('messages')
    .set({ position, isQueued: 0, runId, body: sql`json_patch(body, ${patch})` })
    .where('id', '=', messageId);
}

export const replaceMessage = (message: ChatMessage): Query =>
  tables
    .updateTable('messages')
    .set({ body: JSON.stringify(message) })
    .where('id', '=', message.id);

export const insertRun = (chatId: string, id: string, isPending: boolean): Query =>
  tables.insertInto('runs').values({ id, chatId, isPending: flag(isPending) });

export const updateRun = ({ id, partialText, isPending }: OpenRun): Query =>
  tables
    .updateTable('runs')
    .set({ partialText, isPending: flag(isPending) })
    .where('id', '=', id);

export const finishRun = (outcome: RunOutcome): Query =>
  tables
    .updateTable('runs')
    .set({ partialText: '', outcome: JSON.stringify(outcome) })
    .where('id', '=', outcome.runId);

export const saveProgress = (chatId: string, part: string, value: unknown): Query =>
  tables.replaceInto('chatProgress').values({ chatId, part, value: JSON.stringify(value) });

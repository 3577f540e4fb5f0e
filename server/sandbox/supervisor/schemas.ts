// All that a supervisor may say, with bounds. It runs as the sandbox's user, who can replace it.
import { z } from 'zod';
import { ProtocolError } from '../../../supervisor/frames.ts';
import { MAX_LISTED_PORTS } from '../../../supervisor/listening.ts';
import {
  MAX_COMMAND_CHARS,
  MAX_JOBS,
  MAX_MARKS,
  type OutputNote,
  type Receipt,
  type Reply,
  type Report,
} from '../../../supervisor/protocol.ts';
import { SizeSchema } from '../../protocol/terminal.ts';

/** More than a sandbox has room for. */
const MAX_PROGRAMS = 20_000;

const count = z.int().nonnegative();
const name = z.string().max(300);

export const ReportSchema: z.ZodType<Report> = z.discriminatedUnion('type', [
  z.object({ type: z.literal('hello'), version: z.int().positive(), programs: z.array(name).max(MAX_PROGRAMS) }),
  z.object({ type: z.literal('pong'), memoryKills: count }),
]);

export const ReplySchema: z.ZodType<Reply> = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('attached'),
    pid: count,
    end: count,
    inputBytes: count,
    marks: z.array(z.tuple([name, count])).max(MAX_MARKS),
  }),
  z.object({
    type: z.literal('refused'),
    why: z.enum(['cwd', 'missing', 'unknown', 'failed']),
    detail: z.string().transform((text) => text.slice(0, 500)),
  }),
  z.object({
    type: z.literal('listening'),
    ports: z.array(z.object({ port: z.int().min(1).max(65_535), command: name })).max(MAX_LISTED_PORTS),
  }),
  z.object({
    type: z.literal('jobs'),
    jobs: z.array(z.object({ pid: count, command: z.string().max(MAX_COMMAND_CHARS) })).max(MAX_JOBS),
  }),
  z.object({ type: z.literal('done') }),
]);

export const ReceiptSchema: z.ZodType<Receipt> = z.object({ type: z.literal('received'), inputBytes: count });

export const OutputNoteSchema: z.ZodType<OutputNote> = z.discriminatedUnion('type', [
  z.object({ type: z.literal('size'), size: SizeSchema }),
  z.object({ type: z.literal('gap'), offset: count, size: SizeSchema.optional() }),
  z.object({ type: z.literal('errors') }),
  z.object({ type: z.literal('exit'), code: z.int().min(0).max(255) }),
]);

export function check<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, success } = schema.safeParse(value);
  if (!success) throw new ProtocolError('a message that makes no sense');
  return data;
}

// Reading one JSON frame from a socket, with errors that name what is wrong.
import type { z } from 'zod';
import { SandtermError } from './errors.ts';

/** A message may quote the input, which can be of any length. */
const MAX_DESCRIPTION_CHARS = 300;

export function describeIssue({ issues: [issue] }: z.ZodError): string {
  const where = issue?.path.length ? `${issue.path.join('.')}: ` : '';
  return `${where}${issue?.message}`.slice(0, MAX_DESCRIPTION_CHARS);
}

export function parseJsonFrame(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new SandtermError('INVALID_FRAME', 'Invalid frame: it is not JSON.');
  }
}

export function checkFrame<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (!result.success) throw new SandtermError('INVALID_FRAME', `Invalid frame: ${describeIssue(result.error)}`);
  return result.data;
}

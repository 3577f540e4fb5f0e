// Reading one JSON frame from a socket, with errors that name what is wrong.
import type { z } from 'zod';
import { SandtermError } from './errors.ts';

/** A message may quote the input, which can be of any length. */
const MAX_DESCRIPTION_CHARS = 300;
/** A real frame has a few hundred at most. Parsing millions of tiny values would stall every user for seconds. */
const MAX_FRAME_VALUES = 10_000;
const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE] = new TextEncoder().encode('"\\,[{');
const decoder = new TextDecoder();

export function describeIssue({ issues: [issue] }: z.ZodError): string {
  const where = issue?.path.length ? `${issue.path.join('.')}: ` : '';
  return `${where}${issue?.message}`.slice(0, MAX_DESCRIPTION_CHARS);
}

function hasTooManyValues(data: Uint8Array): boolean {
  let [count, isInString] = [0, false];
  for (let at = 0; at < data.length && count <= MAX_FRAME_VALUES; at++) {
    const byte = data[at];
    if (byte === QUOTE) isInString = !isInString;
    else if (byte === BACKSLASH) at++;
    else if (!isInString && (byte === COMMA || byte === BRACKET || byte === BRACE)) count++;
  }
  return count > MAX_FRAME_VALUES;
}

export function readJsonFrame(data: Uint8Array): unknown {
  if (hasTooManyValues(data)) {
    throw new SandtermError('INVALID_FRAME', `Invalid frame: it holds more than ${MAX_FRAME_VALUES} values.`);
  }
  try {
    return JSON.parse(decoder.decode(data));
  } catch {
    throw new SandtermError('INVALID_FRAME', 'Invalid frame: it is not JSON.');
  }
}

export function checkFrame<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (!result.success) throw new SandtermError('INVALID_FRAME', `Invalid frame: ${describeIssue(result.error)}`);
  return result.data;
}

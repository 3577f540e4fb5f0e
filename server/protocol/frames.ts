// Reading one JSON frame from a socket, with errors that name what is wrong.
import type { z } from 'zod';
import { SandtermError } from './errors.ts';

/** A message may quote the input, which can be of any length. */
const MAX_DESCRIPTION_CHARS = 300;
/** A real frame has a few hundred at most. Parsing millions of tiny values would stall every user for seconds. */
const MAX_FRAME_VALUES = 10_000;
/** A search crosses an image at once, but costs more than it saves where quotes are this close. */
const STEPPED_BYTES = 64;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const BRACKET = 0x5b;
const BRACE = 0x7b;
const decoder = new TextDecoder();

export function describeIssue({ issues: [issue] }: z.ZodError): string {
  const where = issue?.path.length ? `${issue.path.join('.')}: ` : '';
  return `${where}${issue?.message}`.slice(0, MAX_DESCRIPTION_CHARS);
}

/** The place of the quote that ends the string which begins at `start`. */
function endOfString(data: Uint8Array, start: number): number {
  for (let at = start + 1; at < data.length; ) {
    for (const until = Math.min(at + STEPPED_BYTES, data.length); at < until; at++) {
      if (data[at] === QUOTE) return at;
      if (data[at] === BACKSLASH) at++;
    }
    const quote = data.indexOf(QUOTE, at);
    if (quote === -1) break;
    // An odd number of backslashes before it escapes it.
    let next = quote;
    while (next > at && data[next - 1] === BACKSLASH) next--;
    if ((quote - next) % 2 === 0) return quote;
    at = quote + 1;
  }
  return data.length;
}

function hasTooManyValues(data: Uint8Array): boolean {
  let count = 0;
  for (let at = 0; at < data.length && count <= MAX_FRAME_VALUES; at++) {
    const byte = data[at];
    if (byte === QUOTE) at = endOfString(data, at);
    else if (byte === COMMA || byte === BRACKET || byte === BRACE) count++;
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

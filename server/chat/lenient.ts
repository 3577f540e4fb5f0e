// Reading an agent's JSON, which another version may change and any program in the sandbox can forge.
import type { z } from 'zod';

/** A field that may be missing or malformed, without the rest being lost. */
export const maybe = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);

/** Undefined if it is not JSON, or does not match. */
export function parseAs<Value>(schema: z.ZodType<Value>, text: string): Value | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

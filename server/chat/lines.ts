// Cuts a sandbox's output into lines, without trusting it to be short or slow.

import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { UNCOUNTED } from '../memory/budget.ts';
import { SandtermError } from '../protocol/errors.ts';

/** A frame may repeat a file that a tool read, or an image. */
const MAX_LINE_BYTES = 64 * 1024 * 1024;
/** A shorter line is never refused for want of memory. */
const SMALL_LINE_BYTES = 1024 * 1024;
/** How long one process's lines may keep the server from everyone else. */
const SLICE_MS = 10;
const NEWLINE = 10;

/** Reads only as fast as `onLine` works, or its promise settles. `bytes` counts the newline too. A last line with no end is dropped. */
export async function readLines(
  chunks: AsyncIterable<Buffer>,
  onLine: (line: string, bytes: number) => unknown,
  memory = UNCOUNTED,
): Promise<void> {
  const holding = memory.hold();
  await cutLines(chunks, onLine, (bytes) => {
    holding.set(bytes);
    if (bytes > SMALL_LINE_BYTES) memory.check();
  }).finally(() => holding.set(0));
}

async function cutLines(
  chunks: AsyncIterable<Buffer>,
  onLine: (line: string, bytes: number) => unknown,
  onUnfinished: (bytes: number) => void,
): Promise<void> {
  let parts: Buffer[] = [];
  let length = 0;
  let spentMs = 0;
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline === -1 ? chunk.length : newline;
      parts.push(chunk.subarray(start, end));
      length += end - start;
      start = end + 1;
      if (length > MAX_LINE_BYTES) {
        throw new SandtermError('TOO_LARGE', `The agent wrote a line of more than ${MAX_LINE_BYTES} bytes.`);
      }
      if (newline === -1) break;
      const began = performance.now();
      const backlog = onLine(Buffer.concat(parts).toString(), length + 1);
      [parts, length] = [[], 0];
      spentMs += performance.now() - began;
      if (backlog instanceof Promise) await backlog;
      if (spentMs < SLICE_MS) continue;
      spentMs = 0;
      await yieldToOthers();
    }
    onUnfinished(length);
  }
}

// Running a short command to its end, and keeping what it said.

import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { UNCOUNTED } from '../memory/budget.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { PipedProcess } from './driver.ts';
import type { SpawnedProcess } from './process.ts';

/** A sandbox is not trusted to stop writing, or to finish. */
const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
/** Less is never refused for want of memory, so a heavy user can still look around and clean up. */
const SMALL_OUTPUT_BYTES = 256 * 1024;
const TIMEOUT_MS = 60_000;
const KEPT_ERROR_CHARS = 4096;

export interface RunResult {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Reads a stream for as long as it lasts. The function returned gives its last few lines. */
export function keepTail(stream: Readable): () => string {
  let tail = '';
  stream.setEncoding('utf8').on('data', (text) => {
    tail = (tail + text).slice(-KEPT_ERROR_CHARS);
  });
  return () => tail;
}

export async function collect(
  process: PipedProcess,
  stderr = keepTail(process.errors),
  memory = UNCOUNTED,
): Promise<RunResult> {
  const timer = setTimeout(process.close, TIMEOUT_MS);
  const chunks: Buffer[] = [];
  const holding = memory.hold();
  let length = 0;
  try {
    for await (const chunk of process.output) {
      length += chunk.length;
      if (length > MAX_OUTPUT_BYTES)
        throw new SandtermError('TOO_LARGE', 'The sandbox answered with more than 16 MiB.');
      chunks.push(chunk);
      holding.set(length);
      if (length > SMALL_OUTPUT_BYTES) memory.check();
    }
    // It can end a moment after the output does.
    await finished(process.errors, { writable: false }).catch(() => {});
    return { code: await process.exited, stdout: Buffer.concat(chunks).toString(), stderr: stderr() };
  } finally {
    holding.set(0);
    clearTimeout(timer);
    process.close();
  }
}

/** One that runs out of time, or says too much, is ended with all that it started. */
export function runToEnd(process: SpawnedProcess): Promise<RunResult> {
  return collect(process.channel, process.errorText, process.memory).finally(() => void process.end());
}

// A connection to a port of the user's, whichever loopback address its program chose.
import type { Duplex } from 'node:stream';
import { SandtermError } from '../protocol/errors.ts';
import type { RunningSandbox } from '../sandbox/running.ts';

/** Fails with NOT_FOUND if nothing of the user's listens there. */
export async function connectLoopback(running: RunningSandbox, port: number): Promise<Duplex> {
  const nobody = () => new SandtermError('NOT_FOUND', `Nothing is listening on port ${port}.`);
  // The host's loopback also has Sandterm itself, and other people's servers.
  if (!running.isolated && (await running.supervision.whenLinked())) {
    if (!(await running.listening()).some((own) => own.port === port)) throw nobody();
  }
  return running
    .connect('127.0.0.1', port)
    .catch((error) => (error instanceof SandtermError ? Promise.reject(error) : running.connect('::1', port)))
    .catch((error) => Promise.reject(error instanceof SandtermError ? error : nobody()));
}

// A connection to a port of the user's, whichever loopback address its program chose.
import type { Duplex } from 'node:stream';
import { SandtermError } from '../protocol/errors.ts';
import type { RunningSandbox } from '../sandbox/running.ts';

/** A reading holds up the supervisor for milliseconds, so a burst of connections shares one. */
const READING_LASTS_MS = 1000;
const readings = new WeakMap<RunningSandbox, { at: number; ports: Promise<{ port: number }[]> }>();

/** Only a reading that began after the question can say no. */
async function isOwn(running: RunningSandbox, port: number): Promise<boolean> {
  const askedAt = performance.now();
  for (;;) {
    const last = readings.get(running);
    const isFresh = last && askedAt - last.at < READING_LASTS_MS;
    const reading = isFresh ? last : { at: performance.now(), ports: running.listening() };
    readings.set(running, reading);
    if ((await reading.ports).some((own) => own.port === port)) return true;
    if (reading.at >= askedAt) return false;
    if (readings.get(running) === reading) readings.delete(running);
  }
}

/** Fails with NOT_FOUND if nothing of the user's listens there. */
export async function connectLoopback(running: RunningSandbox, port: number): Promise<Duplex> {
  const nobody = () => new SandtermError('NOT_FOUND', `Nothing is listening on port ${port}.`);
  // The host's loopback also has Sandterm itself, and other people's servers.
  if (!running.isolated && (await running.supervision.whenLinked()) && !(await isOwn(running, port))) throw nobody();
  return running
    .connect('127.0.0.1', port)
    .catch((error) => (error instanceof SandtermError ? Promise.reject(error) : running.connect('::1', port)))
    .catch((error) => Promise.reject(error instanceof SandtermError ? error : nobody()));
}

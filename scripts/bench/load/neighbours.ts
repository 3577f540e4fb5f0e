// Measures what another user notices of a load: the echo of their keys, and the time to get a terminal back.
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { watchGrowthOf } from '../terminals/processes.ts';
import { quantile } from '../terminals/report.ts';
import type { Disturbance } from './report.ts';
import type { LoadedServer } from './server.ts';

/** For the work that a server does after it has answered. */
const AFTERMATH_MS = 1000;

async function startNeighbour(server: LoadedServer, role: string, url: string) {
  const child = server.fork(join(import.meta.dirname, 'neighbour.ts'), [role, url]);
  const failed = once(child, 'exit').then(() => Promise.reject(new Error(`The neighbour failed to ${role}.`)));
  const answer = async () => (await Promise.race([once(child, 'message'), failed]))[0];
  await answer();
  return {
    /** Starts it, or stops it and returns its times. */
    toggle(): Promise<number[]> {
      child.send('');
      return answer();
    },
    end: () => child.kill(),
  };
}

/** The owner is the neighbour. `load` returns its own title, so that it can say what it came to. */
export async function besideNeighbour(server: LoadedServer, load: () => Promise<string>, { isTyping = true } = {}) {
  const neighbours = await Promise.all([
    startNeighbour(server, 'reattach', server.urlOf(server.key, { terminal: server.neighboursTerminal })),
    ...(isTyping ? [startNeighbour(server, 'type', server.urlOf(server.key))] : []),
  ]);
  const toggle = () => Promise.all(neighbours.map((neighbour) => neighbour.toggle()));
  await server.takeLongestStopMs();
  const growth = watchGrowthOf(server.child.pid);
  await toggle();
  const startedAt = performance.now();
  const title = await load();
  const seconds = (performance.now() - startedAt) / 1000;
  await sleep(AFTERMATH_MS);
  const [reattaches = [], echoes] = await toggle();
  for (const neighbour of neighbours) neighbour.end();
  return {
    title,
    seconds,
    echoMs: echoes && quantile(echoes, 0.99),
    reattachMs: Math.max(...reattaches),
    stopMs: await server.takeLongestStopMs(),
    growthMegabytes: growth(),
  } satisfies Disturbance;
}

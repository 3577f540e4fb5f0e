// What the soak does to its engine, and what it reads off the machine.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { TestServer } from '../../test/support/server.ts';

const run = promisify(execFile);
const engineDir = process.env.TEST_ENGINE_DIR;

export const PROBE_OPTIONS = `--expose-gc --import=${new URL('probe.mjs', import.meta.url)}`;
export const docker = async (...args: string[]) => (await run('docker', args)).stdout.split('\n').filter(Boolean);

/** False if it does not hold in time. */
export async function until(condition: () => unknown, timeoutMs = 300_000): Promise<boolean> {
  for (const end = Date.now() + timeoutMs; Date.now() < end; await sleep(200)) if (await condition()) return true;
  return false;
}

/** Waits for as long as the count keeps falling, since how fast it does depends on the machine. */
export async function untilNone(count: () => number): Promise<void> {
  for (let left = count(); left > 0 && (await until(() => count() < left)); ) left = count();
}

export async function isEngineOurs(): Promise<boolean> {
  if (!engineDir || resolve(engineDir) === '/var/tmp/test-engine') return false;
  return process.env.DOCKER_HOST === `unix://${engineDir}/docker.sock` && (await docker('ps', '-q')).length === 0;
}

let restarting: Promise<unknown> = Promise.resolve();

/** As a service manager does it: the engine stops its containers, and comes back without them. */
export function restartEngine(): Promise<unknown> {
  const pid = Number(readFileSync(`${engineDir}/pid`, 'utf8'));
  process.kill(pid);
  restarting = until(() => !existsSync(`/proc/${pid}/fd/1`)).then(() => run('scripts/test-engine', ['up']));
  return restarting;
}

/** An interruption may fall in a restart, and containers can be removed only after it. */
export async function awaitEngine(): Promise<void> {
  await restarting.catch(() => {});
  await until(() => docker('version').catch(() => false), 60_000);
}

export async function probe(server: TestServer) {
  const start = server.log.length;
  const find = () => /^probe (.*)\n/m.exec(server.log.slice(start));
  server.child.kill('SIGUSR2');
  await until(find);
  return JSON.parse(find()[1]) as Record<'rss' | 'heapUsed' | 'descriptors' | 'timers', number>;
}

export async function budgetUsedBy(server: TestServer): Promise<number> {
  return Number(/^sandterm_memory_budget_used_bytes (\S+)/m.exec((await server.api('GET /metrics')).body)?.[1]);
}

export const openFilesOf = ({ child: { pid } }: TestServer): string[] =>
  readdirSync(`/proc/${pid}/fd`).map((fd) => readlinkSync(`/proc/${pid}/fd/${fd}`));

/** Processes of this machine whose command line holds `text`. */
export function processesNaming(text: string): string[] {
  const commandOf = (pid: string) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  };
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return pids.map(commandOf).filter((command) => command.includes(text));
}

/** What runs in a container, beside the two processes that keep it up, and one supervisor. */
export async function processesIn(container: string): Promise<string[]> {
  const [, ...rows] = await docker('top', container, '-o', 'pid,args');
  const supervisor = rows.find((row) => row.includes('sandterm-keeper'));
  return rows.filter((row) => row !== supervisor && !row.endsWith('sh -c read -r _'));
}
